package run

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// releaseDependents keeps the garbage collector from taking data along with an object that is
// about to be deleted: claims, and whatever the run leaves in place.
func (r *run) releaseDependents(ctx context.Context, s *plan.Step) error {
	if r.plan.Request.Purge {
		return nil
	}
	if s.Live.DeletesClaims() && s.Live.Int("status", "observedGeneration") > 0 {
		return r.retainClaims(ctx, s)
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
	for _, dependent := range r.plan.DroppedDependents(s.Live) {
		if err := r.releaseIfItStays(ctx, *dependent, s.Live.UID()); err != nil {
			return err
		}
	}
	return nil
}

// releaseIfItStays decides a dependent for itself, since its own operation may not have had its turn.
func (r *run) releaseIfItStays(ctx context.Context, dependent plan.Step, ownerUID string) error {
	live, err := r.client.Get(ctx, dependent.Ref())
	if err != nil {
		return err
	}
	now, err := r.decide(ctx, dependent, live)
	if err != nil || now.Verb != plan.LeftInPlace && now.Exceeds(&dependent) == nil {
		return err
	}
	return r.disown(ctx, dependent.Resource, live, ownerUID)
}

// retainClaims stops a StatefulSet's controller from tying the claims to it again. That changes
// the StatefulSet, so it returns errMovedOn, and the claims are released once it has been decided again.
func (r *run) retainClaims(ctx context.Context, s *plan.Step) error {
	if _, err := r.client.SetIfUnchanged(ctx, s.Resource, s.Live, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"); err != nil {
		return err
	}
	return errMovedOn
}

// claimsNear lists the claims that the step's object may own.
func (r *run) claimsNear(ctx context.Context, s *plan.Step) ([]object.Object, error) {
	list := func() ([]object.Object, error) {
		return r.client.List(ctx, kube.Claims.In(s.ID.Namespace), kube.ListOptions{MetadataOnly: true})
	}
	if r.plan.Step(s.ID).Live.DeletesClaims() || s.Live.DeletesClaims() {
		// Its controller must have seen the new policy, and the list must be later than that.
		if s.Live.Int("status", "observedGeneration") > 0 {
			if _, err := r.awaitObserved(ctx, s); err != nil {
				return nil, err
			}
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

// disown takes one owner reference off an object.
func (r *run) disown(ctx context.Context, resource kube.Resource, o object.Object, ownerUID string) error {
	for attempt := 1; o.OwnedBy(ownerUID); attempt++ {
		others := slices.DeleteFunc(slices.Clone(o.List("metadata", "ownerReferences")), func(ref any) bool {
			return object.AsMap(ref)["uid"] == ownerUID
		})
		_, err := r.client.SetIfUnchanged(ctx, resource, o, others, "metadata", "ownerReferences")
		movedOn := kube.Code(err) == http.StatusConflict || kube.Code(err) == http.StatusNotFound
		if !movedOn || attempt == maxRaces {
			return err
		}
		if o, err = r.client.Get(ctx, resource.Of(o)); err != nil {
			return err
		}
	}
	return nil
}
