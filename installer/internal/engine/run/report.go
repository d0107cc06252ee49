package run

import (
	"sync"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// Event is something that has happened in a run.
type Event struct {
	Code code.Event
	// Object is zero if the event concerns no one object.
	Object object.ID
	// Detail and Count are as the code says.
	Detail string
	Count  int
	// Step is, for code.ObjectDone, what was done.
	Step *plan.Step
}

// reporter passes on finished steps in the plan's order, whatever order they finish in.
type reporter struct {
	run *run
	// hasWork marks the steps that an operation completes. The others are done when their stage is reached.
	hasWork []bool

	mu       sync.Mutex
	finished []bool
	// next is the first step that has not been passed on.
	next int
}

func newReporter(r *run) *reporter {
	o := &reporter{run: r, hasWork: make([]bool, len(r.tasks)), finished: make([]bool, len(r.tasks))}
	for _, op := range r.plan.Operations() {
		if op.Completes {
			o.hasWork[op.Steps[0]] = true
		}
	}
	return o
}

func (o *reporter) done(i int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished[i] = true
	for ; o.next < len(o.finished) && o.finished[o.next]; o.next++ {
		o.passOn(o.next)
	}
}

// reach finishes the steps up to a stage that have no work to do.
func (o *reporter) reach(at stage.Stage) {
	for i := range o.run.plan.Steps {
		if !o.hasWork[i] && o.run.plan.Steps[i].Stage <= at {
			o.done(i)
		}
	}
}

func (o *reporter) finish() {
	for i := range o.finished {
		o.done(i)
	}
}

// flush passes on what finished behind a step that did not.
func (o *reporter) flush() {
	for ; o.next < len(o.finished); o.next++ {
		if o.finished[o.next] {
			o.passOn(o.next)
		}
	}
}

func (o *reporter) passOn(i int) {
	done := o.run.plan.Steps[i]
	if done.Decision = o.run.tasks[i].outcome; !done.Quiet {
		o.run.Report(Event{Code: code.ObjectDone, Object: done.ID, Step: &done})
	}
}
