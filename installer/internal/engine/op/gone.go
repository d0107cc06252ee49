package op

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
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// AwaitFinalizers waits until deleted objects are gone, and warns of those that stay.
type AwaitFinalizers struct {
	aside
	Steps []*decide.Step
	// ControllersRun is set if the application's workloads have yet to be deleted.
	ControllersRun bool
}

// lateWait bounds the wait for finalizers that none of the application's controllers is left to clear.
const lateWait = 10 * time.Second

func (o AwaitFinalizers) String() string { return describe("await-finalizers", o.Steps...) }

// Rights implements Operation.
func (o AwaitFinalizers) Rights(record.Installation) []Right { return readRights(o.Steps) }

// readRights declares a GetAll, which lists a collection if it needs many of its objects.
func readRights(steps []*decide.Step) rights {
	r := rightsOn(steps...)
	for _, s := range steps {
		r.mayUse(s.Ref(), "list")
	}
	return r
}

func refsOf(steps []*decide.Step) []kube.Ref {
	refs := make([]kube.Ref, len(steps))
	for i, s := range steps {
		refs[i] = s.Ref()
	}
	return refs
}

// Run implements Operation.
func (o AwaitFinalizers) Run(ctx context.Context, env *Env) error {
	limit := env.Timeout
	if !o.ControllersRun {
		limit = min(limit, lateWait)
	}
	var stuck []object.Object
	err := env.Until(ctx, limit, func() (string, error) {
		stuck = nil
		var names []string
		for _, read := range env.Client.GetAll(ctx, refsOf(o.Steps)) {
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
	for _, live := range stuck {
		finalizers := strings.Join(live.Strings("metadata", "finalizers"), ", ")
		detail := fmt.Sprintf("is deleted, and still held by the finalizer %s\n  %s", finalizers, finalizerRemedy(live.ID()))
		env.Report(Event{Code: code.NotGone, Object: live.ID(), Detail: detail})
	}
	return nil
}

// AwaitPodsGone waits for the pods of deleted workloads, which may need their rights to clean up, and warns of those that stay.
type AwaitPodsGone struct {
	aside
	Steps []*decide.Step
}

func (o AwaitPodsGone) String() string { return describe("await-pods-gone", o.Steps...) }

// Rights implements Operation.
func (o AwaitPodsGone) Rights(record.Installation) []Right {
	var r rights
	for _, s := range o.Steps {
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	}
	return r
}

// Run implements Operation.
func (o AwaitPodsGone) Run(ctx context.Context, env *Env) error {
	byNamespace := map[string][]object.ID{}
	for _, s := range env.latest(o.Steps...) {
		if s.Verb() != decide.LeftInPlace {
			byNamespace[s.ID.Namespace] = append(byNamespace[s.ID.Namespace], s.ID)
		}
	}
	namespaces := slices.Sorted(maps.Keys(byNamespace))
	return parallel.Each(len(namespaces), kube.InFlight, func(i int) error { return awaitPodsOf(ctx, env, byNamespace[namespaces[i]]) })
}

// awaitPodsOf is given workloads of one namespace.
func awaitPodsOf(ctx context.Context, env *Env, workloads []object.ID) error {
	opts := kube.ListOptions{MetadataOnly: true, Fields: "status.phase!=Succeeded,status.phase!=Failed"}
	var left []object.Object
	err := env.Until(ctx, env.Timeout, func() (string, error) {
		pods, err := env.Client.List(ctx, kube.Pods.In(workloads[0].Namespace), opts)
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
		env.Report(Event{Code: code.NotGone, Object: workloads[0], Detail: "you may not list pods, so its rights go without waiting for its pods to stop"})
	case isTimeout(err):
		for _, pod := range left {
			env.Report(Event{Code: code.NotGone, Object: pod.ID(), Detail: fmt.Sprintf("has not stopped in %s, and the run goes on without it", env.Timeout)})
		}
	default:
		return err
	}
	return nil
}
