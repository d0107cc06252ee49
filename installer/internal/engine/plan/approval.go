package plan

import (
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// Approval sums up a plan, so that it can be saved.
func Approval(in Input, p *Plan) approval.Approval {
	a := approval.Approval{
		Settings: in.Goal.Settings.Digest(), Now: in.Goal.Now, Generated: in.Desired.Generated,
		Writes: []approval.Write{}, Exemptions: []approval.Exemption{},
	}
	if latest := in.History.Latest(); latest != nil {
		a.Base, a.BaseStatus = latest.Number, latest.Status
	}
	for _, s := range p.Steps {
		if s.Writes() {
			a.Writes = append(a.Writes, approval.WriteOf(&s.Step))
		} else if s.Reason == decide.InUse {
			a.Spared = append(a.Spared, s.ID)
		}
	}
	for _, e := range p.Exemptions {
		a.Exemptions = append(a.Exemptions, summaryOf(e))
	}
	return a
}

func summaryOf(e op.Exempt) approval.Exemption {
	return approval.Exemption{Configuration: e.Webhook.Configuration, Webhook: e.Webhook.Name(), Exempt: e.What()}
}

// approvalFindings stops a run that would write anything else than its saved plan.
func approvalFindings(d *draft) []finding.Finding {
	approved := d.Request.Approval
	if approved == nil {
		return nil
	}
	var found []finding.Finding
	stop := func(id object.ID, format string, args ...any) {
		found = append(found, finding.Stop(code.PlanMismatch, id, format, args...).WithRemedy("make a new plan with %s, and review it", option.SavePlan))
	}
	var latest record.Summary
	if r := d.History.Latest(); r != nil {
		latest = r.Summary
	}
	isUnderWay := latest.Plan == approved.Digest
	isApplied := isUnderWay && latest.Status == record.Complete
	switch {
	case isApplied && (!d.Changes || d.recordsNothing):
		return nil
	case isApplied:
		stop(object.ID{}, "the plan has been applied, as revision %d", latest.Number)
	case !isUnderWay && (latest.Number != approved.Base || latest.Status != approved.BaseStatus):
		stop(object.ID{}, "another run has changed the installation: it is at revision %d, and the plan was made at revision %d", latest.Number, approved.Base)
	case d.Goal.Settings.Digest() != approved.Settings:
		stop(object.ID{}, "a run of the other half has changed the remembered settings")
	}
	for _, e := range d.Exemptions {
		if !approved.Allows(summaryOf(e)) {
			stop(e.Webhook.Configuration, "its webhook %s is down, and the plan does not exempt %s from it", e.Webhook.Name(), e.What())
		}
	}
	for _, s := range d.Steps {
		if departure := approved.Departure(&s.Step, isUnderWay && !isApplied); departure != "" {
			stop(s.ID, "%s", departure)
		}
	}
	for _, w := range approved.Writes {
		if w.Verb == decide.Created && w.Hook == "" && !w.Object.IsNamespace() && d.index[w.Object] == nil && !isUnderWay {
			stop(w.Object, "was to be created, and is no longer part of the run")
		}
	}
	return found
}
