package run

import (
	"context"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// This file holds what Jobs need beyond their row in the table of kinds.

func (r *run) deleteWhenIdle(ctx context.Context, s *plan.Step) error {
	if err := r.awaitIdle(ctx, s); err != nil {
		return err
	}
	if err := r.client.Delete(ctx, s.Ref(), asSeen(s.Live)); err != nil {
		return err
	}
	return r.awaitGone(ctx, s, r.Timeout)
}

func (r *run) giveTimeToLive(ctx context.Context, s *plan.Step) error {
	ttl := s.OwedTimeToLive()
	if ttl == nil || !r.plan.HookStarted(s) {
		return nil
	}
	_, err := r.client.Set(ctx, s.Resource, s.Live, ttl, "spec", "ttlSecondsAfterFinished")
	if err != nil && kube.Code(err) != http.StatusNotFound {
		return fmt.Errorf("%s: %w", s.ID, err)
	}
	return nil
}

// awaitIdle waits for a Job that has a running container. Any other object is idle.
func (r *run) awaitIdle(ctx context.Context, s *plan.Step) error {
	if !s.ID.Traits().RunsToCompletion || s.Live.JobFinished() {
		return nil
	}
	err := r.until(ctx, r.Timeout, func() (string, error) {
		job, err := r.client.Get(ctx, s.Ref())
		if err != nil {
			return "", err
		}
		over := job == nil || job.JobFinished() || job.Terminating()
		if over || !health.Awaited(job) || health.Idle(ctx, r.client, job) {
			return "", nil
		}
		return s.ID.String() + " to finish before it is replaced", nil
	})
	return orElse(err, "if it will never finish: kubectl delete %s", s.ID.ForKubectl())
}
