package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// migrateEarly moves objects out of a retiring version before the workloads change, if the
// new version has no conversion webhook: the running one is then the last that can convert them.
// If that webhook is down, migrate tries again after the steps that may repair it.
func (r *run) migrateEarly(ctx context.Context) error {
	steps := r.where(func(s *plan.Step) bool {
		return len(s.Retiring) > 0 && crd.Converts(s.Live) && !crd.Converts(s.Result.Merged)
	})
	for _, s := range steps {
		if err := r.rewriteAll(ctx, s); err != nil && !kube.ConversionFailed(err) && !r.OwnWebhookDown(err) {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	return nil
}

// migrate drops the retiring versions of CRDs, after a complete pass over their objects.
func (r *run) migrate(ctx context.Context) error {
	for _, s := range r.where(func(s *plan.Step) bool { return len(s.Retiring) > 0 }) {
		verb := s.Verb
		err := r.despiteOwnWebhooks(ctx, func() error { return r.rewriteAll(ctx, s) })
		if err == nil {
			err = r.reread(ctx, s)
		}
		if err == nil {
			err = r.write(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("%s: migrating its objects: %w", s.ID, err)
		}
		s.Verb = verb
		r.out.done(s)
	}
	return nil
}

// storagePause covers the moment between discovery and the handlers taking up a new storage version.
const storagePause = 250 * time.Millisecond

// rewriteAll stores every object in the storage version, and only then trims storedVersions.
func (r *run) rewriteAll(ctx context.Context, s *plan.Step) error {
	live, err := r.Client.Get(ctx, s.Ref())
	if err != nil || len(crd.Retiring(live, s.Result.Merged)) == 0 {
		return err
	}
	storage := crd.Storage(live)
	version := crd.Readable(live, storage)
	if version == "" {
		return errors.New("no version is served")
	}
	resource := kube.DefinedBy(live, version)
	err = r.until(ctx, func() (string, error) {
		if stores, err := r.Client.StoresAt(ctx, resource, storage); stores || err != nil {
			return "", err
		}
		return "the server to store " + resource.Plural + " as " + storage, nil
	})
	if err = cmp.Or(err, kube.Sleep(ctx, storagePause)); err != nil {
		return err
	}
	// A second pass that rewrites nothing proves that no write in the old version slipped in.
	for pass, rewritten := 1, 1; rewritten > 0 && pass <= 3; pass++ {
		if rewritten, err = r.rewritePass(ctx, resource); err != nil {
			return err
		}
		if rewritten > 0 {
			r.Progress(fmt.Sprintf("Migrated %s to %s", english.Count(rewritten, resource.GVK.Kind+" object"), storage))
		}
	}
	trim := object.Object{}.With([]any{storage}, "status", "storedVersions").With(live.UID(), "metadata", "uid")
	_, err = r.Client.Patch(ctx, s.Ref(), types.MergePatchType, trim, kube.WriteOptions{Subresource: "status", Discard: true})
	return err
}

// rewritePass sends each object an empty patch, which writes exactly those stored in another version.
func (r *run) rewritePass(ctx context.Context, resource kube.Resource) (int, error) {
	var rewritten atomic.Int64
	err := r.Client.Pages(ctx, resource.In(""), kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
		return parallel.Each(len(page), kube.InFlight, func(i int) error {
			after, err := r.Client.Patch(ctx, resource.Of(page[i]), types.MergePatchType, object.Object{}, kube.WriteOptions{Lenient: true, Manager: object.MergedManager})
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
