package op

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file takes back what pre hooks do to the application's objects, and count on the installer to undo.

// Recheck reads objects again after the pre hooks. It creates what those have deleted, and gives a workload that they
// have scaled down its count back.
type Recheck struct {
	harmless
	// Writes are carried out for the objects that need it.
	Writes []Write
}

func (o Recheck) String() string { return "recheck " + english.Count(len(o.Writes), "object") }

// Changes implements Operation.
func (o Recheck) Changes() []*decide.Step {
	steps := make([]*decide.Step, len(o.Writes))
	for i, w := range o.Writes {
		steps[i] = w.Step
	}
	return steps
}

// Rights implements Operation.
func (o Recheck) Rights(record.Installation) []Right { return readRights(o.Changes()) }

// Run implements Operation.
func (o Recheck) Run(ctx context.Context, env *Env) error {
	steps := env.latest(o.Changes()...)
	reads := env.Client.GetAll(ctx, refsOf(steps))
	return parallel.Each(len(steps), kube.InFlight, func(i int) error {
		live, err := reads[i].Object, reads[i].Err
		if err != nil {
			return about(steps[i], err)
		}
		isGone := live == nil || live.Terminating()
		isScaledDown := live.Traits().Replicated && live.WantedPods() < steps[i].Live.WantedPods()
		if !isGone && !isScaledDown {
			return nil
		}
		write := o.Writes[i]
		write.IsStale = true
		return write.Run(ctx, env)
	})
}

// NoteCounts records which workloads the pre hooks have scaled down. Any later change of a count is the operator's.
type NoteCounts struct {
	aside
	// Steps are those of the workloads that the revision has counts for.
	Steps []*decide.Step
}

func (NoteCounts) String() string { return "note-counts" }

// Rights implements Operation.
func (o NoteCounts) Rights(own record.Installation) []Right {
	r := readRights(o.Steps)
	r.onRecord(own, "patch")
	return r
}

// Run implements Operation.
func (o NoteCounts) Run(ctx context.Context, env *Env) error {
	now := map[object.ID]int64{}
	for i, read := range env.Client.GetAll(ctx, refsOf(o.Steps)) {
		if read.Err != nil {
			return about(o.Steps[i], read.Err)
		}
		if read.Object != nil {
			now[o.Steps[i].ID] = read.Object.WantedPods()
		}
	}
	return env.Revision.update(ctx, env.Store, func(s *record.Summary) {
		var lowered []record.Count
		for _, count := range s.Counts {
			after, exists := now[count.Object]
			if isOfOtherLane := !slices.ContainsFunc(o.Steps, func(s *decide.Step) bool { return s.ID == count.Object }); isOfOtherLane {
				lowered = append(lowered, count)
			} else if exists && after < count.Before {
				count.After = &after
				lowered = append(lowered, count)
			}
		}
		s.Counts = lowered
	})
}
