// Package observe gathers what deciding needs, as plain data. It only reads, and tries dry runs.
package observe

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// Observer reads the cluster for one installation.
type Observer struct {
	Client       *kube.Client
	Installation record.Installation
	// Scope is "" for both halves.
	Scope record.Scope
}

// Store is the record of the scope.
func (o Observer) Store() *record.Store {
	if o.Scope == record.ClusterScope {
		return record.NewStore(o.Client, o.Installation.ClusterHalf())
	}
	return record.NewStore(o.Client, o.Installation)
}

// Begin starts a snapshot with what every plan needs: the server's API, and the record of each half that the scope may read.
func (o Observer) Begin(ctx context.Context) (snapshot.Snapshot, error) {
	s := snapshot.Snapshot{Installation: o.Store().Installation, Scope: o.Scope}
	err := parallel.All(
		func() (err error) { s.API, err = o.Client.Discover(ctx); return err },
		func() (err error) { s.History, err = o.Store().Load(ctx); return err },
		func() (err error) {
			if o.Scope == record.ClusterScope {
				s.Partner, err = o.namespaceHalf(ctx)
			}
			return err
		},
	)
	s.Now = o.Client.Now().UTC()
	if err != nil || o.Scope != "" || !s.History.IsSplit() {
		return s, err
	}
	s.Partner, err = o.clusterHalf(ctx)
	if kube.DeniedByRBAC(err) {
		return s, fmt.Errorf("%s is installed in halves, and %w; pass %s", o.Installation.Name, ErrClusterHalfDenied, option.Scope.Is(record.NamespaceScope))
	}
	return s, err
}

// ErrClusterHalfDenied is matched by the error of a whole run whose user has only the rights of the namespace half.
var ErrClusterHalfDenied = errors.New("you may not read the record of its cluster half")

func (o Observer) clusterHalf(ctx context.Context) (*snapshot.Partner, error) {
	history, err := record.NewStore(o.Client, o.Installation.ClusterHalf()).Load(ctx)
	return &snapshot.Partner{Installation: o.Installation.ClusterHalf(), History: history}, err
}

// UnannouncedHalf finds a cluster half that has ended before it could leave its note. It returns nil if there
// is none, or if the user may not look.
func (o Observer) UnannouncedHalf(ctx context.Context, s snapshot.Snapshot) (*snapshot.Partner, error) {
	if s.Scope != "" || s.Partner != nil {
		return nil, nil
	}
	partner, err := o.clusterHalf(ctx)
	if kube.Code(err) == http.StatusForbidden || err == nil && partner.History.Latest() == nil {
		return nil, nil
	}
	return partner, err
}

// namespaceHalf takes a record that is damaged for none, so that the namespace's users cannot hold up the cluster half.
func (o Observer) namespaceHalf(ctx context.Context) (*snapshot.Partner, error) {
	history, err := record.NewStore(o.Client, o.Installation).Load(ctx)
	if errors.Is(err, record.ErrDamaged) {
		history, err = &record.History{}, nil
	}
	return &snapshot.Partner{Installation: o.Installation, History: history}, err
}

// Objects reads objects. One that the user may not read, or that cannot be converted, is left
// for the plan to deal with.
func (o Observer) Objects(ctx context.Context, reads []snapshot.Read) (snapshot.Objects, error) {
	refs := make([]kube.Ref, len(reads))
	for i, read := range reads {
		refs[i] = read.Ref
	}
	seen := make(snapshot.Objects, len(reads))
	for i, outcome := range o.Client.GetAll(ctx, refs) {
		if outcome.Err == nil {
			seen[reads[i].ID] = snapshot.Observed{Live: outcome.Object}
			continue
		}
		forbidden := kube.Code(outcome.Err) == http.StatusForbidden
		if reads[i].Essential && !forbidden && !kube.ConversionFailed(outcome.Err) {
			return nil, fmt.Errorf("reading %s: %w", reads[i].ID, outcome.Err)
		}
		seen[reads[i].ID] = snapshot.Observed{Unread: &snapshot.Unread{Forbidden: forbidden, Message: outcome.Err.Error()}}
	}
	return seen, context.Cause(ctx)
}

// Lookup reads one object, or without a name all of a collection, for a chart.
func (o Observer) Lookup(ctx context.Context, ref kube.Ref) ([]object.Object, error) {
	if ref.Name == "" {
		return o.Client.List(ctx, ref, kube.ListOptions{})
	}
	found, err := o.Client.Get(ctx, ref)
	if found == nil {
		return nil, err
	}
	return []object.Object{found}, err
}

// Revision reads what a revision installs.
func (o Observer) Revision(ctx context.Context, of record.Installation, r *record.Revision) (*record.Revision, error) {
	return record.NewStore(o.Client, of).WithContent(ctx, r)
}

// HelmRelease reads what Helm has stored.
func (o Observer) HelmRelease(ctx context.Context, release adopt.Release, alsoRetired bool) (adopt.Stored, error) {
	return release.Read(ctx, o.Client, alsoRetired)
}
