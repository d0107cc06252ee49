package run

import (
	"cmp"
	"context"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/parallel"
)

// runWave does a wave's operations at once. It returns when each of them is done or has failed.
func (r *runner) runWave(ctx context.Context, number int) error {
	wave := r.job.Waves[number]
	if wave.Stage == stage.CloseRevision {
		if err := r.progress.requireDone(number); err != nil {
			return err
		}
	}
	// An operation that has to be tried again gives up its worker, since what it waits for may be queued behind it.
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)
	var retries sync.WaitGroup
	failures := make([]error, len(wave.Operations))
	end := func(i int, err error) error {
		failures[i] = err
		if err != nil {
			stopWaiting(err)
		} else {
			r.progress.done(number, i)
		}
		return err
	}
	err := parallel.Each(len(wave.Operations), kube.InFlight, func(i int) error {
		err := r.do(ctx, wave.Operations[i])
		if !r.mayPass(err) {
			return end(i, err)
		}
		retries.Go(func() { _ = end(i, r.retry(ctx, waiting, wave.Operations[i], err)) })
		return nil
	})
	retries.Wait()
	return cmp.Or(err, cmp.Or(failures...))
}
