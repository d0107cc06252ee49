package apply

import (
	"context"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// runHook runs a hook's Job to its end, once in a revision.
func (r *run) runHook(ctx context.Context, s *plan.Step) error {
	var err error
	if s.Live, err = r.Client.Get(ctx, s.Ref()); err != nil {
		return err
	}
	if s.Writes() {
		if err := r.despiteOwnWebhooks(ctx, func() error { return r.startHook(ctx, s) }); err != nil {
			return err
		}
		r.mu.Lock()
		r.hooksRan = true
		r.mu.Unlock()
		if err := r.awaitReady(ctx, []*plan.Step{s}); err != nil {
			return fmt.Errorf("the %s hook did not succeed: %w\nThe next run tries it again, unless given --no-hooks", s.Hook, err)
		}
		if err := r.note(ctx, s); err != nil {
			return err
		}
	}
	ttl := s.Manifest.Get("spec", "ttlSecondsAfterFinished")
	if ttl == nil || !r.startedHere(s) || s.Live.Get("spec", "ttlSecondsAfterFinished") != nil {
		return nil
	}
	if _, err := r.Client.Set(ctx, s.Resource, s.Live, ttl, "spec", "ttlSecondsAfterFinished"); kube.Code(err) != http.StatusNotFound {
		return err
	}
	return nil
}

// startedHere reports whether the live Job is the one of this revision and event.
func (r *run) startedHere(s *plan.Step) bool {
	return s.Live.Mark() == r.Mark() && s.Live.Annotation(object.EventAnnotation) == string(s.Hook) && !s.Live.Terminating()
}

func (r *run) startHook(ctx context.Context, s *plan.Step) error {
	if r.startedHere(s) && !s.Live.Holds("Failed") {
		return nil // by a run that was cut off
	}
	if s.Live != nil {
		s.Verb = plan.Replaced
		if err := r.awaitIdle(ctx, s); err != nil {
			return err
		}
		if err := r.Client.Delete(ctx, s.Ref(), kube.DeleteOptions{UID: s.Live.UID()}); err != nil {
			return err
		}
		if err := r.awaitGone(ctx, s); err != nil {
			return err
		}
	}
	err := r.create(ctx, s)
	if kube.Code(err) == http.StatusConflict {
		if s.Live, _ = r.Client.Get(ctx, s.Ref()); r.startedHere(s) {
			return nil // the answer was lost
		}
	}
	return err
}
