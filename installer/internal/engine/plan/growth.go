package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
)

// planGrowths has each StatefulSet's claims grow to the size of their templates, also those that an earlier run could not grow.
func planGrowths(d *draft) {
	mayGrow := d.Request.Upgrade && d.Request.Command == request.Install || d.Request.Command == request.Rollback
	if !mayGrow {
		return
	}
	for _, s := range d.StepsWhere(func(s *Step) bool { return !s.IsDropped() && s.Live != nil && s.Reason != decide.NotOurs }) {
		for _, template := range s.After().Maps("spec", "volumeClaimTemplates") {
			planGrowth(d, s, template)
		}
	}
}

func planGrowth(d *draft, s *Step, template object.Object) {
	size := template.ClaimBytes()
	hasGrown := slices.ContainsFunc(s.Live.Maps("spec", "volumeClaimTemplates"), func(old object.Object) bool {
		return old.Name() == template.Name() && old.ClaimBytes() < size
	})
	if hasGrown && d.q.Claims(s.ID.Namespace).Denied {
		f := finding.Stop(code.MissingRight, s.ID, "its claims are to grow, and you may not list them")
		d.Findings = append(d.Findings, f.WithRemedy("ask for a role that grants it"))
	}
	for _, claim := range existingClaims(d, s.ID.Namespace, s.Live.MountOfTemplate(template.Name())) {
		if claim.ClaimBytes() < size {
			growClaim(d, op.GrowClaim{Step: &s.Step, Claim: claim, Size: fmt.Sprint(template.Get(object.ClaimSizePath...))}, hasGrown)
		}
	}
}

// growClaim stops no run for a shortfall that was there before it.
func growClaim(d *draft, grow op.GrowClaim, isAskedNow bool) {
	s, name := grow.Step, grow.Claim.Name()
	switch answer := d.q.Growth(grow.Claim.ID(), grow.Size); {
	case answer.Refusal == "" || answer.Denied && isAskedNow: // the permissions check names a missing right
		d.Growths = append(d.Growths, grow)
		d.Findings = append(d.Findings, finding.Notice(code.ClaimGrows, s.ID, "its claim '%s' grows to %s", name, grow.Size))
	case answer.IsImpossible || !isAskedNow:
		f := finding.Warning(code.ClaimCannotGrow, s.ID, "its claim '%s' stays at its size: %s", name, answer.Refusal)
		d.Findings = append(d.Findings, f.WithRemedy("have its class allow expansion and run this again, or move its data to a larger one"))
	default:
		f := finding.Stop(code.Refused, s.ID, "its claim '%s' may not grow to %s: %s", name, grow.Size, answer.Refusal)
		d.Findings = append(d.Findings, f.WithRemedy("have that allowed, or keep the old size with values or %s", option.Patches))
	}
}
func scheduleGrowths(w *scheduler) {
	for _, grow := range w.Growths {
		if grow.Step.Component == w.component {
			w.add(slot{stage: stage.MakeWay}, grow)
		}
	}
}
