package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// ConnectOptions say where an installation is, and who hears of its work.
type ConnectOptions struct {
	// Name and Namespace default to the bundle's. Installations of different names can share a namespace.
	// Without a Name, a first install stops if the namespace has the application under another.
	Name, Namespace string
	// Scope, if set, keeps every run to one half of the installation.
	Scope Scope
	// Events, if set, is told all that happens. It may be called from several goroutines at once.
	Events func(Event)
	// Checks are the host's own. They are run on every plan, after the built-in ones.
	Checks []Check
}

// Scope is a half of an installation, for those who have the rights to that half alone.
type Scope string

// The scopes. With none, a run covers both.
const (
	// ClusterScope is all that lies outside the installation's namespace. It runs first.
	ClusterScope = Scope(record.ClusterScope)
	// NamespaceScope is all that lies inside, and needs no right elsewhere.
	NamespaceScope = Scope(record.NamespaceScope)
)

// Installation is a bundle in one namespace of one cluster. It need not be installed yet.
type Installation struct {
	target         engine.Target
	tell           func(Event)
	checks         []Check
	hasDefaultName bool
}

// Connect addresses an installation. It sends no request.
func (b *Bundle) Connect(config *rest.Config, opts ConnectOptions) (*Installation, error) {
	if config == nil {
		return nil, errors.New("there is no REST config")
	}
	name, namespace := cmp.Or(opts.Name, b.Name()), cmp.Or(opts.Namespace, b.Namespace())
	if err := cmp.Or(bundle.CheckInstallationName(name), bundle.CheckNamespace(namespace)); err != nil {
		return nil, err
	}
	if opts.Scope != "" && opts.Scope != ClusterScope && opts.Scope != NamespaceScope {
		return nil, fmt.Errorf("%s takes cluster or namespace, not %q", option.Scope, string(opts.Scope))
	}
	if err := validateChecks(opts.Checks); err != nil {
		return nil, err
	}
	tell := opts.Events
	if tell == nil {
		tell = func(Event) {}
	}
	client, err := kube.New(config, func(warning string) { tell(Event{Code: code.ServerWarning, Detail: warning}) })
	if err != nil {
		return nil, err
	}
	observer := observe.Observer{Client: client, Installation: record.Installation{Namespace: namespace, Name: name}, Scope: record.Scope(opts.Scope)}
	return &Installation{target: engine.Target{Bundle: b.inner, Observer: observer}, tell: tell, checks: slices.Clone(opts.Checks), hasDefaultName: opts.Name == ""}, nil
}

// Server is the address of the API server.
func (in *Installation) Server() string { return in.target.Client.Server() }

// Plan works out an install or an upgrade, and runs the checks. It writes nothing.
// A plan that may not be applied is no error here; see Plan.Err.
func (in *Installation) Plan(ctx context.Context, opts Options) (*Plan, error) {
	req, err := in.request(request.Install, opts)
	if err != nil {
		return nil, err
	}
	return in.settledPlan(ctx, req, opts)
}

// PlanRollback works out an upgrade to the objects and settings that an earlier revision has stored. See Plan.Risks.
// Revision 0 is the last completed one before the latest.
func (in *Installation) PlanRollback(ctx context.Context, revision int, opts Options) (*Plan, error) {
	req, err := in.request(request.Rollback, opts)
	if err != nil {
		return nil, err
	}
	req.Revision, req.Upgrade, req.AllowDowngrade = revision, true, true
	return in.settledPlan(ctx, req, opts)
}

// PlanUninstall works out the removal of the application. If it is not installed, the plan has no changes.
func (in *Installation) PlanUninstall(ctx context.Context, opts Options) (*Plan, error) {
	req, err := in.request(request.Uninstall, opts)
	if err != nil {
		return nil, err
	}
	req.Purge = opts.Purge
	return in.settledPlan(ctx, req, opts)
}

// PlanTest works out a run of the installed version's test hooks. Apply fails if one of them does. No revision is made.
func (in *Installation) PlanTest(ctx context.Context, opts Options) (*Plan, error) {
	req, err := in.request(request.Test, opts)
	if err != nil {
		return nil, err
	}
	return in.settledPlan(ctx, req, opts)
}

// PlanEject works out how the installation is handed to Helm. Its warnings say what Helm will not keep.
func (in *Installation) PlanEject(ctx context.Context, opts Options) (*Plan, error) {
	if in.target.Scope != "" {
		return nil, fmt.Errorf("a Helm release has no halves; leave out %s", option.Scope)
	}
	req, err := in.request(request.Eject, opts)
	if err != nil {
		return nil, err
	}
	req.Policy = merge.Keep
	p, err := in.settledPlan(ctx, req, opts)
	if err != nil || p.inner.Plan.Revision != nil {
		return p, err
	}
	if latest := p.inner.History.Latest(); latest == nil || !latest.Ejected {
		return nil, notInstalled(p.inner.Target())
	}
	p.Action = Eject
	return p, nil
}

// settledPlan plans again if what blocks a plan may be another run's half-finished work.
func (in *Installation) settledPlan(ctx context.Context, req request.Request, opts Options) (*Plan, error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		p, err := in.target.Plan(ctx, req)
		if err != nil {
			return nil, err
		}
		if !p.Plan.Blocked() || attempt == attempts || !in.disturbed(ctx, p.History, opts) {
			return in.withHostChecks(ctx, in.describe(p, opts))
		}
	}
}

// disturbed reports whether another run has written since the history was read, and lets that run finish.
func (in *Installation) disturbed(ctx context.Context, h *record.History, opts Options) bool {
	ctx, cancel := context.WithTimeout(ctx, opts.timeout())
	defer cancel()
	_, _ = lease.New(in.target.Client, in.target.Installation.Namespace, in.target.Installation.LeaseName()).AwaitFree(ctx, func(holder string) {
		in.tell(Event{Code: code.WaitingForLease, Detail: holder})
	})
	moved, err := in.target.Store().Moved(ctx, h)
	return moved && err == nil
}
