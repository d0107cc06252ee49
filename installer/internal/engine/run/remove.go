package run

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/parallel"
)

// remove deletes an object that the bundle no longer holds, if that is still the decision when its turn comes.
func (r *run) remove(ctx context.Context, t *task) error {
	// A hook may have run since it was read.
	stale := t.step.Unread != nil || len(t.step.Recorded.Manifest.Hooks()) > 0 || r.plan.Recounts(&t.step) || t.step.InUse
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
	gainedFinalizers := len(t.planned.Live.AwaitedFinalizers()) == 0 && len(s.Live.AwaitedFinalizers()) > 0
	if s.Verb == plan.Deleted && gainedFinalizers && r.plan.Request.Command == plan.Uninstall {
		return r.awaitFinalizers(ctx, []*task{t})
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

// lateWait bounds the wait for finalizers that none of the application's controllers is left to clear.
const lateWait = 10 * time.Second

// awaitFinalizers waits until deleted objects are gone, and warns of those that stay.
func (r *run) awaitFinalizers(ctx context.Context, tasks []*task) error {
	limit := r.Timeout
	if tasks[0].step.Stage >= stage.RemoveWorkloads {
		limit = min(limit, lateWait)
	}
	var refs []kube.Ref
	for _, t := range tasks {
		refs = append(refs, t.step.Ref())
	}
	var stuck []object.Object
	err := r.until(ctx, limit, func() (string, error) {
		stuck = nil
		var names []string
		for _, read := range r.client.GetAll(ctx, refs) {
			if read.Object.Terminating() {
				stuck, names = append(stuck, read.Object), append(names, read.Object.ID().String())
			}
		}
		if len(stuck) == 0 {
			return "", context.Cause(ctx)
		}
		return "the finalizers of " + english.Some(names, maxNamed), nil
	})
	if !isTimeout(err) {
		return err
	}
	for _, o := range stuck {
		finalizers := strings.Join(o.Strings("metadata", "finalizers"), ", ")
		r.Report(Event{Code: code.NotGone, Object: o.ID(), Detail: fmt.Sprintf("is deleted, and still held by the finalizer %s\n  %s", finalizers, finalizerRemedy(o.ID()))})
	}
	return nil
}

// awaitPodsGone waits for the pods of deleted workloads, which may need their rights to clean up, and warns of those that stay.
func (r *run) awaitPodsGone(ctx context.Context, tasks []*task) error {
	byNamespace := map[string][]object.ID{}
	for _, t := range tasks {
		if id := t.step.ID; t.step.Verb != plan.LeftInPlace {
			byNamespace[id.Namespace] = append(byNamespace[id.Namespace], id)
		}
	}
	namespaces := slices.Sorted(maps.Keys(byNamespace))
	return parallel.Each(len(namespaces), kube.InFlight, func(i int) error { return r.awaitPodsOf(ctx, byNamespace[namespaces[i]]) })
}

// awaitPodsOf is given workloads of one namespace.
func (r *run) awaitPodsOf(ctx context.Context, workloads []object.ID) error {
	opts := kube.ListOptions{MetadataOnly: true, Fields: "status.phase!=Succeeded,status.phase!=Failed"}
	var left []object.Object
	err := r.until(ctx, r.Timeout, func() (string, error) {
		pods, err := r.client.List(ctx, kube.Pods.In(workloads[0].Namespace), opts)
		left = slices.DeleteFunc(pods, func(pod object.Object) bool {
			return !slices.ContainsFunc(pod.Makers(), func(maker object.ID) bool { return slices.Contains(workloads, maker) })
		})
		if err != nil || len(left) == 0 {
			return "", err
		}
		return english.Count(len(left), "pod") + " to stop, such as " + left[0].ID().String(), nil
	})
	switch {
	case kube.Code(err) == http.StatusForbidden:
		r.Report(Event{Code: code.NotGone, Object: workloads[0], Detail: "you may not list pods, so its rights go without waiting for its pods to stop"})
	case isTimeout(err):
		for _, pod := range left {
			r.Report(Event{Code: code.NotGone, Object: pod.ID(), Detail: fmt.Sprintf("has not stopped in %s, and the run goes on without it", r.Timeout)})
		}
	default:
		return err
	}
	return nil
}
