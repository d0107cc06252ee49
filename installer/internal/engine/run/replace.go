package run

import (
	"context"
	"fmt"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// replace deletes an object and creates it again. The journal holds it, with its edits, in between.
func (r *run) replace(ctx context.Context, s *plan.Step) error {
	if !s.Interrupted() {
		if err := r.deletePredecessor(ctx, s); err != nil {
			return err
		}
	}
	if err := r.awaitGone(ctx, s, r.Timeout); err != nil {
		return err
	}
	if err := r.gatherOrphans(ctx, s); err != nil {
		return err
	}
	return r.create(ctx, s)
}

func (r *run) deletePredecessor(ctx context.Context, s *plan.Step) error {
	if err := r.awaitIdle(ctx, s); err != nil {
		return err
	}
	journal, err := r.store.SaveReplacement(ctx, record.Replacement{
		Base: s.Manifest, Object: s.Result.Intent, Old: s.Live.With(nil, "metadata", "managedFields"), Editors: s.Editors(),
	}, s.Journal)
	if err != nil {
		return err
	}
	s.Journal = journal

	opts := asSeen(s.Live)
	opts.Orphan, opts.Foreground = s.OrphansPods(), s.StopsPodsFirst() && s.Live.Int("status", "replicas") > 0
	if !opts.Orphan {
		if err := r.releaseDependents(ctx, s); err != nil {
			return err
		}
	}
	return r.client.Delete(ctx, s.Ref(), opts)
}

// asSeen makes a delete conditional on the object being as it was read.
func asSeen(live object.Object) kube.DeleteOptions {
	return kube.DeleteOptions{UID: live.UID(), ResourceVersion: live.ResourceVersion()}
}

func (r *run) closeJournal(ctx context.Context, s *plan.Step) error {
	if s.Journal == nil {
		return nil
	}
	if err := r.store.DeleteReplacement(ctx, s.Journal); err != nil {
		return err
	}
	s.Journal = nil
	return nil
}

// awaitSuccessors waits for the new pods of the workloads whose old ones still serve.
func (r *run) awaitSuccessors(ctx context.Context, tasks []*task) error {
	var overlapping []*task
	for _, t := range tasks {
		orphans, err := r.orphans(ctx, &t.step)
		if err != nil {
			return err
		}
		if len(orphans) > 0 {
			overlapping = append(overlapping, t)
		}
	}
	if err := r.awaitReady(ctx, overlapping); err != nil {
		return fmt.Errorf("%w\nThe old pods keep serving, and a later run finishes the replacement. "+
			"If the new ones cannot run beside them, delete the ReplicaSets labelled %s", err, object.OrphanLabel)
	}
	return nil
}

// switchPause gives proxies time to follow a Service before the pods that it left are stopped.
const switchPause = 2 * time.Second

// finishReplacement deals with what the old workload has left, once the Services have turned to the new one.
func (r *run) finishReplacement(ctx context.Context, t *task) error {
	s := &t.step
	if err := r.rollOntoNewClaims(ctx, s); err != nil {
		return err
	}
	orphans, err := r.orphans(ctx, s)
	if err != nil {
		return err
	}
	if s.ID.Traits().Overlaps {
		err = r.stopOldPods(ctx, orphans)
	} else {
		err = r.untagOrphans(ctx, orphans) // the successor has adopted them
	}
	if err != nil {
		return err
	}
	return r.closeJournal(ctx, s)
}

func (r *run) stopOldPods(ctx context.Context, orphans []orphan) error {
	if len(orphans) > 0 && r.plan.SwitchesServices() {
		if err := kube.Sleep(ctx, switchPause); err != nil {
			return err
		}
	}
	return r.deleteOrphans(ctx, orphans)
}

// abandonReplacement clears away the orphans of a workload that was being replaced and is now dropped.
func (r *run) abandonReplacement(ctx context.Context, s *plan.Step) error {
	if s.Live == nil || s.Live.Terminating() {
		// The run that deleted it may have been cut off before it tagged them.
		if err := r.awaitGone(ctx, s, r.Timeout); err != nil {
			return err
		}
		if err := r.gatherOrphans(ctx, s); err != nil {
			return err
		}
	}
	orphans, err := r.orphans(ctx, s)
	if err != nil {
		return err
	}
	if s.Verb == plan.LeftInPlace {
		err = r.untagOrphans(ctx, orphans)
	} else {
		err = r.deleteOrphans(ctx, orphans)
	}
	if err != nil {
		return err
	}
	return r.closeJournal(ctx, s)
}
