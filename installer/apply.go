package installer

import (
	"context"
	"errors"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/engine/apply"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/merge"
)

// Result is what a run did.
type Result struct {
	// Plan is the one that was carried out: after another run's work it is made anew.
	// Its Objects are those whose work was completed.
	Plan
	// RolledBack is set if the run failed and Options.RollbackOnFailure set out to undo it.
	RolledBack *Result `json:"rolledBack,omitempty"`
}

// Apply carries out a plan of this Installation, which can be used once. It calls done, which may be nil,
// for each object as its work completes, in the plan's order. The Result is valid after an error too.
//
// If the run fails, or ctx ends, planning and applying again finishes the job.
func (in *Installation) Apply(ctx context.Context, p *Plan, done func(Object)) (*Result, error) {
	if p == nil || p.inner == nil || p.inner.Client != in.target.Client {
		return &Result{}, errors.New("the plan was not made by this Installation")
	}
	result, err := in.apply(ctx, p, orIgnore(done))
	failure, begun := errors.AsType[*apply.Failure](err)
	const goOn = "Once the cause is dealt with, the same command goes on from here"
	switch installed := result.inner.History.Installed(); {
	case !begun:
		return result, err
	case !p.opts.RollbackOnFailure || ctx.Err() != nil || errors.Is(err, lease.ErrLost):
		return result, fmt.Errorf("%w\n%s", err, goOn)
	case installed == nil || installed == result.inner.Revision:
		return result, fmt.Errorf("%w\nThere is no earlier revision to roll back to. %s", err, goOn)
	case failure.HooksRan:
		return result, fmt.Errorf("%w\nNot rolled back, because a hook has run and may have changed data. Run the same command to go on, or 'rollback' to go back", err)
	default:
		in.progress(fmt.Sprintf("The run failed; rolling back to version %s", installed.Version))
		if undoErr := in.undo(ctx, result, installed.Number, done); undoErr != nil {
			return result, fmt.Errorf("%w\nRolling back failed too: %w", err, undoErr)
		}
		return result, fmt.Errorf("%w\nRolled back to version %s, with the values of revision %d", err, installed.Version, installed.Number)
	}
}

// undo runs no hooks, because the failed run has run none that they could undo.
func (in *Installation) undo(ctx context.Context, failed *Result, revision int, done func(Object)) error {
	opts := Options{NoHooks: true, Wait: true, Timeout: failed.opts.Timeout, SkipChecks: failed.opts.SkipChecks, ShowSecrets: failed.opts.ShowSecrets}
	p, err := in.settledPlan(ctx, opts, func(ctx context.Context, req plan.Request) (*plan.Plan, error) {
		req.Policy = merge.Keep
		return in.target.Rollback(ctx, req, revision)
	})
	if err == nil {
		failed.RolledBack, err = in.apply(ctx, p, orIgnore(done))
	}
	return err
}

func (in *Installation) apply(ctx context.Context, p *Plan, done func(Object)) (*Result, error) {
	result := &Result{Plan: *p}
	if err := p.Err(); err != nil || p.inner.Revision == nil {
		return result, err
	}
	if p.applied.Swap(true) {
		return result, errors.New("this plan has been applied; make a new one")
	}
	result.Objects = []Object{}
	return result, apply.Run(ctx, p.inner, apply.Options{
		Wait: p.opts.Wait || p.opts.RollbackOnFailure, Timeout: p.opts.timeout(), Progress: in.progress,
		Done: func(s *plan.Step) {
			if !s.Quiet {
				o := describeStep(s, p.opts.ShowSecrets)
				result.Objects = append(result.Objects, o)
				done(o)
			}
		},
		Replan: func(ctx context.Context) (*plan.Plan, error) {
			again, err := in.checkedPlan(ctx, p.opts, p.draft)
			if err != nil {
				return nil, err
			}
			if result.Plan = *again; again.Err() == nil {
				result.Objects = []Object{}
			}
			return again.inner, again.Err()
		},
	})
}
