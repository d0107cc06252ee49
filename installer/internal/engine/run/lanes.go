package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/stage"
)

// walkLanes goes through the waves from one to another, which all belong to lanes. Each lane takes its own in turn, once those
// that it waits for have ended. After a failure no wave begins, and those under way come to their end.
func (r *runner) walkLanes(ctx context.Context, from, to int) error {
	waves, ended := map[string][]int{}, map[string]chan struct{}{}
	for i := from; i < to; i++ {
		lane := r.job.Waves[i].Lane
		waves[lane] = append(waves[lane], i)
		if ended[lane] == nil {
			ended[lane] = make(chan struct{})
		}
	}
	var failure atomic.Pointer[error]
	// A lane that only waits need not go on once the run has failed.
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	var all sync.WaitGroup
	for lane, own := range waves {
		all.Go(func() {
			defer close(ended[lane])
			for _, other := range r.job.Waves[own[0]].After {
				if ended[other] != nil {
					<-ended[other]
				}
			}
			for _, i := range own {
				if failure.Load() != nil {
					return
				}
				waveCtx := ctx
				if r.job.Waves[i].Stage == stage.Wait {
					waveCtx = waiting
				}
				r.progress.reach(lane, r.job.Waves[i].Stage)
				if err := r.runWave(waveCtx, i); err != nil {
					failure.CompareAndSwap(nil, new(fmt.Errorf("component %s: %w", lane, err)))
					stopWaiting()
					return
				}
			}
			r.progress.reach(lane, r.job.Waves[own[0]].PhaseEnd())
		})
	}
	all.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// endOfLanes is the first wave, from one on, that is of no lane or of another phase.
func endOfLanes(waves []plan.Wave, from int) int {
	end := from
	for end < len(waves) && waves[end].Lane != "" && waves[end].Removes == waves[from].Removes {
		end++
	}
	return end
}
