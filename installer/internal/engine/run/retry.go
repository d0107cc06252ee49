package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/op"
)

// This file is the one policy for trying an operation again. A conflict is the operation's own business, since it has
// to decide anew. Beyond that, two refusals may pass: that of the application's own webhook, and that of a quota.

const (
	// refusalsBeforeExemption gives a moment to a webhook that is only starting, or whose configuration has just been repaired.
	refusalsBeforeExemption = 3
	// quotaLag is how long a quota may take to notice that an object has gone, or that it has been raised.
	quotaLag = 5 * time.Second
)

func (r *runner) mayPass(err error) bool {
	_, isApplications := r.env.Webhooks.Failed(err)
	return isApplications || r.env.Webhooks.IsDown(err) || kube.ExceedsQuota(err)
}

// retry repeats an operation that was refused, for as long as that may pass. It stops waiting when the second context ends.
func (r *runner) retry(ctx, waiting context.Context, o op.Operation, refusal error) error {
	for r.mayPass(refusal) {
		var err error
		if kube.ExceedsQuota(refusal) {
			refusal, err = r.awaitRoom(ctx, waiting, o, refusal)
		} else {
			refusal, err = r.awaitWebhook(ctx, waiting, o, refusal)
		}
		if err != nil {
			return err
		}
	}
	return refusal
}

// awaitWebhook returns the operation's outcome once a webhook no longer fails it, or why the wait has ended.
func (r *runner) awaitWebhook(ctx, waiting context.Context, o op.Operation, refusal error) (outcome, err error) {
	refusals := 0
	err = r.env.Until(waiting, r.env.Timeout, func() (string, error) {
		if refusals > 0 {
			refusal = r.do(ctx, o)
		}
		refusals++
		hook, isAdmission := r.env.Webhooks.Failed(refusal)
		cure := slices.IndexFunc(r.job.Exemptions, func(e op.Exempt) bool { return e.Cures(o, refusal) })
		switch {
		case !r.mayPass(refusal) || kube.ExceedsQuota(refusal):
			return "", nil
		case cure < 0 && !r.env.Webhooks.IsDown(refusal):
			return "", fmt.Errorf("%w\n  its backend is gone: kubectl delete %s", refusal, hook.Configuration.ForKubectl())
		case cure >= 0 && refusals > refusalsBeforeExemption:
			if err := r.do(ctx, r.job.Exemptions[cure]); err != nil {
				return "", fmt.Errorf("%w\n  %s", refusal, r.webhookRemedy(refusal))
			}
		}
		awaited := "the application's own webhook"
		if isAdmission {
			awaited += " " + hook.Name()
		}
		if steps := o.Changes(); len(steps) == 1 {
			awaited += " to answer for " + steps[0].ID.String()
		}
		return awaited, r.env.Session.GiveWay()
	})
	return refusal, op.OrElse(err, "%s", r.webhookRemedy(refusal))
}

// webhookRemedy says how to get past a webhook of ours that stays down.
func (r *runner) webhookRemedy(refusal error) string {
	const remedy = "'status' shows whether its pods run"
	hook, isAdmission := r.env.Webhooks.Failed(refusal)
	if !isAdmission {
		return remedy
	}
	return fmt.Sprintf("%s; to go on without it, set its failurePolicy to Ignore: kubectl edit %s", remedy, hook.Configuration.ForKubectl())
}

// exemptRecord gets the renewals of the Lease past a webhook that has come into force, or gone down, during the run.
func (r *runner) exemptRecord(ctx context.Context, refusal error) {
	for _, e := range r.job.Exemptions {
		if e.CuresRecord(refusal) {
			_ = r.do(ctx, e) // if it fails, the Lease is lost, which is the error to report
		}
	}
}

// awaitRoom returns the operation's outcome once a quota has room for it. Old revisions make way for a Secret beside them.
func (r *runner) awaitRoom(ctx, waiting context.Context, o op.Operation, refusal error) (outcome, err error) {
	var patientUntil time.Time
	for attempt := 1; kube.ExceedsQuota(refusal); attempt++ {
		if time.Now().After(patientUntil) {
			madeRoom := r.competesWithRecord(o, refusal) && r.dropRevision(ctx)
			if attempt > 1 && !madeRoom {
				return nil, refusal
			}
			patientUntil = time.Now().Add(quotaLag)
		}
		if err := kube.Sleep(waiting, kube.Backoff(attempt/3)); err != nil {
			return nil, err
		}
		refusal = r.do(ctx, o)
	}
	return refusal, nil
}

// competesWithRecord reports whether it is a Secret in the record's namespace that a full quota has refused.
func (r *runner) competesWithRecord(o op.Operation, err error) bool {
	refusal, steps := kube.RefusalOf(err), o.Changes()
	_, isNote := o.(op.WriteNote)
	isBesideRecord := op.IsOfRecord(err) && !isNote || len(steps) == 1 && steps[0].ID.Namespace == r.env.Store.Namespace
	return refusal.Reason == kube.Quota && refusal.Resource == kube.Secrets.Plural && isBesideRecord
}

// spareRevisions are the old revisions that have yet to make room.
type spareRevisions struct {
	mu   sync.Mutex
	left []*record.Revision
}

// dropRevision deletes the next revision that the run can do without, and reports whether there was one.
func (r *runner) dropRevision(ctx context.Context) bool {
	r.spare.mu.Lock()
	defer r.spare.mu.Unlock()
	if len(r.spare.left) == 0 {
		return false
	}
	next := r.spare.left[0]
	r.spare.left = r.spare.left[1:]
	return r.do(ctx, op.DropRevision{Revision: next}) == nil
}
