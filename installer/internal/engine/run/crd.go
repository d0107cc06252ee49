package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file holds what CRDs need beyond their row in the table of kinds.

// awaitDefinition waits until a custom resource's CRD lets it be written. All its objects share one wait.
func (r *run) awaitDefinition(ctx context.Context, s *plan.Step) error {
	def := r.plan.DefinitionStep(s.ID.Type())
	if def == nil || !def.Writes() && s.Served {
		return nil
	}
	wait, _ := r.established.LoadOrStore(def.ID, sync.OnceValue(func() error {
		return r.until(ctx, r.Timeout, func() (string, error) {
			live, err := r.client.Get(ctx, def.Ref())
			if names := live.Condition("NamesAccepted"); names["status"] == "False" {
				return "", fmt.Errorf("%s is not accepted: %s", def.ID, names.Str("message"))
			}
			if err != nil || live.Holds("Established") {
				return "", err
			}
			return def.ID.String() + " to be established", nil
		})
	}))
	return orElse(wait.(func() error)(), "its conditions say why: kubectl describe %s", def.ID.ForKubectl())
}

// definitionLags reports whether a refusal may come from the old CRD, which the server uses for a moment after it changes.
func (r *run) definitionLags(s *plan.Step, err error) bool {
	def := r.plan.DefinitionStep(s.ID.Type())
	if def == nil || !def.Writes() || kube.DeniedByPolicy(err) {
		return false
	}
	status := kube.Code(err)
	return http.StatusBadRequest <= status && status < http.StatusInternalServerError && status != http.StatusForbidden
}

// handOver marks a CRD as another installation's. The revision 0 says that this one has not written it yet.
func (r *run) handOver(ctx context.Context, s *plan.Step) error {
	marked := object.Object{}.WithMark(object.Mark{Install: s.NewOwner})
	_, err := r.client.SetIfUnchanged(ctx, s.Resource, s.Live, marked.Get("metadata", "annotations"), "metadata", "annotations")
	return err
}

// rewriteEarly is content with a webhook that is down: dropVersions tries again, after the steps that may repair it.
func (r *run) rewriteEarly(ctx context.Context, t *task) error {
	if err := r.rewriteAll(ctx, &t.step); !kube.ConversionFailed(err) && !r.plan.OwnWebhookDown(err) {
		return err
	}
	return nil
}

// dropVersions drops a CRD's retiring versions, after a complete pass over its objects.
func (r *run) dropVersions(ctx context.Context, t *task) error {
	if err := r.rewriteAll(ctx, &t.step); err != nil {
		return fmt.Errorf("migrating its objects: %w", err)
	}
	return r.converge(ctx, plan.Write, t, true, r.send)
}

// storagePause covers the moment between discovery and the handlers taking up a new storage version.
const storagePause = 250 * time.Millisecond

// rewriteAll stores every object in the storage version, and only then trims storedVersions.
func (r *run) rewriteAll(ctx context.Context, s *plan.Step) error {
	live, err := r.client.Get(ctx, s.Ref())
	if err != nil || len(crd.Retiring(live, s.Result.Merged)) == 0 {
		return err
	}
	storage := crd.Storage(live)
	version := crd.Readable(live, storage)
	if version == "" {
		return errors.New("no version is served")
	}
	resource := kube.DefinedBy(live, version)
	if err := r.awaitStorage(ctx, resource, storage); err != nil {
		return err
	}
	// A second pass that rewrites nothing proves that no write in the old version slipped in.
	for pass, rewritten := 1, 1; rewritten > 0 && pass <= 3; pass++ {
		if rewritten, err = r.rewritePass(ctx, resource); err != nil {
			return err
		}
		if rewritten > 0 {
			r.Report(Event{Code: code.ObjectsMigrated, Object: object.NewID(live.Defines(), "", ""), Count: rewritten, Detail: storage})
		}
	}
	return r.trimStoredVersions(ctx, s, live)
}

func (r *run) awaitStorage(ctx context.Context, resource kube.Resource, storage string) error {
	err := r.until(ctx, r.Timeout, func() (string, error) {
		if stores, err := r.client.StoresAt(ctx, resource, storage); stores || err != nil {
			return "", err
		}
		return "the server to store " + resource.Plural + " as " + storage, nil
	})
	if err != nil {
		return err
	}
	return kube.Sleep(ctx, storagePause)
}

// rewritePass sends each object an empty patch, which writes exactly those stored in another version.
func (r *run) rewritePass(ctx context.Context, resource kube.Resource) (int, error) {
	var rewritten atomic.Int64
	err := r.client.Pages(ctx, resource.In(""), kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
		return parallel.Each(len(page), kube.InFlight, func(i int) error {
			after, err := r.client.Patch(ctx, resource.Of(page[i]), types.MergePatchType, object.Object{}, kube.WriteOptions{Lenient: true, Manager: object.MergedManager})
			if err != nil && kube.Code(err) != http.StatusNotFound {
				return fmt.Errorf("%s: %w", page[i].ID(), err)
			}
			if after != nil && after.ResourceVersion() != page[i].ResourceVersion() {
				rewritten.Add(1)
			}
			return nil
		})
	})
	return int(rewritten.Load()), err
}

// trimStoredVersions declares the migration done, provided that the CRD's spec is still the one that it ran under.
func (r *run) trimStoredVersions(ctx context.Context, s *plan.Step, migrated object.Object) (err error) {
	for live, attempt := migrated, 1; ; attempt++ {
		trim := object.Object{}.With([]any{crd.Storage(migrated)}, "status", "storedVersions").With(live.ResourceVersion(), "metadata", "resourceVersion")
		_, err = r.client.Patch(ctx, s.Ref(), types.MergePatchType, trim, kube.WriteOptions{Subresource: "status", Discard: true})
		if kube.Code(err) != http.StatusConflict || attempt == maxRaces {
			return err
		}
		if live, err = r.client.Get(ctx, s.Ref()); err != nil {
			return err
		}
		if live.UID() != migrated.UID() || crd.Storage(live) != crd.Storage(migrated) {
			return errors.New("someone has just changed its storage version; run again")
		}
	}
}
