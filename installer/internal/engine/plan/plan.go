// Package plan decides what a run will do. It is pure: [Decide] turns the objects, a snapshot of
// the cluster and a request into a [Plan], and where it needs to know more it returns questions.
//
// A Plan is data. It holds no client and no function, and nothing changes it once it is made.
package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Plan is everything that a run will do, and all that it was decided from.
type Plan struct {
	basis
	// Revision is what the run records, or nil if there is no installation to act on.
	Revision *record.Revision
	// User is who runs it.
	User string
	// Resumes is set if Revision is stored already, by a run that did not finish.
	Resumes bool
	// Amends is set if its content has changed since.
	Amends bool
	// Changes is set if the run has anything to write, if only the record.
	Changes bool
	// Steps are the decisions on the objects, in the order in which they are printed.
	Steps []Step
	// Waves are the operations that carry those out, in order.
	Waves    []Wave
	Findings []Finding
	// Expendable are the revisions that may go to make room, in that order.
	Expendable []*record.Revision
	// Strays are the webhooks that stay, though they call a Service that the run deletes.
	Strays []object.Webhook
	// registered are the webhooks that the bundle does not hold, and that call a backend which the run repairs.
	registered []object.Webhook
	// HelmReleases still list objects that the run takes over.
	HelmReleases []adopt.Storage

	// onlyTidies is set if the run only closes journals or runs tests, and records nothing.
	onlyTidies bool
	// changesAnyway is set once the run is known to make a revision, whatever becomes of configuration that was in use.
	changesAnyway bool
	// index finds a step in Steps. It leaves out hooks, and a home namespace that the bundle does not hold.
	index map[object.ID]int
	// home is the step that creates or uses the target namespace.
	home int
	// droppedDependents are the steps of the objects that have owners, and that the bundle no longer holds.
	droppedDependents []int
}

// Step finds the step of an object, or nil.
func (p *Plan) Step(id object.ID) *Step {
	if i, found := p.index[id]; found {
		return &p.Steps[i]
	}
	return nil
}

// Home is the step of the target namespace.
func (p *Plan) Home() *Step { return &p.Steps[p.home] }

// NamespaceOf is the step of the namespace that an object is in, or nil.
func (p *Plan) NamespaceOf(id object.ID) *Step {
	if id.Namespace == p.Target().Namespace {
		return p.Home()
	}
	return p.Step(object.NewID(object.Namespace, "", id.Namespace))
}

// Tracks reports whether the bundle holds an object, or the record lists it.
func (p *Plan) Tracks(id object.ID) bool { return p.tracked[id] }

// Mark is what the run's writes carry.
func (p *Plan) Mark() object.Mark {
	return object.Mark{Install: p.Installation.String(), Revision: p.Revision.Number}
}

// Blocked reports whether anything stops the run.
func (p *Plan) Blocked() bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool { return !f.Warning }) ||
		slices.ContainsFunc(p.Steps, func(s Step) bool { return len(s.Result.Conflicts) > 0 })
}

// WithFindings is the plan with more findings.
func (p *Plan) WithFindings(found []Finding) *Plan {
	checked := *p
	checked.Findings = slices.Concat(p.Findings, found)
	return &checked
}

// Operations lists the operations of all waves.
func (p *Plan) Operations() []Operation {
	var all []Operation
	for _, wave := range p.Waves {
		all = append(all, wave.Operations...)
	}
	return all
}
