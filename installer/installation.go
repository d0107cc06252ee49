package installer

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/check"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// ConnectOptions say where an installation is, and who hears of its work.
// The callbacks may be nil, and may be called from several goroutines at once.
type ConnectOptions struct {
	// Namespace defaults to the bundle's.
	Namespace string
	// Progress is told what a run waits for, and what it does beside the objects.
	Progress func(message string)
	// Warn is given each warning of the API server once.
	Warn func(message string)
}

// Installation is a bundle in one namespace of one cluster. It need not be installed yet.
type Installation struct {
	target   plan.Target
	progress func(string)
}

// Connect addresses an installation. It sends no request.
func (b *Bundle) Connect(config *rest.Config, opts ConnectOptions) (*Installation, error) {
	if config == nil {
		return nil, errors.New("there is no REST config")
	}
	namespace := cmp.Or(opts.Namespace, b.Namespace())
	if err := bundle.CheckNamespace(namespace); err != nil {
		return nil, err
	}
	client, err := kube.New(config, orIgnore(opts.Warn))
	if err != nil {
		return nil, err
	}
	target := plan.Target{Bundle: b.inner, Client: client, Store: record.NewStore(client, namespace, b.Name())}
	return &Installation{target: target, progress: orIgnore(opts.Progress)}, nil
}

func orIgnore[T any](callback func(T)) func(T) {
	if callback == nil {
		return func(T) {}
	}
	return callback
}

// Plan works out an install or an upgrade, and runs the checks. It writes nothing.
// A plan that may not be applied is no error here; see Plan.Err.
func (in *Installation) Plan(ctx context.Context, opts Options) (*Plan, error) {
	return in.settledPlan(ctx, opts, in.target.Install)
}

// PlanRollback works out an upgrade to the version and settings of an earlier revision.
// Revision 0 is the last completed one before the latest.
func (in *Installation) PlanRollback(ctx context.Context, revision int, opts Options) (*Plan, error) {
	return in.settledPlan(ctx, opts, func(ctx context.Context, req plan.Request) (*plan.Plan, error) {
		return in.target.Rollback(ctx, req, revision)
	})
}

// PlanUninstall works out the removal of the application. If it is not installed, the plan has no changes.
func (in *Installation) PlanUninstall(ctx context.Context, opts Options) (*Plan, error) {
	return in.settledPlan(ctx, opts, func(ctx context.Context, req plan.Request) (*plan.Plan, error) {
		req.Purge = opts.Purge
		return in.target.Uninstall(ctx, req)
	})
}

// planner makes one kind of plan, without the checks.
type planner func(context.Context, plan.Request) (*plan.Plan, error)

// settledPlan plans again if what blocks a plan may be another run's half-finished work.
func (in *Installation) settledPlan(ctx context.Context, opts Options, draft planner) (*Plan, error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		p, err := in.checkedPlan(ctx, opts, draft)
		if err != nil || !p.inner.Blocked() || attempt == attempts || !in.disturbed(ctx, p.inner.History, opts) {
			return p, err
		}
	}
}

// disturbed reports whether another run has written since the history was read, and lets that run finish.
func (in *Installation) disturbed(ctx context.Context, h *record.History, opts Options) bool {
	ctx, cancel := context.WithTimeout(ctx, opts.timeout())
	defer cancel()
	store := in.target.Store
	_, _ = lease.New(in.target.Client, store.Namespace, store.LeaseName()).AwaitFree(ctx, func(holder string) {
		in.progress("Waiting for another run to finish: " + holder)
	})
	moved, err := store.Moved(ctx, h)
	return moved && err == nil
}

func (in *Installation) checkedPlan(ctx context.Context, opts Options, draft planner) (*Plan, error) {
	req, err := opts.request()
	if err != nil {
		return nil, err
	}
	inner, err := draft(ctx, req)
	if err != nil {
		return nil, err
	}
	if inner.Revision != nil && !inner.RequireUpgrade() {
		if err := check.Run(ctx, inner); err != nil {
			return nil, err
		}
	}
	return describe(inner, opts, draft), nil
}
