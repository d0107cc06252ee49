package apply

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// namespaceWait bounds the courtesy of waiting for a purged namespace, which only the cluster can finish.
const namespaceWait = 30 * time.Second

// remove deletes what the bundle no longer holds, rank by rank.
func (r *run) remove(ctx context.Context) error {
	steps := r.in(plan.Removal)
	for len(steps) > 0 {
		n := 1
		for n < len(steps) && steps[n].RemovalRank() == steps[0].RemovalRank() {
			n++
		}
		rank := slices.DeleteFunc(slices.Clone(steps[:n]), r.goesLast)
		if err := r.each(ctx, rank, func(ctx context.Context, s *plan.Step) error {
			return r.despiteOwnWebhooks(ctx, func() error { return r.removeOne(ctx, s) })
		}); err != nil {
			return err
		}
		steps = steps[n:]
	}
	return nil
}

// goesLast reports whether the step deletes the namespace that holds the record.
func (r *run) goesLast(s *plan.Step) bool { return s.ID == r.Namespace.ID && s.Verb == plan.Deleted }

func (r *run) removeOne(ctx context.Context, s *plan.Step) error {
	if s.Heir != "" {
		heir := object.Object{}.WithMark(object.Mark{Install: s.Heir})
		_, err := r.Client.Set(ctx, s.Resource, s.Live, heir.Get("metadata", "annotations"), "metadata", "annotations")
		return err
	}
	if s.Verb == plan.Deleted {
		if err := r.delete(ctx, s); err != nil {
			return err
		}
	}
	if s.Journal != nil {
		if err := r.abandonReplacement(ctx, s); err != nil {
			return err
		}
	}
	// Its finalizers need the controller, which goes next.
	if s.Verb == plan.Deleted && r.Request.Purge && (s.ID.Type() == object.CRD || object.TraitsOf(s.ID.Type()).Custom) {
		return r.awaitGone(ctx, s)
	}
	return nil
}

func (r *run) delete(ctx context.Context, s *plan.Step) (err error) {
	if len(s.Recorded.Manifest.Hooks()) > 0 {
		// It may have run again since it was read.
		if s.Live, err = r.Client.Get(ctx, s.Ref()); err != nil || s.Live.Mark().Install != r.Store.Install() {
			return err
		}
	}
	if s.Live == nil {
		return s.Unread
	}
	if err := r.releaseDependents(ctx, s); err != nil {
		return err
	}
	err = r.Client.Delete(ctx, s.Ref(), kube.DeleteOptions{UID: s.Live.UID()})
	if kube.Code(err) == http.StatusConflict {
		return nil // another object has its name now, or its deletion is under way
	}
	return err
}

// abandonReplacement clears away the orphans of a workload that was being replaced and is now dropped.
func (r *run) abandonReplacement(ctx context.Context, s *plan.Step) error {
	if s.Verb == plan.Deleted && (s.Live == nil || s.Live.Terminating()) {
		if err := cmp.Or(r.awaitGone(ctx, s), r.gatherOrphans(ctx, s)); err != nil {
			return err
		}
	}
	if err := r.settleOrphans(ctx, s, s.Verb != plan.LeftInPlace); err != nil {
		return err
	}
	return r.dropJournal(ctx, s)
}

// finishPurge deletes the namespace before the record, so that a run that is cut off can be repeated.
func (r *run) finishPurge(ctx context.Context) error {
	for _, s := range r.where(r.goesLast) {
		if err := r.Client.Delete(ctx, s.Ref(), kube.DeleteOptions{UID: s.Live.UID()}); err != nil && kube.Code(err) != http.StatusConflict {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
		r.out.done(s)
	}
	return r.Store.Erase(ctx, r.History)
}

func (r *run) awaitNamespaces(ctx context.Context) {
	r.Timeout = min(r.Timeout, namespaceWait)
	for _, s := range r.where(func(s *plan.Step) bool { return s.ID.Type() == object.Namespace && s.Verb == plan.Deleted }) {
		if r.awaitGone(ctx, s) != nil {
			r.Progress("The cluster is still deleting " + s.ID.String())
		}
	}
}
