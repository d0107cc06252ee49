package check

import (
	"context"
	"fmt"
	"net/http"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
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
