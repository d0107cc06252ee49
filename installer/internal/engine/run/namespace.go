package run

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
)

// This file holds what namespaces need beyond their row in the table of kinds.

// createHome creates the target namespace. If another run has just done so, that serves as well.
func (r *run) createHome(ctx context.Context, t *task) error {
	if err := r.create(ctx, &t.step); err != nil && kube.Code(err) != http.StatusConflict {
		return fmt.Errorf("creating %s: %w", t.step.ID, err)
	}
	if t.step.Implicit {
		r.Report(Event{Code: code.NamespaceCreated, Object: t.step.ID})
	}
	return nil
}

// namespaceWait bounds the courtesy of waiting for a purged namespace, which only the cluster can finish.
const namespaceWait = 30 * time.Second

func (r *run) awaitNamespace(ctx context.Context, t *task) {
	if t.step.Writes() && r.awaitGone(ctx, &t.step, min(r.Timeout, namespaceWait)) != nil {
		r.Report(Event{Code: code.NamespaceTerminating, Object: t.step.ID})
	}
}
