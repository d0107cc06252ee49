package op

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// MigrateObjects stores a CRD's objects in its storage version.
type MigrateObjects struct {
	harmless
	Step *decide.Step
	// IsEarly is set for a first pass, while the last webhook that can convert them still runs. Without it,
	// the CRD then drops its retiring versions.
	IsEarly bool
}

func (o MigrateObjects) String() string {
	if o.IsEarly {
		return describe("rewrite-objects", o.Step)
	}
	return describe("drop-versions", o.Step)
}

// Changes implements Operation.
func (o MigrateObjects) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o MigrateObjects) Rights(record.Installation) []Right {
	r := rightsOn(o.Step)
	status := o.Step.Ref()
	status.Plural += "/status"
	r.need(kube.DefinedBy(o.Step.Live, "").In(""), "list", "patch")
	r.need(status, "patch")
	r.need(o.Step.Ref(), "patch")
	return r
}

// Run implements Operation.
func (o MigrateObjects) Run(ctx context.Context, env *Env) error {
	t := env.task(o.Step)
	err := rewriteAll(ctx, env, &t.step)
	switch {
	case o.IsEarly && (kube.ConversionFailed(err) || env.Webhooks.IsDown(err)):
		return nil // the last pass comes after the steps that may repair the webhook
	case o.IsEarly:
		return about(o.Step, err)
	case err != nil:
		return about(o.Step, fmt.Errorf("migrating its objects: %w", err))
	}
	const isStale = true
	return about(o.Step, t.converge(ctx, env, isStale, Write{Step: o.Step}))
}

// storagePause covers the moment between discovery and the handlers taking up a new storage version.
const storagePause = 250 * time.Millisecond

// rewriteAll stores every object in the storage version, and only then trims storedVersions.
func rewriteAll(ctx context.Context, env *Env, s *decide.Step) error {
	live, err := env.Client.Get(ctx, s.Ref())
	if err != nil || len(crd.Retiring(live, s.Result.Merged)) == 0 {
		return err
	}
	storage := crd.Storage(live)
	version := crd.Readable(live, storage)
	if version == "" {
		return errors.New("no version is served")
	}
	resource := kube.DefinedBy(live, version)
	if err := awaitStorage(ctx, env, resource, storage); err != nil {
		return err
	}
	// A second pass that rewrites nothing proves that no write in the old version slipped in.
	for pass, rewritten := 1, 1; rewritten > 0 && pass <= 3; pass++ {
		if rewritten, err = rewritePass(ctx, env.Client, resource); err != nil {
			return err
		}
		if rewritten > 0 {
			env.Report(Event{Code: code.ObjectsMigrated, Object: object.NewID(live.Defines(), "", ""), Count: rewritten, Detail: storage})
		}
	}
	return trimStoredVersions(ctx, env.Client, s.Ref(), live)
}

func awaitStorage(ctx context.Context, env *Env, resource kube.Resource, storage string) error {
	err := env.Until(ctx, env.Timeout, func() (string, error) {
		if stores, err := env.Client.StoresAt(ctx, resource, storage); stores || err != nil {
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
func rewritePass(ctx context.Context, client *kube.Client, resource kube.Resource) (int, error) {
	var rewritten atomic.Int64
	err := client.Pages(ctx, resource.In(""), kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
		return parallel.Each(len(page), kube.InFlight, func(i int) error {
			after, err := client.Patch(ctx, resource.Of(page[i]), types.MergePatchType, object.Object{}, kube.WriteOptions{Lenient: true, Manager: object.MergedManager})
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
func trimStoredVersions(ctx context.Context, client *kube.Client, ref kube.Ref, migrated object.Object) error {
	live := migrated
	return kube.RetryOnConflict(ctx, 0, func(isRetry bool) (err error) {
		if isRetry {
			if live, err = client.Get(ctx, ref); err != nil {
				return err
			}
		}
		if live.UID() != migrated.UID() || crd.Storage(live) != crd.Storage(migrated) {
			return errors.New("someone has just changed its storage version; run again")
		}
		trim := object.Object{}.With([]any{crd.Storage(migrated)}, "status", "storedVersions").With(live.ResourceVersion(), "metadata", "resourceVersion")
		_, err = client.Patch(ctx, ref, types.MergePatchType, trim, kube.WriteOptions{Subresource: "status", Discard: true})
		return err
	})
}
