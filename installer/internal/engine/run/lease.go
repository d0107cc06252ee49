package run

import (
	"context"
	"errors"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// heldLease is the run's hold on the Lease. It outlasts a plan that is made anew.
type heldLease struct {
	// hold is nil while the Lease is not ours.
	hold *lease.Hold
	lost func(error)
}

func (h *heldLease) release(ctx context.Context) {
	if h.hold != nil {
		h.hold.Release(ctx)
		h.hold = nil
	}
}

// errOutdated ends the walk through a plan that has to be made anew.
var errOutdated = errors.New("the plan is out of date")

// takeLease also finds out whether the plan, which was made without the Lease, still stands.
func (r *run) takeLease(ctx context.Context) error {
	if r.lease.hold != nil {
		return nil // this plan was made under it
	}
	waitCtx, cancel := context.WithTimeoutCause(ctx, r.Timeout, timedOut(r.Timeout, "the lease"))
	defer cancel()
	waited := false
	hold, err := lease.New(r.client, r.store.Namespace, r.store.LeaseName()).Labelled(r.plan.Goal.Settings.Metadata).Acquire(waitCtx, func(holder string) {
		waited = true
		r.Report(Event{Code: code.WaitingForLease, Detail: holder})
	}, r.lease.lost)
	if err != nil {
		return err
	}
	r.lease.hold = hold

	// A purge has counted objects that no precondition covers, and has perhaps waited long for its answer.
	// A saved plan is compared once more while no other run can write.
	if waited || r.plan.Request.Purge || r.plan.Request.Approval != nil {
		return errOutdated
	}
	moved, err := r.store.Moved(ctx, r.plan.History)
	if err == nil && moved {
		return errOutdated
	}
	return err
}

// releaseLeaseAtLast gives up the Lease if the walk has ended before the operation that does.
func (r *run) releaseLeaseAtLast(ctx context.Context) {
	r.lease.release(r.declareFor(ctx, plan.ReleaseLease))
}
