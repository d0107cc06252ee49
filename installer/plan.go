package installer

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/davit/davit/installer/code"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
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
	Images     []string `json:"images,omitempty"`
	Registry   string   `json:"registry,omitempty"`
	Flatten    bool     `json:"flatten,omitempty"`
	RegistryCA string   `json:"-"`

	inner  *plan.Plan
	madeBy *Installation
	opts   Options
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
}

func describeFinding(f plan.Finding) Finding {
	return Finding{Code: f.Code, Check: f.Check, Object: ID(f.Object), Cause: f.Cause, Remedy: f.Remedy, Warning: f.Warning}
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

// ErrBlocked is matched by the error of a plan that may not be applied.
var ErrBlocked = errors.New("nothing was changed")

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

func (in *Installation) describe(inner *plan.Plan, opts Options) *Plan {
	p := &Plan{
		Name: inner.Target().Name, Namespace: inner.Target().Namespace, Scope: Scope(inner.Scope), Server: in.Server(),
		Action: Uninstall, From: inner.Goal.From, Objects: []Object{},
		Notes: inner.Desired.Notes, Images: imageref.Names(inner.Desired.Images), Changes: inner.Changes,
		inner: inner, madeBy: in, opts: opts, applied: &atomic.Bool{},
	}
	r := inner.Revision
	if r == nil {
		return p
	}
	p.Action, p.Version, p.Revision, p.Registry = Action(r.Action), r.Version, r.Number, r.Settings.Registry
	p.Flatten, p.RegistryCA = r.Settings.Flatten, r.Settings.RegistryCA
	p.FromRecord = inner.Desired.FromRecord
	if inner.Request.Command == plan.Test {
		p.Action = Test
	}
	if !p.Changes {
		p.Revision = inner.History.Latest().Number
	}
	for i, s := range inner.Steps {
		if !s.Quiet {
			p.Objects = append(p.Objects, describeStep(&inner.Steps[i], opts.ShowSecrets))
		}
	}
	mask := messageMask(inner, opts.ShowSecrets)
	for _, f := range inner.Findings {
		f.Cause = mask.Hide(f.Cause)
		p.Findings = append(p.Findings, describeFinding(f))
	}
	for _, release := range inner.HelmReleases {
		p.Hints = append(p.Hints, release.Retire())
	}
	for _, loss := range inner.Losses() {
		if inner.Request.Purge && !loss.IsEdit() {
			p.Losses = append(p.Losses, loss.String())
		}
	}
	for _, v := range (&Bundle{in.target.Bundle}).Versions() {
		if v.UpgradeNotes != "" && bundle.Newer(v.Version, p.From) && !bundle.Newer(v.Version, p.Version) {
			p.Passed = append(p.Passed, v)
		}
	}
	p.blocked = p.problems()
	return p
}
