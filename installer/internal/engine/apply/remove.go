package apply

import (
	"context"

	"github.com/davit/davit/installer/internal/engine/plan"
)

// remove deletes an object that the bundle no longer holds, if that is still the decision when its turn comes.
func (r *run) remove(ctx context.Context, t *task) error {
	// A hook may have run since it was read.
	stale := t.step.Unread != nil || len(t.step.Recorded.Manifest.Hooks()) > 0 || r.plan.Recounts(&t.step)
	if err := r.converge(ctx, plan.Remove, t, stale, r.delete); err != nil {
		return err
	}
	s := &t.step
	if s.Journal != nil {
		if err := r.abandonReplacement(ctx, s); err != nil {
			return err
		}
	}
	if s.Verb == plan.Deleted && r.plan.Request.Purge && s.NeedsControllerToGo() {
		return r.awaitGone(ctx, s, r.Timeout)
	}
	return nil
}

func (r *run) delete(ctx context.Context, s *plan.Step) error {
	if s.NewOwner != "" {
		return r.handOver(ctx, s)
	}
	if s.Verb != plan.Deleted || s.Live == nil || s.Live.Terminating() {
		return nil
	}
	if err := r.releaseDependents(ctx, s); err != nil {
		return err
	}
	return r.client.Delete(ctx, s.Ref(), asSeen(s.Live))
}
