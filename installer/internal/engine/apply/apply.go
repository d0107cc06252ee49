// Package apply carries out a plan. It is the only code that changes an application's objects.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// Options adjust a run.
type Options struct {
	// Wait makes the run wait until the application is ready.
	Wait bool
	// Timeout bounds each wait.
	Timeout time.Duration
	// Done is called for each step when its work is complete, in the order of the steps.
	Done func(*plan.Step)
	// Progress says what the run waits for, or does beside the steps.
	Progress func(message string)
	// Replan makes the plan again, once the lease is held, if another run has been at work.
	Replan func(context.Context) (*plan.Plan, error)
}

// Failure is an error after the revision was recorded.
type Failure struct {
	Err error
	// HooksRan is set if a hook of the revision was started.
	HooksRan bool
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// run is one application of a plan.
type run struct {
	*plan.Plan
	Options
	out *reporter

	// mu guards the fields below, and the revision's summary.
	mu sync.Mutex
	// postponed steps have failed on our own webhook, and wait for the steps that may repair it.
	postponed []*plan.Step
	hooksRan  bool
	// switched is set once the Services have had their turn to follow a replacement.
	switched bool
	// established and claims hold, by CRD and by namespace, a function that asks the server once.
	established, claims sync.Map
	leftOnce            sync.Once
	left                []*plan.Step
}

// Run applies a plan that nothing blocks.
func Run(ctx context.Context, p *plan.Plan, opts Options) error {
	r := &run{Plan: p, Options: opts, out: newReporter(p.Steps, opts.Done), hooksRan: p.HooksRan()}
	defer r.out.flush()
	if !p.Changes() {
		return r.unchanged(ctx)
	}
	if p.Request.Purge && p.Namespace.Live.Terminating() {
		return r.finishPurge(ctx) // no lease can be taken there, and no other run can write
	}
	if err := r.createNamespace(ctx); err != nil {
		return err
	}
	if err := r.locked(ctx); err != nil || !p.Request.Purge {
		return err
	}
	r.awaitNamespaces(ctx)
	return nil
}

func (r *run) unchanged(ctx context.Context) error {
	for _, s := range r.Steps {
		r.out.done(s)
	}
	return r.awaitApplication(ctx)
}

// createNamespace comes before the lease and the record, which live in it.
func (r *run) createNamespace(ctx context.Context) error {
	s := r.Namespace
	if s.Verb != plan.Created {
		return nil
	}
	live, err := r.Client.Create(ctx, s.Ref(), s.Creation(r.Mark()), kube.WriteOptions{})
	if err != nil && kube.Code(err) != http.StatusConflict {
		return fmt.Errorf("creating %s: %w", s.ID, err)
	}
	if s.Live = live; r.Step(s.ID) != s {
		r.Progress("Created namespace " + s.ID.Name)
	}
	return nil
}

// locked does the run's work while it holds the lease.
func (r *run) locked(ctx context.Context) error {
	ctx, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	var hold *lease.Hold
	waited := false
	err := r.despiteOwnWebhooks(ctx, func() (err error) {
		waitCtx, cancel := context.WithTimeoutCause(ctx, r.Timeout, r.timedOut("the lease"))
		defer cancel()
		hold, err = lease.New(r.Client, r.Store.Namespace, r.Store.LeaseName()).Acquire(waitCtx, func(holder string) {
			waited = true
			r.Progress("Waiting for another run to finish: " + holder)
		}, lose)
		return err
	})
	if err != nil {
		return err
	}
	defer hold.Release(ctx)
	moved, err := r.Store.Moved(ctx, r.History)
	if err != nil {
		return err
	}
	if moved || waited {
		p, err := r.Replan(ctx)
		if err != nil {
			return err
		}
		r.Plan, r.hooksRan = p, p.HooksRan()
		r.out.reset(p.Steps)
		if p.Revision == nil || !p.Changes() {
			return r.unchanged(ctx)
		}
	}
	return r.recorded(ctx)
}

// recorded does the work between the two writes of the record.
func (r *run) recorded(ctx context.Context) error {
	if !r.Resumes() {
		r.Revision.Started = r.Client.Now().UTC().Truncate(time.Second)
		if err := r.despiteOwnWebhooks(ctx, func() error { return r.Store.Save(ctx, r.Revision) }); err != nil {
			return err
		}
		r.History.Revisions = append(r.History.Revisions, r.Revision)
		r.Recorded()
	}
	err := r.stages(ctx)
	if err == nil && r.Request.Purge {
		return r.finishPurge(ctx)
	}
	if err == nil {
		if err = r.conclude(ctx, record.Complete); err == nil {
			// What is left over does no harm, and the next revision trims it.
			_ = r.Store.Trim(ctx, r.History)
			return nil
		}
	}
	if !errors.Is(context.Cause(ctx), lease.ErrLost) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = r.conclude(ctx, record.Failed) // a revision left pending means the same
	}
	return &Failure{Err: cmp.Or(context.Cause(ctx), err), HooksRan: r.hooksRan}
}

func (r *run) conclude(ctx context.Context, status record.Status) error {
	r.Revision.Status, r.Revision.Finished = status, r.Client.Now().UTC().Truncate(time.Second)
	return r.Store.Save(ctx, r.Revision)
}

// note records that a Job has run.
func (r *run) note(ctx context.Context, s *plan.Step) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.Revision.Done, s.DoneKey()) {
		return nil
	}
	r.Revision.Done = append(r.Revision.Done, s.DoneKey())
	return r.Store.Save(ctx, r.Revision)
}

// forget takes back the note of a Job that has failed, so that it runs again even if it is deleted. The failed revision records that.
func (r *run) forget(s *plan.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Revision.Done = slices.DeleteFunc(r.Revision.Done, func(key string) bool { return key == s.DoneKey() })
}
