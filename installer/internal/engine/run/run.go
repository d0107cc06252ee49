// Package run walks a plan's waves. It holds the Lease, reports what happens, and has the one policy for trying again.
package run

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// Options adjust a run.
type Options struct {
	// Timeout bounds each wait.
	Timeout time.Duration
	// ShowSecrets leaves the values of Secrets in the logs that explain a failure.
	ShowSecrets bool
	// Report is told what happens. It may be called from several goroutines at once.
	Report func(op.Event)
	// Replan makes the plan again, once the Lease is held, if the first may be out of date.
	// It returns an error if the new plan may not be applied.
	Replan func(context.Context) (*Job, error)
}

// Job is a plan, and what its operations have to know besides.
type Job struct {
	*plan.Plan
	// Record is where the revision goes.
	Record   *record.Store
	Answers  snapshot.Answers
	Approval *approval.Approval
	// User runs it, for Reason.
	User, Reason string
	// Mask hides the application's Secrets, and MessageMask does so while it spares the names of its objects.
	Mask, MessageMask object.Mask
}

// Failure is an error after the revision was recorded.
type Failure struct {
	Err error
	// HooksRan is set if a hook of the bundle's own was started since the last completed revision.
	HooksRan bool
}

func (f *Failure) Error() string { return f.Err.Error() }

func (f *Failure) Unwrap() error { return f.Err }

// Superseded reports whether a run has stopped because another one may be writing.
func Superseded(err error) bool {
	return errors.Is(err, lease.ErrLost) || errors.Is(err, record.ErrMoved)
}

// Run applies a plan that nothing blocks.
func Run(ctx context.Context, client *kube.Client, job *Job, opts Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var current atomic.Pointer[runner]
	session := &op.Session{Listener: lease.Listener{
		Lost:    stop,
		Refused: func(ctx context.Context, err error) { current.Load().exemptRecord(ctx, err) },
	}}
	first := newRunner(client, job, opts, session)
	current.Store(first)
	defer first.leave(ctx)

	err := first.walk(ctx)
	if !errors.Is(err, op.ErrOutdated) {
		return err
	}
	if job, err = opts.Replan(ctx); err != nil {
		return err
	}
	current.Store(newRunner(client, job, opts, session))
	return current.Load().walk(ctx)
}

// runner is one walk through a plan.
type runner struct {
	job      *Job
	env      *op.Env
	progress *progress
	spare    spareRevisions
}

func newRunner(client *kube.Client, job *Job, opts Options, session *op.Session) *runner {
	env := &op.Env{
		Client: client, Store: job.Record, Decider: job.Decider, Answers: job.Answers, Approval: job.Approval, Webhooks: job.Webhooks,
		User: job.User, Reason: job.MessageMask.Hide(job.Reason), Timeout: opts.Timeout, Mask: job.Mask, ShowSecrets: opts.ShowSecrets,
		Report: opts.Report, Session: session,
	}
	env.HooksRan.Store(job.HooksRan)
	return &runner{job: job, env: env, progress: newProgress(job.Plan, env), spare: spareRevisions{left: job.Expendable}}
}

func (r *runner) walk(ctx context.Context) error {
	defer r.progress.flush()
	for i := 0; i < len(r.job.Waves); {
		wave, next := r.job.Waves[i], max(i+1, endOfLanes(r.job.Waves, i))
		var err error
		if wave.Lane == "" {
			r.progress.reach("", wave.Stage)
			err = r.runWave(ctx, i)
		} else {
			r.progress.reach("", stage.Definitions)
			if err = r.walkLanes(ctx, i, next); err == nil {
				r.progress.reach("", wave.PhaseEnd())
			}
		}
		if err != nil {
			return r.fail(ctx, err)
		}
		i = next
	}
	r.progress.reach("", math.MaxInt)
	return nil
}

// do carries out one operation, under the rights that it declares.
func (r *runner) do(ctx context.Context, o op.Operation) error {
	return o.Run(op.Declare(ctx, o.Rights(r.env.Store.Installation)), r.env)
}

// fail records that the revision has failed, if there is one and it is still ours to write.
func (r *runner) fail(ctx context.Context, err error) error {
	if !r.env.Revision.IsOpen() {
		return err
	}
	err = cmp.Or(context.Cause(ctx), err)
	if !Superseded(err) {
		ctx, cancel := op.Lingering(ctx)
		defer cancel()
		// If these fail too the revision stays pending, which means the same. A hook that was cut off may still be at work.
		hookHasEnded := errors.Is(err, op.ErrHookFailed) && !errors.Is(err, op.ErrTimeout)
		for _, wave := range r.job.Waves {
			for _, o := range wave.Operations {
				if _, notesCounts := o.(op.NoteCounts); notesCounts && hookHasEnded && !r.progress.hasPassed(wave) {
					_ = r.do(ctx, o)
				}
			}
		}
		_ = r.do(ctx, op.FailRevision{Cause: r.causeToRecord(err)})
	}
	return &Failure{Err: err, HooksRan: r.env.HooksRan.Load()}
}

func (r *runner) causeToRecord(err error) string {
	text := r.job.MessageMask.Hide(err.Error())
	if r.env.ShowSecrets {
		text, _, _ = strings.Cut(text, "\n") // the logs that follow were not masked
	}
	return text
}

// leave gives up the Lease and the exemptions, if the walk has ended before the operations that do.
func (r *runner) leave(ctx context.Context) {
	ctx, cancel := op.Lingering(ctx)
	defer cancel()
	if release, isPlanned := plan.Find[op.ReleaseLease](r.job.Plan); isPlanned {
		_ = r.do(ctx, release)
	}
	for _, sort := range []object.Exemption{object.ExemptNamespace(""), object.ExemptRecord()} {
		if err := r.do(ctx, op.EndExemptions{Sort: sort}); err != nil {
			r.env.Report(op.Event{Code: code.WebhookExemption, Detail: err.Error()})
		}
	}
}
