package run

import (
	"context"
	"fmt"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// awaitKind waits until an object can be written, if its kind is new.
func (r *run) awaitKind(ctx context.Context, s *plan.Step) (context.Context, error) {
	if s.Provided {
		return r.awaitProvided(ctx, s)
	}
	return ctx, r.awaitDefinition(ctx, s)
}

// awaitProvided waits until the application has registered an object's kind, and notes where it is served.
// It returns a context that declares the rights on it, which no plan could know.
func (r *run) awaitProvided(ctx context.Context, s *plan.Step) (context.Context, error) {
	gvk := s.Manifest.GVK()
	wait, _ := r.provided.LoadOrStore(gvk, sync.OnceValues(func() (resource kube.Resource, err error) {
		err = r.until(ctx, r.Timeout, func() (string, error) {
			api, err := r.client.Discover(ctx)
			if err != nil {
				return "", err
			}
			var served bool
			if resource, served = api.Find(gvk); served {
				return "", nil
			}
			return fmt.Sprintf("the application to register %s %s", gvk.GroupVersion(), gvk.Kind), nil
		})
		return resource, err
	}))
	resource, err := wait.(func() (kube.Resource, error))()
	if err != nil {
		return ctx, fmt.Errorf("%w\n'status' shows whether the application's pods run", err)
	}
	s.Resource, s.Served = resource, true
	return declareAlso(ctx, r.plan.RightsFor(plan.Write, s)), nil
}
