package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file keeps the application's own webhook, when it is down, from blocking its repair.

// ownWebhooks is the work that has left its turn because of such a webhook.
type ownWebhooks struct {
	// repairs holds, by step, a function that carries out an operation on a webhook configuration once.
	repairs sync.Map

	// refusal is the latest error for which a write was put off.
	refusal atomic.Pointer[error]

	mu        sync.Mutex
	postponed map[stage.Stage][]plan.Operation
}

func (w *ownWebhooks) putOff(at stage.Stage, operations ...plan.Operation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.postponed == nil {
		w.postponed = map[stage.Stage][]plan.Operation{}
	}
	w.postponed[at] = append(w.postponed[at], operations...)
}

// holdUpHandOver reports whether a workload, or a part of the hand-over itself, is put off.
func (w *ownWebhooks) holdUpHandOver() bool {
	for at := range w.postponed {
		if at == stage.Workloads || at.HandsOver() {
			return true
		}
	}
	return false
}

// despiteOwnWebhooks does an operation. A write that our own webhook fails is left for the caller to
// put off. Nothing can go on without any other operation, so that is repeated, after the repairs.
func (r *run) despiteOwnWebhooks(ctx context.Context, op plan.Operation) error {
	switch {
	case op.RepairsWebhook:
		return r.repair(ctx, op)
	case op.Action == plan.Write:
		return r.withRoom(ctx, op)
	}
	var refusal error
	refusals := 0
	err := r.until(ctx, r.Timeout, func() (string, error) {
		refusal = r.withRoom(ctx, op)
		hook, isApplications := r.plan.FailedWebhook(refusal)
		mayExempt := isApplications && op.Action.WritesOnlyRecord()
		switch refusals++; {
		case mayExempt && refusals > refusalsBeforeExemption:
			if err := r.exemptRecord(ctx, hook); err != nil {
				return "", fmt.Errorf("%w\n  %s", refusal, r.webhookRemedy(refusal))
			}
		case isApplications && !mayExempt && !r.plan.OwnWebhookDown(refusal):
			return "", fmt.Errorf("%w\n  its backend is gone: kubectl delete %s", refusal, hook.Configuration.ForKubectl())
		case !mayExempt && !r.plan.OwnWebhookDown(refusal):
			return "", refusal
		}
		name, _ := kube.FailedWebhook(refusal)
		return strings.TrimSpace("the application's own webhook " + name), r.repairAll(ctx)
	})
	if errors.Is(err, refusal) {
		return err
	}
	return orElse(err, "%s", r.webhookRemedy(refusal))
}

// webhookRemedy says how to get past a webhook of ours that stays down.
func (r *run) webhookRemedy(refusal error) string {
	const remedy = "'status' shows whether its pods run"
	hook, found := r.plan.FailedWebhook(refusal)
	if !found {
		return remedy
	}
	return fmt.Sprintf("%s; to go on without it, set its failurePolicy to Ignore: kubectl edit %s", remedy, hook.Configuration.ForKubectl())
}

func (r *run) repair(ctx context.Context, op plan.Operation) error {
	once, _ := r.webhooks.repairs.LoadOrStore(op.Steps[0], sync.OnceValue(func() error { return r.do(ctx, op) }))
	return once.(func() error)()
}

// repairAll writes and prunes our webhook configurations ahead of their turn. They pass no webhook themselves.
func (r *run) repairAll(ctx context.Context) error {
	for _, op := range r.plan.Operations() {
		if op.RepairsWebhook {
			if err := r.repair(ctx, op); err != nil {
				return err
			}
		}
	}
	return nil
}

// catchUp retries what was put off, in its order, until our webhooks answer.
func (r *run) catchUp(ctx context.Context) error {
	if len(r.webhooks.postponed) > 0 {
		if err := r.repairAll(ctx); err != nil {
			return err
		}
	}
	if err := r.reviveBackends(ctx); err != nil || len(r.webhooks.postponed) == 0 {
		return err
	}
	err := r.until(ctx, r.Timeout, func() (string, error) {
		waves := r.webhooks.postponed
		r.webhooks.postponed = nil
		for _, at := range slices.Sorted(maps.Keys(waves)) {
			if err := r.runWave(ctx, plan.Wave{Stage: at, Operations: waves[at]}); err != nil {
				return "", err
			}
		}
		if len(r.webhooks.postponed) == 0 {
			return "", nil
		}
		earliest := r.webhooks.postponed[slices.Min(slices.Collect(maps.Keys(r.webhooks.postponed)))]
		first := slices.MinFunc(earliest, func(a, b plan.Operation) int { return a.Steps[0] - b.Steps[0] })
		return "the application's own webhook to answer for " + r.plan.Steps[first.Steps[0]].ID.String(), nil
	})
	return orElse(err, "%s", r.webhookRemedy(*r.webhooks.refusal.Load()))
}
