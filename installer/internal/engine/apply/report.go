package apply

import (
	"sync"

	"github.com/davit/davit/installer/internal/engine/plan"
)

// reporter passes on finished steps in the plan's order, whatever order they finish in.
type reporter struct {
	mu       sync.Mutex
	waiting  []*plan.Step
	finished map[*plan.Step]bool
	report   func(*plan.Step)
}

func newReporter(steps []*plan.Step, report func(*plan.Step)) *reporter {
	return &reporter{waiting: steps, finished: map[*plan.Step]bool{}, report: report}
}

func (o *reporter) reset(steps []*plan.Step) { o.waiting = steps }

func (o *reporter) done(s *plan.Step) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished[s] = true
	for len(o.waiting) > 0 && o.finished[o.waiting[0]] {
		o.report(o.waiting[0])
		o.waiting = o.waiting[1:]
	}
}

// flush reports what finished behind a step that did not.
func (o *reporter) flush() {
	for _, s := range o.waiting {
		if o.finished[s] {
			o.report(s)
		}
	}
	o.waiting = nil
}
