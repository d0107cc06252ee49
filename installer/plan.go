package installer

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Action is what a run sets out to do.
type Action string

// The actions.
const (
	Install   = Action(record.Install)
	Upgrade   = Action(record.Upgrade)
	Rollback  = Action(record.Rollback)
	Uninstall = Action(record.Uninstall)
	// Found is the action of the revision that holds the state which an adoption found.
	Found = Action(record.Found)
	// Test runs the test hooks.
	Test Action = "test"
	// Eject hands the installation to Helm.
	Eject Action = "eject"
)

// Plan is what a run will do. Changing its fields does not change what is applied.
type Plan struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Action    Action `json:"action"`
	// Scope is set if the run covers only a half. Server is the address of the cluster's API server.
	Scope  Scope  `json:"scope,omitempty"`
	Server string `json:"-"`
	// From is the installed version, or "".
	From    string `json:"from,omitempty"`
	Version string `json:"version,omitempty"`
	// Revision is the one that the installation is at afterwards.
	Revision int `json:"revision"`
	// Changes is false if the run has nothing to write, not even its record.
	Changes bool `json:"changes"`
	// FromRecord is set for a rollback, which uses the objects as they were recorded.
	FromRecord bool `json:"fromRecord,omitempty"`
	// Risks say why the version that a rollback restores may not work on the data as it is now. The command asks before it goes on.
	Risks []string `json:"risks,omitempty"`

	// Components are those that are switched on.
	Components []Component `json:"components,omitempty"`
	Objects    []Object    `json:"objects"`
	Findings   []Finding   `json:"findings,omitempty"`
	// Notices tell of what needs no action, and concerns none of the Objects. Those have their Details.
	Notices []Finding `json:"notices,omitempty"`
	// Exemptions are what the run may exempt from the application's own webhooks, if those turn out to be down.
	Exemptions []Exemption `json:"exemptions,omitempty"`

	// Passed lists the versions after From, up to Version, that have upgrade notes.
	Passed []Version `json:"upgradeNotes,omitempty"`
	// Notes is the version's NOTES.txt, and Hints are what is left for the operator to do.
	Notes string   `json:"notes,omitempty"`
	Hints []string `json:"hints,omitempty"`
	// Losses is the data that a purge deletes, or that OnDropFor does.
	Losses []string `json:"losses,omitempty"`

	// Images are named as they were before the move to Registry, which may be a remembered one.
	Images     []string `json:"images,omitempty"`
	Registry   string   `json:"registry,omitempty"`
	Flatten    bool     `json:"flatten,omitempty"`
	RegistryCA string   `json:"-"`
	// Push is what this run, or an earlier one, has said about pushing them.
	Push Push `json:"push,omitzero"`

	inner      *engine.Planned
	discretion discretion
	madeBy     *Installation
	opts       Options
	// details are the notices about each object.
	details map[ID][]string
	// blocked is what Err returns. It is settled when the plan is made.
	blocked error
	applied *atomic.Bool
}

// Finding is a reason to stop, or to warn.
type Finding struct {
	// Code says what the finding is about. Cause and Remedy are for people, and their words may change.
	Code code.Finding `json:"code,omitempty"`
	// Check is the name that Options.SkipChecks takes, or "" if the finding cannot be skipped.
	Check string `json:"check,omitempty"`
	// Object is zero if the finding concerns no one object.
	Object  ID     `json:"object,omitzero"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy,omitempty"`
	Warning bool   `json:"warning"`
	// Misfit marks a warning that the application will not run as the cluster is now.
	Misfit bool `json:"misfit,omitempty"`
}

func describeFinding(f finding.Finding) Finding {
	return Finding{Code: f.Code, Check: f.Check, Object: ID(f.Object), Cause: f.Cause, Remedy: f.Remedy, Warning: f.Warning, Misfit: f.IsMisfit}
}

func (f Finding) String() string {
	text := f.Cause
	if f.Object != (ID{}) {
		text = f.Object.String() + ": " + text
	}
	if f.Check != "" {
		text += " [check " + f.Check + "]"
	}
	if f.Remedy != "" {
		text += "\n  to go on: " + f.Remedy
	}
	return english.Printable(text)
}

// Err lists every finding and conflict that stops the plan, or is nil.
func (p *Plan) Err() error {
	if p.inner != nil {
		return p.blocked
	}
	return p.problems() // it was decoded from JSON
}

func (p *Plan) problems() error {
	var problems []string
	for _, f := range p.Findings {
		if !f.Warning {
			problems = append(problems, f.String())
		}
	}
	for _, o := range p.Objects {
		if len(o.Conflicts) > 0 {
			problems = append(problems, o.conflictReport())
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("stopped by %s; %w\n%s", english.Count(len(problems), "problem"), ErrBlocked, strings.Join(problems, "\n"))
}

// Exemption is an operation that gets the repair of the application's own webhook past that webhook. The run undoes it before it ends.
type Exemption struct {
	Configuration ID     `json:"configuration"`
	Webhook       string `json:"webhook"`
	// Exempt says in words what the webhook passes over.
	Exempt string `json:"exempt"`
}

func (e Exemption) String() string {
	return fmt.Sprintf("%s: if its webhook %s is down, %s is exempt from it during the run", e.Configuration, e.Webhook, e.Exempt)
}

func (in *Installation) describe(made *engine.Planned, opts Options) *Plan {
	p := &Plan{
		Name: made.Target().Name, Namespace: made.Target().Namespace, Scope: Scope(made.Scope), Server: in.Server(),
		Action: Uninstall, From: made.Plan.From, Objects: []Object{},
		Images: imageref.Names(made.Desired.Images), Changes: made.Plan.Changes,
		inner: made, madeBy: in, opts: opts, applied: &atomic.Bool{},
	}
	if made.Plan.Revision == nil {
		return p
	}
	p.describeRevision(made)
	mask := messageMask(made, opts.ShowSecrets)
	p.Notes, p.discretion = maskedNotes(made.Desired.Notes, mask), discretionFor(made, opts.ShowSecrets)
	p.details = map[ID][]string{}
	for _, f := range made.Plan.Findings {
		f.Cause = mask.Hide(f.Cause)
		step := made.Plan.Step(f.Object)
		switch {
		case !f.NeedsNoAction:
			p.Findings = append(p.Findings, describeFinding(f))
		case step != nil && !step.Quiet:
			p.details[ID(f.Object)] = append(p.details[ID(f.Object)], f.Cause)
		default:
			p.Notices = append(p.Notices, describeFinding(f))
		}
	}
	p.describeWork(made)
	for _, v := range (&Bundle{in.target.Bundle}).declaredVersions() {
		if v.UpgradeNotes != "" && bundle.Newer(v.Version, p.From) && !bundle.Newer(v.Version, p.Version) {
			p.Passed = append(p.Passed, v)
		}
	}
	p.blocked = p.problems()
	return p
}

func (p *Plan) describeRevision(made *engine.Planned) {
	r := made.Plan.Revision
	p.Action, p.Version, p.Revision, p.FromRecord = Action(r.Action), r.Version, r.Number, made.Desired.FromRecord
	p.Registry, p.Flatten, p.RegistryCA = r.Settings.Registry, r.Settings.Flatten, r.Settings.RegistryCA
	if r.Settings.Push != nil {
		p.Push = Push(*r.Settings.Push)
	}
	p.Components = describeComponents(made.Desired.Components)
	p.Risks = slices.Clone(made.Plan.Risks)
	switch made.Request.Command {
	case request.Test:
		p.Action = Test
	case request.Eject:
		p.Action = Eject
	default:
	}
	if !p.Changes {
		p.Revision = made.History.Latest().Number
	}
}

func (p *Plan) describeWork(made *engine.Planned) {
	for _, s := range made.Plan.Steps {
		if !s.Quiet {
			o := describeStep(&s.Step, p.discretion)
			o.Component = componentOf(&s.Step, made)
			o.Details = slices.Clone(p.details[o.ID])
			o.claims = growingClaims(made, s.ID)
			p.Objects = append(p.Objects, o)
		}
	}
	for _, e := range made.Plan.Exemptions {
		p.Exemptions = append(p.Exemptions, Exemption{Configuration: ID(e.Webhook.Configuration), Webhook: e.Webhook.Name(), Exempt: e.What()})
	}
	for _, release := range made.Plan.HelmReleases {
		if made.Scope != record.ClusterScope {
			p.Notices = append(p.Notices, describeFinding(finding.Notice(code.HelmRetired, object.ID{},
				"Helm release '%s' is retired when this run completes: Helm will no longer list it, and its records stay", release.Release.Name)))
		}
	}
	for _, loss := range made.Plan.Losses() {
		if !loss.IsEdit() && loss.Kind != finding.ScaledAwayClaim {
			p.Losses = append(p.Losses, loss.String())
		}
	}
}

func growingClaims(made *engine.Planned, of object.ID) []Object {
	var claims []Object
	for _, g := range made.Plan.Growths {
		if g.Step.ID == of {
			claims = append(claims, Object{ID: ID(g.Claim.ID()), Verb: Updated, before: g.Claim, after: g.Claim.With(g.Size, object.ClaimSizePath...)})
		}
	}
	return claims
}
