// Package plan turns the wanted objects and a snapshot of the cluster into a Plan.
//
// It is pure. [Make] has each object decided by itself, and then takes the list of decisions through one pass for
// each thing that concerns several of them: hooks, the scope, webhooks, teardown, the revision and a saved plan.
// Each pass has a file. Where one needs to know more, Make returns questions and is called again.
package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/webhook"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// Plan is what a run will do. Nothing changes it once it is made.
type Plan struct {
	// Revision is what the run records, or nil if there is no installation to act on.
	Revision *record.Revision
	// From is the version that is installed, or "".
	From string
	// HasComponents is set if the installation has any, before the run or after it.
	HasComponents bool
	// Changes is set if the run has anything to write, if only the record.
	Changes bool
	// Steps are the decisions on the objects, in the order in which they are printed.
	Steps []*Step
	// Waves are the operations that carry those out, in order.
	Waves []Wave
	// Exemptions are the operations that get a write past the application's own webhook, if that refuses it.
	Exemptions []op.Exempt
	Findings   []finding.Finding

	// Expendable are the revisions that may go to make room, in that order.
	Expendable []*record.Revision
	// HooksRan is set if a run since the last completed revision has started a hook of the bundle's own.
	HooksRan bool
	// Growths are the claims of StatefulSets that grow.
	Growths []op.GrowClaim
	// Risks say why the version that a rollback restores may not work on the data as it is now.
	Risks []string
	// HelmReleases list objects that the run takes over, and are retired.
	HelmReleases []adopt.Stored
	Webhooks     webhook.Own
	// Decider decides an object again that has changed before its write.
	Decider *decide.Decider

	// index leaves out the steps of hooks' events, and a target namespace that the bundle does not hold.
	index map[object.ID]*Step
	home  *Step
}

// Step is a decision, and its place in the run.
type Step struct {
	decide.Step
	// Stage is when the step has its turn. Turn orders the steps of one stage, and is 0 for most.
	Stage stage.Stage
	Turn  int
	// Quiet is set if there is nothing to say about the step.
	Quiet bool
	// lanes is nil until the steps are arranged.
	lanes *lanes
	// stalePods is the digest of a pod template whose pods were started with other configuration, or "".
	stalePods string
	// needsRestart is set if those pods will never notice.
	needsRestart bool
}

// Precedes reports whether a step's turn comes before another's.
func (s *Step) Precedes(other *Step) bool {
	if order := s.position().compare(other.position()); order != 0 {
		return order < 0
	}
	return s.Stage < other.Stage || s.Stage == other.Stage && s.Turn < other.Turn
}

func (s *Step) position() position {
	if s.lanes == nil {
		return position{}
	}
	return s.lanes.positionOf(s.Component, s.Stage)
}

// Lane is that of the step's turn, or "".
func (s *Step) Lane() string { return s.position().lane }

// Wave is operations that run in parallel.
type Wave struct {
	Stage      stage.Stage
	Operations []op.Operation
	// Lane is the part of a product that the wave is for, or "" if it concerns all. The waves of different lanes run at the
	// same time, once the lanes that they come After have ended. Removes is set for those that follow all that installs.
	Lane    string
	After   []string
	Removes bool
}

// PhaseEnd is the last stage that the wave's lane may have before it ends.
func (w Wave) PhaseEnd() stage.Stage {
	if w.Removes {
		return stage.PostDeleteHooks
	}
	return stage.ReadyHooks
}

// Step finds the step of an object, or nil.
func (p *Plan) Step(id object.ID) *Step { return p.index[id] }

// Home is the step that creates or uses the target namespace.
func (p *Plan) Home() *Step { return p.home }

// NamespaceOf is the step of the namespace that an object is in, or nil.
func (p *Plan) NamespaceOf(id object.ID) *Step {
	if id.Namespace == p.home.ID.Name {
		return p.home
	}
	return p.index[object.NewID(object.Namespace, "", id.Namespace)]
}

// DefinitionOf is the step of the bundle's CRD for a kind, or nil.
func (p *Plan) DefinitionOf(t object.Type) *Step {
	if definition := p.Decider.Inventory.Definitions()[t]; definition != nil {
		return p.index[definition.ID()]
	}
	return nil
}

// Operations lists the operations of all waves.
func (p *Plan) Operations() []op.Operation {
	var all []op.Operation
	for _, wave := range p.Waves {
		all = append(all, wave.Operations...)
	}
	return all
}

// Find is the plan's first operation of a type.
func Find[O op.Operation](p *Plan) (found O, exists bool) {
	for _, o := range p.Operations() {
		found, exists = o.(O)
		if exists {
			break
		}
	}
	return found, exists
}

// Losses collects what the operations declare.
func (p *Plan) Losses() []finding.Loss {
	var all []finding.Loss
	for _, o := range p.Operations() {
		all = append(all, o.Losses()...)
	}
	return all
}

// Blocked reports whether anything stops the run.
func (p *Plan) Blocked() bool {
	return slices.ContainsFunc(p.Findings, finding.Finding.Stops) ||
		slices.ContainsFunc(p.Steps, func(s *Step) bool { return len(s.Result.Conflicts) > 0 })
}

// WithFindings is the plan with more findings.
func (p *Plan) WithFindings(found []finding.Finding) *Plan {
	checked := *p
	checked.Findings = slices.Concat(p.Findings, found)
	return &checked
}

// Exceeds says why a plan that was made anew may not be applied in place of the one that was shown, or is nil.
func (p *Plan) Exceeds(shown *Plan) error {
	if loss, found := finding.FirstNewLoss(p.Losses(), shown.Losses()); found {
		return fmt.Errorf("the cluster has changed since the plan was shown, and the run would now also lose %s", loss)
	}
	if p.Changes && p.Revision.Restores != shown.Revision.Restores {
		return fmt.Errorf("another run has made a revision since the plan was shown, so this one would now restore revision %d in place of %d",
			p.Revision.Restores, shown.Revision.Restores)
	}
	if len(p.Risks) > len(shown.Risks) {
		return fmt.Errorf("since the plan was shown, %s", p.Risks[len(p.Risks)-1])
	}
	return nil
}

// StepsWhere lists the steps that meet a condition.
func (p *Plan) StepsWhere(holds func(*Step) bool) []*Step {
	var found []*Step
	for _, s := range p.Steps {
		if holds(s) {
			found = append(found, s)
		}
	}
	return found
}
