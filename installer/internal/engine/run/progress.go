package run

import (
	"fmt"
	"slices"
	"sync"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/stage"
)

// progress knows which operations are done. It passes on each step once all of its own are, in the plan's order.
type progress struct {
	plan *plan.Plan
	env  *op.Env

	mu sync.Mutex
	// isDone has an element for each operation of each wave.
	isDone [][]bool
	// open counts the operations that each step's outcome still depends on.
	open map[*decide.Step]int
	// hasWork marks the steps that have any. The others are finished when their stage is reached.
	hasWork map[*decide.Step]bool
	// reached holds the stage of each lane, and under "" that of the whole run.
	reached map[string]stage.Stage
	// next is the first step that has not been passed on.
	next int
}

func newProgress(p *plan.Plan, env *op.Env) *progress {
	g := &progress{plan: p, env: env, reached: map[string]stage.Stage{}, open: map[*decide.Step]int{}, hasWork: map[*decide.Step]bool{}}
	for _, wave := range p.Waves {
		g.isDone = append(g.isDone, make([]bool, len(wave.Operations)))
		for _, o := range wave.Operations {
			for _, s := range o.Changes() {
				g.open[s]++
				g.hasWork[s] = true
			}
		}
	}
	return g
}

// done notes that an operation has succeeded.
func (g *progress) done(wave, operation int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isDone[wave][operation] = true
	for _, s := range g.plan.Waves[wave].Operations[operation].Changes() {
		g.open[s]--
	}
	g.advance()
}

// reach notes that a stage begins.
func (g *progress) reach(lane string, at stage.Stage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reached[lane] = at
	g.advance()
}

func (g *progress) hasPassed(wave plan.Wave) bool { return g.reached[wave.Lane] > wave.Stage }

// requireDone is an error unless every operation before a wave has succeeded.
func (g *progress) requireDone(before int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for wave, isDone := range g.isDone[:before] {
		if i := slices.Index(isDone, false); i >= 0 {
			return fmt.Errorf("the revision is not complete, because an operation is not done: %s", g.plan.Waves[wave].Operations[i])
		}
	}
	return nil
}

func (g *progress) isFinished(s *plan.Step) bool {
	if g.hasWork[&s.Step] {
		return g.open[&s.Step] == 0
	}
	return s.Stage <= max(g.reached[""], g.reached[s.Lane()])
}

func (g *progress) advance() {
	for ; g.next < len(g.plan.Steps) && g.isFinished(g.plan.Steps[g.next]); g.next++ {
		g.passOn(g.plan.Steps[g.next])
	}
}

// flush passes on what has finished behind a step that has not.
func (g *progress) flush() {
	for _, s := range g.plan.Steps[g.next:] {
		if g.isFinished(s) {
			g.passOn(s)
		}
	}
}

func (g *progress) passOn(s *plan.Step) {
	if !s.Quiet {
		g.env.Report(op.Event{Code: code.ObjectDone, Object: s.ID, Step: g.env.Outcome(&s.Step)})
	}
}
