// Package run walks a plan's waves. It is the only code that changes an application's objects.
//
// The plan is never written to. What changes as the run goes on is the run's own state: the stored
// revision, and for each step its latest decision. A step has at most one operation in a wave, so
// that decision has one worker at a time, and all that a worker reads of other steps is the plan's.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/parallel"
)

// Options adjust a run.
type Options struct {
	// Timeout bounds each wait.
	Timeout time.Duration
	// ShowSecrets leaves the values of Secrets in the logs that explain a failure.
	ShowSecrets bool
	// Report is told what happens. It may be called from several goroutines at once.
	Report func(Event)
	// Replan makes the plan again, once the Lease is held, if the first may be out of date.
	// It returns an error if the new plan may not be applied.
	Replan func(context.Context) (*plan.Plan, error)
}

// Failure is an error after the revision was recorded.
type Failure struct {
	Err error
	// HooksRan is set if a hook was started since the last completed revision.
	HooksRan bool
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Superseded reports whether a run has stopped because another one may be writing.
func Superseded(err error) bool {
	return errors.Is(err, lease.ErrLost) || errors.Is(err, record.ErrMoved)
}

// Run applies a plan that nothing blocks.
func Run(ctx context.Context, client *kube.Client, p *plan.Plan, opts Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	held := &heldLease{lost: stop}
	exempted := &exemptions{}
	first := newRun(client, p, opts, held, exempted)
	defer first.endExemptions(ctx)
	defer first.releaseLeaseAtLast(ctx)

	err := first.walk(ctx)
	if !errors.Is(err, errOutdated) {
		return err
	}
	if p, err = opts.Replan(ctx); err != nil {
		return err
	}
	return newRun(client, p, opts, held, exempted).walk(ctx)
}

// run is one walk through a plan.
type run struct {
	Options
	client *kube.Client
	store  *record.Store
	plan   *plan.Plan

	// tasks holds the progress of each of the plan's steps.
	tasks    []task
	out      *reporter
	lease    *heldLease
	revision openRevision
	hooksRan atomic.Bool
	webhooks ownWebhooks
	exempted *exemptions
	spare    spareRevisions
	// These hold a function that asks the server once: by CRD, by kind, and twice by namespace.
	established, provided, claims, pods sync.Map
}

func newRun(client *kube.Client, p *plan.Plan, opts Options, held *heldLease, exempted *exemptions) *run {
	r := &run{Options: opts, client: client, plan: p, lease: held, exempted: exempted}
	r.store = record.NewStore(client, p.Installation).Labelled(p.Goal.Settings.Metadata)
	r.tasks = make([]task, len(p.Steps))
	for i := range p.Steps {
		r.tasks[i] = task{planned: &p.Steps[i], step: p.Steps[i], outcome: p.Steps[i].Decision}
	}
	r.out, r.spare.left = newReporter(r), p.Expendable
	r.hooksRan.Store(p.HooksRan())
	return r
}

func (r *run) walk(ctx context.Context) error {
	// Until an operation says otherwise, no request is declared.
	ctx = declare(ctx, nil)
	defer r.out.flush()
	for _, wave := range r.plan.Waves {
		r.out.reach(wave.Stage)
		if err := r.runWave(ctx, wave); err != nil {
			return r.fail(ctx, err)
		}
	}
	r.out.finish()
	return nil
}

// runWave does a wave's operations at once.
func (r *run) runWave(ctx context.Context, wave plan.Wave) error {
	if wave.Stage.HandsOver() && r.webhooks.holdUpHandOver() {
		r.webhooks.putOff(wave.Stage, wave.Operations...)
		return nil
	}
	early := &revival{run: r}
	defer early.end(ctx)
	if err := early.admitHooks(ctx, wave); err != nil {
		return err
	}
	return parallel.Each(len(wave.Operations), kube.InFlight, func(i int) error {
		op := wave.Operations[i]
		err := r.despiteOwnWebhooks(ctx, op)
		switch {
		case err == nil && op.Completes:
			r.out.done(op.Steps[0])
		case op.Action == plan.Write && r.plan.OwnWebhookDown(err):
			r.webhooks.putOff(wave.Stage, op)
			r.webhooks.refusal.Store(&err)
			return nil
		}
		return err
	})
}

// do carries out one operation, under the rights that it declares.
func (r *run) do(ctx context.Context, op plan.Operation) error {
	ctx = declare(ctx, op.Rights)
	switch op.Action {
	case plan.TakeLease:
		return r.takeLease(ctx)
	case plan.OpenRevision:
		return r.openRevision(ctx)
	case plan.CatchUp:
		return r.catchUp(ctx)
	case plan.AwaitSuccessors:
		return r.awaitSuccessors(ctx, r.tasksOf(op))
	case plan.AwaitReady:
		return r.awaitReady(ctx, r.tasksOf(op))
	case plan.AwaitFinalizers:
		return r.awaitFinalizers(ctx, r.tasksOf(op))
	case plan.AwaitPodsGone:
		return r.awaitPodsGone(ctx, r.tasksOf(op))
	case plan.CloseRevision:
		return r.closeRevision(ctx)
	case plan.EraseRecord:
		return r.eraseRecord(ctx)
	case plan.ReleaseLease:
		r.lease.release(ctx)
		return nil
	default:
		return r.doForObject(ctx, op.Action, &r.tasks[op.Steps[0]])
	}
}

func (r *run) doForObject(ctx context.Context, action plan.Action, t *task) (err error) {
	switch action {
	case plan.CreateHome:
		return r.createHome(ctx, t)
	case plan.RunHook:
		return r.runHook(ctx, t)
	case plan.DropHook:
		err = r.dropHook(ctx, t.planned)
	case plan.Write:
		err = r.write(ctx, t)
	case plan.Remove:
		err = r.remove(ctx, t)
	case plan.RewriteObjects:
		err = r.rewriteEarly(ctx, t)
	case plan.DropVersions:
		err = r.dropVersions(ctx, t)
	case plan.Unstick:
		err = r.unstick(ctx, t)
	case plan.FinishReplacement:
		err = r.finishReplacement(ctx, t)
	case plan.AwaitNamespace:
		r.awaitNamespace(ctx, t)
	default:
		err = fmt.Errorf("there is no action %q", action)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.step.ID, err)
	}
	return nil
}

func (r *run) tasksOf(op plan.Operation) []*task {
	tasks := make([]*task, len(op.Steps))
	for n, i := range op.Steps {
		tasks[n] = &r.tasks[i]
	}
	return tasks
}

// fail records that the revision has failed, if there is one and it is still ours to write.
func (r *run) fail(ctx context.Context, err error) error {
	if !r.revision.open {
		return err
	}
	err = cmp.Or(context.Cause(ctx), err)
	if !Superseded(err) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// If this fails too the revision stays pending, which means the same.
		_ = r.conclude(r.declareFor(ctx, plan.OpenRevision), record.Failed, r.causeToRecord(err))
	}
	return &Failure{Err: err, HooksRan: r.hooksRan.Load()}
}
