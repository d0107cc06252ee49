package installer

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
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
)

// Plan is what a run will do. Changing its fields does not change what is applied.
type Plan struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Action    Action `json:"action"`
	// From is the installed version, or "".
	From    string `json:"from,omitempty"`
	Version string `json:"version,omitempty"`
	// Revision is the one that the installation is at afterwards.
	Revision int `json:"revision"`
	// Changes is false if the run has nothing to write, not even its record.
	Changes bool `json:"changes"`
	// FromRecord is set for a rollback to a version that the bundle lacks, which uses the objects as they were recorded.
	FromRecord bool `json:"fromRecord,omitempty"`

	Objects  []Object  `json:"objects"`
	Findings []Finding `json:"findings,omitempty"`

	// Passed lists the versions after From, up to Version, that have upgrade notes.
	Passed []Version `json:"upgradeNotes,omitempty"`
	// Notes is the version's NOTES.txt, and Hints are what is left for the operator to do.
	Notes string   `json:"notes,omitempty"`
	Hints []string `json:"hints,omitempty"`
	// Losses is, for a purge, the data that goes with it.
	Losses []string `json:"losses,omitempty"`

	// Images are named as they were before the move to Registry, which may be a remembered one.
	Images   []string `json:"images,omitempty"`
	Registry string   `json:"registry,omitempty"`

	inner   *plan.Plan
	opts    Options
	draft   planner
	applied *atomic.Bool
}

// Finding is a reason to stop, or to warn.
type Finding struct {
	// Check is the name that Options.SkipChecks takes, or "" if the finding cannot be skipped.
	Check string `json:"check,omitempty"`
	// Object is zero if the finding concerns no one object.
	Object  ID     `json:"object,omitzero"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy,omitempty"`
	Warning bool   `json:"warning"`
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
	return text
}

// ErrBlocked is matched by the error of a plan that may not be applied.
var ErrBlocked = errors.New("nothing was changed")

// Err lists every finding and conflict that stops the plan, or is nil.
func (p *Plan) Err() error {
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

func describe(inner *plan.Plan, opts Options, draft planner) *Plan {
	p := &Plan{
		Name: inner.Bundle.Name, Namespace: inner.Store.Namespace, Action: Uninstall, From: inner.From, Objects: []Object{},
		Notes: inner.Notes, Hints: inner.Hints, Losses: inner.Losses, Images: spell(inner.Images),
		inner: inner, opts: opts, draft: draft, applied: &atomic.Bool{},
	}
	r := inner.Revision
	if r == nil {
		return p
	}
	p.Action, p.Version, p.Revision, p.Registry = Action(r.Action), r.Version, r.Number, string(r.Settings.Registry)
	p.FromRecord = p.Action == Rollback && inner.Version == nil
	if p.Changes = inner.Changes(); !p.Changes {
		p.Revision = inner.History.Latest().Number
	}
	for _, s := range inner.Steps {
		if !s.Quiet {
			p.Objects = append(p.Objects, describeStep(s, opts.ShowSecrets))
		}
	}
	for _, f := range inner.Findings {
		p.Findings = append(p.Findings, Finding{Check: f.Check, Object: ID(f.Object), Cause: f.Cause, Remedy: f.Remedy, Warning: f.Warning})
	}
	for _, v := range (&Bundle{inner.Bundle}).Versions() {
		if v.UpgradeNotes != "" && bundle.Newer(v.Version, p.From) && !bundle.Newer(v.Version, p.Version) {
			p.Passed = append(p.Passed, v)
		}
	}
	return p
}
