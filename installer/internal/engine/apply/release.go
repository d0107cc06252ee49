package apply

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

func deletesClaims(o object.Object) bool {
	return o.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// releaseDependents keeps the garbage collector from taking data along with an object that is
// about to be deleted: claims, and whatever the run leaves in place.
func (r *run) releaseDependents(ctx context.Context, s *plan.Step) error {
	if r.Request.Purge {
		return nil
	}
	claims, err := r.claimsNear(ctx, s)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := r.disown(ctx, kube.Claims, claim, s.Live.UID()); err != nil {
			return err
		}
	}
	for _, left := range r.leftWithOwners() {
		if err := r.disown(ctx, left.Resource, left.Live, s.Live.UID()); err != nil {
			return err
		}
	}
	return nil
}

// claimsNear lists the claims that the step's object may own.
func (r *run) claimsNear(ctx context.Context, s *plan.Step) ([]object.Object, error) {
	list := func() ([]object.Object, error) {
		return r.Client.List(ctx, kube.Claims.In(s.ID.Namespace), kube.ListOptions{MetadataOnly: true})
	}
	if deletesClaims(s.Live) {
		if err := r.retainClaims(ctx, s); err != nil {
			return nil, err
		}
		return list()
	}
	shared, _ := r.claims.LoadOrStore(s.ID.Namespace, sync.OnceValues(list))
	claims, err := shared.(func() ([]object.Object, error))()
	if kube.Code(err) == http.StatusForbidden {
		return nil, nil // only a StatefulSet is known to own claims, and this one does not
	}
	return claims, err
}

// retainClaims stops a StatefulSet's controller from tying the claims to it again.
func (r *run) retainClaims(ctx context.Context, s *plan.Step) error {
	if s.Live.Int("status", "observedGeneration") == 0 {
		return nil // no controller has seen it
	}
	if _, err := r.Client.Set(ctx, s.Resource, s.Live, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); err != nil {
		return err
	}
	_, err := r.awaitObserved(ctx, s)
	return err
}

func (r *run) leftWithOwners() []*plan.Step {
	r.leftOnce.Do(func() {
		r.left = r.where(func(s *plan.Step) bool {
			return s.Stage == plan.Removal && s.Verb == plan.LeftInPlace && s.Live.Get("metadata", "ownerReferences") != nil
		})
	})
	return r.left
}

func (r *run) disown(ctx context.Context, resource kube.Resource, o object.Object, ownerUID string) (err error) {
	isOwner := func(ref any) bool { return object.AsMap(ref)["uid"] == ownerUID }
	for attempt := 1; slices.ContainsFunc(o.List("metadata", "ownerReferences"), isOwner); attempt++ {
		others := slices.DeleteFunc(slices.Clone(o.List("metadata", "ownerReferences")), isOwner)
		patch := object.Object{}.With(others, "metadata", "ownerReferences").With(o.ResourceVersion(), "metadata", "resourceVersion")
		_, err = r.Client.Patch(ctx, resource.Of(o), types.MergePatchType, patch, kube.WriteOptions{Manager: object.MergedManager, Lenient: true, Discard: true})
		if code := kube.Code(err); code != http.StatusConflict && code != http.StatusNotFound || attempt == maxRaces {
			return err
		}
		if o, err = r.Client.Get(ctx, resource.Of(o)); err != nil {
			return err
		}
	}
	return nil
}
