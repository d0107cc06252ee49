package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// patience is how long a wait goes on before it is worth mentioning.
const patience = 400 * time.Millisecond

func timedOut(after time.Duration, awaited string) error {
	return fmt.Errorf("timed out after %s waiting for %s; --timeout allows longer", after, awaited)
}

// until polls until there is nothing left to wait for. poll says what is.
func (r *run) until(ctx context.Context, timeout time.Duration, poll func() (awaited string, err error)) error {
	started, told := time.Now(), ""
	for attempt := 0; ; attempt++ {
		awaited, err := poll()
		waited := time.Since(started)
		switch {
		case err != nil || awaited == "":
			return err
		case waited >= timeout:
			return timedOut(timeout, awaited)
		case waited >= patience && awaited != told:
			told = awaited
			r.Report(Event{Code: code.Waiting, Detail: awaited})
		}
		if err := kube.Sleep(ctx, min(kube.Backoff(attempt/2), time.Second, timeout-waited)); err != nil {
			return err
		}
	}
}

// awaitGone waits until the object that was read no longer exists.
func (r *run) awaitGone(ctx context.Context, s *plan.Step, timeout time.Duration) error {
	if s.Live == nil {
		return nil
	}
	return r.until(ctx, timeout, func() (string, error) {
		live, err := r.client.Get(ctx, s.Ref())
		if err != nil || live.UID() != s.Live.UID() {
			return "", err
		}
		if finalizers := live.Strings("metadata", "finalizers"); len(finalizers) > 0 {
			return fmt.Sprintf("%s to be deleted (finalizers: %s)", s.ID, strings.Join(finalizers, ", ")), nil
		}
		return s.ID.String() + " to be deleted", nil
	})
}

// The most objects that a wait names while it goes on, and explains when it has failed.
const (
	maxNamed     = 3
	maxExplained = 5
)

// laggard is an object that is not ready.
type laggard struct {
	task   *task
	live   object.Object
	health health.Health
}

// awaitReady waits for objects to be ready. A failed Job ends the wait at once.
func (r *run) awaitReady(ctx context.Context, tasks []*task) error {
	var laggards []laggard
	err := r.until(ctx, r.Timeout, func() (_ string, err error) {
		if laggards, err = r.findLaggards(ctx, tasks); err != nil {
			return "", err
		}
		tasks = nil
		for _, l := range laggards {
			if s := &l.task.step; (s.ID.Traits().RunsToCompletion || s.Runs()) && l.health.State != health.Progressing {
				laggards = []laggard{l}
				r.forgetDone(s)
				return "", fmt.Errorf("%s: %s", s.ID, strings.TrimSuffix(string(l.health.State)+": "+l.health.Message, ": "))
			}
			tasks = append(tasks, l.task)
		}
		return describeLaggards(laggards), nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	for _, l := range laggards[:min(len(laggards), maxExplained)] {
		if l.live != nil {
			err = fmt.Errorf("%w%s", err, health.Explain(ctx, r.client, l.live))
		}
	}
	return err
}

func (r *run) findLaggards(ctx context.Context, tasks []*task) ([]laggard, error) {
	refs := make([]kube.Ref, len(tasks))
	for i, t := range tasks {
		if refs[i] = t.step.Ref(); t.step.Provided {
			ctx = declareAlso(ctx, r.plan.RightsFor(plan.AwaitReady, &t.step))
		}
	}
	var laggards []laggard
	for i, read := range r.client.GetAll(ctx, refs) {
		if read.Err != nil && !r.plan.OwnWebhookDown(read.Err) {
			return nil, read.Err
		}
		s, h := &tasks[i].step, health.Of(read.Object)
		if s.Runs() {
			h = health.OfHook(read.Object)
		}
		deletedItself := h.State == health.Missing && s.ID.Traits().RunsToCompletion && s.Hook == ""
		if h.State != health.Ready && !deletedItself {
			laggards = append(laggards, laggard{tasks[i], read.Object, h})
		}
	}
	return laggards, nil
}

func describeLaggards(laggards []laggard) string {
	var reasons []string
	for _, l := range laggards[:min(len(laggards), maxNamed)] {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", l.task.step.ID, cmp.Or(l.health.Message, string(l.health.State))))
	}
	if len(laggards) > maxNamed {
		reasons = append(reasons, fmt.Sprintf("%d more", len(laggards)-maxNamed))
	}
	return strings.Join(reasons, ", ")
}
