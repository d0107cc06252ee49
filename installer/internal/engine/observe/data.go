package observe

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file answers what has to be known of claims.

func (o Observer) claims(ctx context.Context, namespace string) (snapshot.ClaimsAnswer, error) {
	claims, err := o.Client.List(ctx, kube.Claims.In(namespace), kube.ListOptions{})
	if kube.Code(err) == http.StatusForbidden {
		return snapshot.ClaimsAnswer{Denied: true}, nil
	}
	return snapshot.ClaimsAnswer{Items: claims}, err
}

// growth tries a claim's new size as a dry run, which is the one sure way to learn whether its class allows it.
func (o Observer) growth(ctx context.Context, q snapshot.Growth) (snapshot.GrowthAnswer, error) {
	patch := object.Object{}.With(q.Size, object.ClaimSizePath...)
	_, err := o.Client.Patch(ctx, kube.Claims.At(q.Claim.Namespace, q.Claim.Name), types.MergePatchType, patch, kube.WriteOptions{DryRun: true, Discard: true})
	if kube.Code(err) == 0 {
		return snapshot.GrowthAnswer{}, err
	}
	isRule := kube.DeniedByPolicy(err) || kube.ExceedsQuota(err) || kube.RefusedBy(err, kube.LimitRange)
	return snapshot.GrowthAnswer{Refusal: kube.Message(err), Denied: kube.DeniedByRBAC(err), IsImpossible: !isRule}, nil
}

// dataOwners begins at the claims and at all that mounts one, and follows their owner references upwards.
func (o Observer) dataOwners(ctx context.Context, namespace string) (snapshot.DataOwnersAnswer, error) {
	resources := []kube.Resource{kube.Claims, kube.Pods, kube.StatefulSets, kube.Deployments}
	holders := make([][]object.Object, len(resources))
	err := parallel.Each(len(resources), len(resources), func(i int) error {
		return o.Client.Pages(ctx, resources[i].In(namespace), kube.ListOptions{}, func(page []object.Object, _ bool) error {
			for _, item := range page {
				if item.Type() == object.Claim || len(item.Mounts()) > 0 {
					holders[i] = append(holders[i], item)
				}
			}
			return nil
		})
	})
	if kube.Code(err) == http.StatusForbidden {
		return snapshot.DataOwnersAnswer{Denied: kube.Message(err)}, nil
	}
	if err != nil {
		return snapshot.DataOwnersAnswer{}, err
	}
	walk := ownerWalk{client: o.Client, api: sync.OnceValues(func() (*kube.API, error) { return o.Client.Discover(ctx) }), owns: map[string]object.ID{}}
	for _, holder := range slices.Concat(holders...) {
		if err := walk.upFrom(ctx, holder, holder.ID()); err != nil {
			return snapshot.DataOwnersAnswer{}, err
		}
	}
	return snapshot.DataOwnersAnswer{Owns: walk.owns}, nil
}

type ownerWalk struct {
	client *kube.Client
	api    func() (*kube.API, error)
	owns   map[string]object.ID
}

// upFrom ends at an owner that cannot be read.
func (w ownerWalk) upFrom(ctx context.Context, o object.Object, holder object.ID) error {
	for _, reference := range o.Maps("metadata", "ownerReferences") {
		if _, isKnown := w.owns[reference.Str("uid")]; isKnown {
			continue
		}
		w.owns[reference.Str("uid")] = holder
		api, err := w.api()
		if err != nil {
			return err
		}
		resource, isServed := api.Nearest(reference.GVK())
		if !isServed {
			continue
		}
		owner, _ := w.client.Get(ctx, resource.At(o.Namespace(), reference.Str("name")))
		if err := w.upFrom(ctx, owner, holder); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
