package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// runHook puts a hook in place. A Job or a Pod is run to its end, once in a revision.
func (r *run) runHook(ctx context.Context, t *task) error {
	ctx, err := r.awaitKind(ctx, &t.step)
	if err != nil {
		return fmt.Errorf("%s: %w", t.step.ID, err)
	}
	// It is read again, since it may have run at an earlier event.
	if err := r.converge(ctx, plan.RunHook, t, true, func(ctx context.Context, s *plan.Step) error {
		if s.Verb == plan.Replaced {
			t.outcome.Verb = plan.Replaced
		}
		return r.startHook(ctx, s)
	}); err != nil {
		return fmt.Errorf("%s: %w", t.step.ID, err)
	}
	s := &t.step
	if s.Runs() && s.Writes() {
		if err := r.finishHook(ctx, t); err != nil {
			return err
		}
	}
	return r.giveTimeToLive(ctx, s)
}

func (r *run) startHook(ctx context.Context, s *plan.Step) error {
	switch {
	case s.Verb == plan.Replaced:
		if err := r.deleteWhenIdle(ctx, s); err != nil {
			return err
		}
	case s.Verb == plan.UpToDate || r.plan.HookStarted(s):
		return nil // by a run that was cut off, or by a request whose answer was lost
	case s.Verb != plan.Created:
		return r.send(ctx, s)
	}
	live, err := r.client.Create(ctx, s.Ref(), r.plan.Creation(s), kube.WriteOptions{Manager: s.Manager()})
	if err == nil {
		s.Live = live
	}
	return err
}

func (r *run) finishHook(ctx context.Context, t *task) error {
	s := &t.step
	r.hooksRan.Store(true)
	err := r.awaitReady(ctx, []*task{t})
	if err != nil && ctx.Err() == nil {
		for _, doomed := range r.plan.GoAfterFailureOf(t.planned) {
			err = errors.Join(err, r.dropHook(ctx, doomed))
		}
	}
	switch {
	case s.Hook == object.Test && err != nil:
		return fmt.Errorf("a test has failed: %w", err)
	case s.Hook == object.Test:
		return nil
	case err != nil:
		return fmt.Errorf("the %s hook did not succeed: %w\nThe next run tries it again, unless given --no-hooks", s.Hook, err)
	}
	return r.noteDone(ctx, s)
}

// dropHook deletes a hook that has served, if it is ours and has not been marked to stay.
func (r *run) dropHook(ctx context.Context, s *plan.Step) error {
	for attempt := 1; ; attempt++ {
		live, err := r.client.Get(ctx, s.Ref())
		if err != nil || live.Mark().Install != r.plan.Mark().Install || live.Annotation(object.KeepAnnotation) == "true" {
			return err
		}
		if err = r.client.Delete(ctx, s.Ref(), asSeen(live)); kube.Code(err) != http.StatusConflict || attempt == maxRaces {
			return err
		}
	}
}
