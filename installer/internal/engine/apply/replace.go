package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// switchPause gives proxies time to follow a Service before the pods that it left are stopped.
const switchPause = 2 * time.Second

// replace deletes an object and creates it again. The journal holds it, with its edits, in between.
func (r *run) replace(ctx context.Context, s *plan.Step) error {
	if !s.Interrupted() {
		if err := r.retire(ctx, s); err != nil {
			return err
		}
	}
	if err := r.awaitGone(ctx, s); err != nil {
		return err
	}
	if err := r.gatherOrphans(ctx, s); err != nil {
		return err
	}
	if err := r.create(ctx, s); err != nil {
		return err
	}
	if dependents[s.ID.Type()] == nil {
		return r.closeJournal(ctx, s)
	}
	return nil
}

func (r *run) retire(ctx context.Context, s *plan.Step) error {
	if s.ID.Type() == object.Job && !s.Live.JobFinished() {
		if err := r.awaitIdle(ctx, s); err != nil {
			return err
		}
	}
	// Writing over an earlier attempt's journal takes one request, which leaves others less time to change the object.
	journal := *cmp.Or(s.Journal, &record.Replacement{})
	journal.Base, journal.Object, journal.Old, journal.Editors = s.Manifest, s.Result.Intent, s.Live.With(nil, "metadata", "managedFields"), s.Editors()
	if err := r.Store.SaveReplacement(ctx, &journal); err != nil {
		return err
	}
	s.Journal = &journal
	opts := kube.DeleteOptions{UID: s.Live.UID(), ResourceVersion: s.Live.ResourceVersion(), Orphan: hasPodsToProtect(s.Live)}
	if s.ID.Type() == object.Deployment && s.Result.Intent.Str("spec", "strategy", "type") == "Recreate" {
		// That strategy says that old and new pods must never run at once.
		opts.Orphan, opts.Foreground = false, s.Live.Int("status", "replicas") > 0
	}
	if !opts.Orphan {
		if err := r.releaseDependents(ctx, s); err != nil {
			return err
		}
	}
	return r.Client.Delete(ctx, s.Ref(), opts)
}

func hasPodsToProtect(live object.Object) bool {
	switch live.Type() {
	case object.Deployment:
		return live.Int("status", "readyReplicas") > 0
	case object.StatefulSet:
		return live.Int("status", "replicas") > 0 || deletesClaims(live) && live.Int("status", "observedGeneration") > 0
	case object.DaemonSet:
		return live.Int("status", "currentNumberScheduled") > 0
	}
	return false
}

func (r *run) closeJournal(ctx context.Context, s *plan.Step) error {
	// An earlier generation's pods may be serving still.
	if orphans, err := r.orphans(ctx, s); err != nil || len(orphans) > 0 {
		return err
	}
	return r.dropJournal(ctx, s)
}

// handOver ends the replacements of workloads: once the new pods are ready the Services turn
// to them, and only then do the old ones go.
func (r *run) handOver(ctx context.Context) error {
	open := r.where(func(s *plan.Step) bool { return s.Journal != nil && s.Manifest != nil })
	if slices.ContainsFunc(r.postponed, func(s *plan.Step) bool { return s.Stage == plan.Workloads }) {
		return nil // after those
	}
	var overlapping []*plan.Step
	for _, s := range open {
		if orphans, err := r.orphans(ctx, s); err != nil {
			return err
		} else if len(orphans) > 0 && s.ID.Type() == object.Deployment {
			overlapping = append(overlapping, s)
		}
	}
	if err := r.awaitReady(ctx, overlapping); err != nil {
		return fmt.Errorf("%w\nThe old pods keep serving, and a later run finishes the replacement. "+
			"If the new ones cannot run beside them, delete the ReplicaSets labelled %s", err, object.OrphanLabel)
	}
	services := r.where(func(s *plan.Step) bool { return s.Stage == plan.Switch && !r.switched })
	r.switched = true
	if err := r.each(ctx, services, r.write); err != nil {
		return err
	}
	if slices.ContainsFunc(r.postponed, func(s *plan.Step) bool { return s.Stage == plan.Switch }) {
		return nil
	}
	if len(overlapping) > 0 && slices.ContainsFunc(r.in(plan.Switch), (*plan.Step).Writes) {
		if err := kube.Sleep(ctx, switchPause); err != nil {
			return err
		}
	}
	open = slices.DeleteFunc(open, func(s *plan.Step) bool { return s.Journal == nil || slices.Contains(r.postponed, s) })
	return r.each(ctx, open, func(ctx context.Context, s *plan.Step) error {
		if err := r.rollOntoNewClaims(ctx, s); err != nil {
			return err
		}
		if err := r.settleOrphans(ctx, s, s.ID.Type() == object.Deployment); err != nil {
			return err
		}
		return r.dropJournal(ctx, s)
	})
}

func (r *run) dropJournal(ctx context.Context, s *plan.Step) error {
	if err := r.Store.DeleteReplacement(ctx, s.Journal); err != nil {
		return err
	}
	s.Journal = nil
	return nil
}
