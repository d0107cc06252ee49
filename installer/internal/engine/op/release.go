package op

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file keeps the garbage collector from taking data along with an object that is about to be deleted:
// claims, and whatever the run leaves in place.

func (r *rights) forRelease(s *decide.Step, dependents []*decide.Step) {
	if s.Removal.Retention == decide.RetainNothing {
		return
	}
	claims := kube.Claims.In(s.ID.Namespace)
	r.needIf(s.Live.DeletesClaims(), claims, "list")
	r.needIf(s.Reason == decide.OwnsClaims, claims, "patch")
	r.mayUse(claims, "get")
	if s.Live.DeletesClaims() {
		r.needIf(isSeenByController(s.Live), s.Ref(), "patch")
	}
	for _, dependent := range dependents {
		r.needIf(dependent.Verb() == decide.LeftInPlace, dependent.Ref(), "patch")
		r.mayUse(dependent.Ref(), "get")
		if dependent.ID.Traits().Custom {
			r.onAnything("get", "list")
		}
	}
}

func isSeenByController(workload object.Object) bool {
	return workload.Int("status", "observedGeneration") > 0
}

func releaseDependents(ctx context.Context, env *Env, s *decide.Step, dependents []*decide.Step) error {
	if s.Removal.Retention == decide.RetainNothing {
		return nil
	}
	if s.Live.DeletesClaims() && isSeenByController(s.Live) {
		return retainClaims(ctx, env.Client, s)
	}
	claims, err := claimsNear(ctx, env, s)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if err := disown(ctx, env.Client, kube.Claims, claim, s.Live.UID()); err != nil {
			return err
		}
	}
	for _, dependent := range dependents {
		if err := releaseIfItStays(ctx, env, dependent, s.Live.UID()); err != nil {
			return err
		}
	}
	return nil
}

// releaseIfItStays decides a dependent for itself, since its own operation may not have had its turn.
func releaseIfItStays(ctx context.Context, env *Env, dependent *decide.Step, ownerUID string) error {
	live, err := env.Client.Get(ctx, dependent.Ref())
	if err != nil {
		return err
	}
	now, err := decideNow(ctx, env, *dependent, live)
	if err != nil {
		return err
	}
	goesAsPlanned := now.Verb() != decide.LeftInPlace && now.Exceeds(dependent) == nil
	if goesAsPlanned {
		return nil
	}
	return disown(ctx, env.Client, dependent.Resource, live, ownerUID)
}

// retainClaims stops a StatefulSet's controller from tying the claims to it again. That changes
// the StatefulSet, so the claims are released once it has been decided again.
func retainClaims(ctx context.Context, client *kube.Client, s *decide.Step) error {
	_, err := client.SetIfUnchanged(ctx, s.Resource, s.Live, "Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return cmp.Or(err, kube.ErrChanged)
}

// claimsNear lists the claims that the step's object may own.
func claimsNear(ctx context.Context, env *Env, s *decide.Step) ([]object.Object, error) {
	list := func() ([]object.Object, error) {
		return env.Client.List(ctx, kube.Claims.In(s.ID.Namespace), kube.ListOptions{MetadataOnly: true})
	}
	if env.Decider.Inventory.Seen[s.ID].Live.DeletesClaims() || s.Live.DeletesClaims() {
		// Its controller must have seen the new policy, and the list must be later than that.
		if isSeenByController(s.Live) {
			if _, err := awaitObserved(ctx, env, s); err != nil {
				return nil, err
			}
		}
		return list()
	}
	claims, err := env.claims.Get(s.ID.Namespace, list)
	if kube.Code(err) == http.StatusForbidden {
		return nil, nil // only a StatefulSet is known to own claims, and this one does not
	}
	return claims, err
}

// disown takes one owner reference off an object.
func disown(ctx context.Context, client *kube.Client, resource kube.Resource, o object.Object, ownerUID string) error {
	ref := resource.Of(o)
	return kube.RetryOnConflict(ctx, 0, func(isRetry bool) (err error) {
		if isRetry {
			o, err = client.Get(ctx, ref)
		}
		if err != nil || !o.OwnedBy(ownerUID) {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(o.List("metadata", "ownerReferences")), func(owner any) bool {
			return object.AsMap(owner)["uid"] == ownerUID
		})
		if _, err = client.SetIfUnchanged(ctx, resource, o, others, "metadata", "ownerReferences"); kube.Code(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
}
