// Package observe gathers what deciding needs, as plain data. It only reads, and tries dry runs.
package observe

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Installation begins a snapshot with what every plan needs: the server's API, and the record of each half that the scope may read.
func Installation(ctx context.Context, client *kube.Client, in record.Installation, scope record.Scope) (plan.Snapshot, error) {
	snapshot := plan.Snapshot{Installation: in, Scope: scope}
	if scope == record.ClusterScope {
		snapshot.Installation = in.ClusterHalf()
	}
	err := parallel.All(
		func() (err error) { snapshot.API, err = client.Discover(ctx); return err },
		func() (err error) {
			snapshot.History, err = record.NewStore(client, snapshot.Installation).Load(ctx)
			return err
		},
		func() (err error) {
			if scope == record.ClusterScope {
				snapshot.Partner, err = namespaceHalf(ctx, client, in)
			}
			return err
		},
	)
	if err != nil || scope != "" || !snapshot.History.IsSplit() {
		return snapshot, err
	}
	snapshot.Partner = &plan.Partner{Installation: in.ClusterHalf()}
	if snapshot.Partner.History, err = record.NewStore(client, in.ClusterHalf()).Load(ctx); kube.DeniedByRBAC(err) {
		return snapshot, fmt.Errorf("%s is installed in halves, and %w; pass --scope namespace", in.Name, ErrClusterHalfDenied)
	}
	return snapshot, err
}

// ErrClusterHalfDenied is matched by the error of a whole run whose user has only the rights of the namespace half.
var ErrClusterHalfDenied = errors.New("you may not read the record of its cluster half")

// namespaceHalf takes a record that is damaged for none, so that the namespace's users cannot hold up the cluster half.
func namespaceHalf(ctx context.Context, client *kube.Client, in record.Installation) (*plan.Partner, error) {
	history, err := record.NewStore(client, in).Load(ctx)
	if errors.Is(err, record.ErrDamaged) {
		history, err = &record.History{}, nil
	}
	return &plan.Partner{Installation: in, History: history}, err
}

// Objects reads objects. One that the user may not read, or that cannot be converted, is left
// for the plan to deal with.
func Objects(ctx context.Context, client *kube.Client, reads []plan.Read) (map[object.ID]plan.Observed, error) {
	refs := make([]kube.Ref, len(reads))
	for i, read := range reads {
		refs[i] = read.Ref
	}
	seen := make(map[object.ID]plan.Observed, len(reads))
	for i, outcome := range client.GetAll(ctx, refs) {
		if outcome.Err == nil {
			seen[reads[i].ID] = plan.Observed{Live: outcome.Object}
			continue
		}
		forbidden := kube.Code(outcome.Err) == http.StatusForbidden
		if reads[i].Essential && !forbidden && !kube.ConversionFailed(outcome.Err) {
			return nil, fmt.Errorf("reading %s: %w", reads[i].ID, outcome.Err)
		}
		seen[reads[i].ID] = plan.Observed{Unread: &plan.Unread{Forbidden: forbidden, Message: outcome.Err.Error()}}
	}
	return seen, context.Cause(ctx)
}
