package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file holds the checks on the installation's own objects.

func (c checker) tryLease(ctx context.Context) ([]finding.Finding, error) {
	if _, isTaken := plan.Find[op.TakeLease](c.Plan); !isTaken {
		return nil, nil
	}
	sample := lease.New(c.client, c.Installation.Namespace, c.Installation.LeaseName()).Labelled(c.Goal.Settings.Metadata).Sample()
	return c.ownRefusal(sample, "the lock of this run", c.tryCreation(ctx, kube.Leases, sample))
}

func (c checker) tryRecord(ctx context.Context) ([]finding.Finding, error) {
	if open, isPlanned := plan.Find[op.OpenRevision](c.Plan); !isPlanned || open.Storage != op.NotStored {
		return nil, nil
	}
	sample := record.NewStore(c.client, c.Installation).Labelled(c.Goal.Settings.Metadata).Sample(c.Revision)
	refusal := c.tryCreation(ctx, kube.Secrets, sample)
	findsRoom := len(c.Expendable) > 0 || c.Request.Purge
	if findsRoom && kube.ExceedsQuota(refusal) {
		return nil, nil
	}
	return c.ownRefusal(sample, "the record of this run", refusal)
}

func (c checker) ownRefusal(sample object.Object, what string, refusal error) ([]finding.Finding, error) {
	_, canBeExempted := c.Webhooks.Failed(refusal)
	switch {
	case refusal == nil || kube.Code(refusal) == http.StatusConflict || canBeExempted || c.Webhooks.IsDown(refusal):
		return nil, nil
	case kube.Code(refusal) == 0:
		return nil, refusal
	}
	f := causeOf(refusal)
	f.Object, f.Cause = sample.ID(), what+" is refused: "+f.Cause
	if f.Remedy == "" {
		f.Remedy = fmt.Sprintf("if it lacks a label or an annotation, pass %s or %s; else ask the cluster's administrators to exempt the objects whose names begin with %s",
			option.Labels, option.Annotation, c.Installation.LeaseName())
	}
	return []finding.Finding{f}, nil
}

// elsewhere warns of an upgrade that is about to install a second copy, as when -n was forgotten.
func (c checker) elsewhere(ctx context.Context) ([]finding.Finding, error) {
	meansToUpgrade := c.Request.Command == request.Install && c.Request.Upgrade && c.Scope == ""
	findsNothing := c.History.Latest() == nil && !c.Goal.Adopts
	if !meansToUpgrade || !findsNothing {
		return nil, nil
	}
	const most = 10
	others, _ := record.NewStore(c.client, c.Installation).Namesakes(ctx) // few may look into every namespace
	namespaces := make([]string, min(len(others), most))
	_ = parallel.Each(len(namespaces), most, func(i int) error {
		if h, err := record.NewStore(c.client, others[i]).Heads(ctx); err == nil && h.Active() != nil {
			namespaces[i] = others[i].Namespace
		}
		return nil
	})
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return namespace == "" })
	if len(namespaces) == 0 {
		return nil, nil
	}
	f := finding.Warning(code.InstalledElsewhere, object.ID{}, "%s is installed in namespace %s, and this run installs a second copy in %s",
		c.Installation.Name, strings.Join(namespaces, ", "), c.Installation.Namespace)
	f.Remedy = "to upgrade that one, pass " + option.Namespace.Is(namespaces[0])
	return []finding.Finding{f}, nil
}
