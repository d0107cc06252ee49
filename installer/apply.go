package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/run"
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
// What has changed in the cluster since the plan was made is decided again. If that would lose
// more than the plan showed, the run stops. If the run fails, or ctx ends, planning and applying
// again finishes the job.
func (in *Installation) Apply(ctx context.Context, p *Plan, done func(Object)) (*Result, error) {
	if p == nil || p.inner == nil || p.madeBy != in {
		return &Result{}, errors.New("the plan was not made by this Installation")
	}
	result, err := in.apply(ctx, p, orIgnore(done))
	failure, begun := errors.AsType[*run.Failure](err)
	const goOn = "Once the cause is dealt with, the same command goes on from here"
	switch installed := result.inner.LastGoodState(); {
	case !begun:
		return result, err
	case !p.opts.RollbackOnFailure || ctx.Err() != nil || run.Superseded(err):
		return result, fmt.Errorf("%w\n%s", err, goOn)
	case installed == nil:
		return result, fmt.Errorf("%w\nThere is no earlier revision to roll back to. %s", err, goOn)
	case failure.HooksRan:
		return result, fmt.Errorf("%w\nNot rolled back, because a hook has run and may have changed data. Run the same command to go on, or 'rollback' to go back", err)
	default:
		in.tell(Event{Code: code.RollingBack, Detail: installed.Version})
		if undoErr := in.undo(ctx, result, installed.Number, orIgnore(done)); undoErr != nil {
			return result, fmt.Errorf("%w\nRolling back failed too: %w", err, undoErr)
		}
		return result, fmt.Errorf("%w\nRolled back to version %s, with the values of revision %d", err, installed.Version, installed.Number)
	}
}

// undo runs no hooks, because the failed run has run none that they could undo.
func (in *Installation) undo(ctx context.Context, failed *Result, revision int, done func(Object)) error {
	req := plan.Request{
		Command: plan.Rollback, Revision: revision, Upgrade: true, AllowDowngrade: true,
		Policy: merge.Keep, NoHooks: true, Wait: true, SkipChecks: failed.inner.Request.SkipChecks, Restart: failed.inner.Request.Restart,
	}
	p, err := in.settledPlan(ctx, req, Options{Timeout: failed.opts.Timeout, ShowSecrets: failed.opts.ShowSecrets})
	if err == nil {
		failed.RolledBack, err = in.apply(ctx, p, done)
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
	ctx, warnings := kube.Noting(ctx)
	defer func() {
		for _, f := range engine.ServerWarnings(warnings) {
			if late := describeFinding(f); !slices.Contains(result.Findings, late) {
				result.Findings = append(slices.Clip(result.Findings), late)
			}
		}
	}()
	mask := messageMask(p.inner, p.opts.ShowSecrets)
	err := run.Run(ctx, in.target.Client, p.inner, run.Options{
		Timeout: p.opts.timeout(), ShowSecrets: p.opts.ShowSecrets,
		Report: func(e run.Event) {
			e.Detail = mask.Hide(e.Detail)
			event := describeEvent(e, p.opts.ShowSecrets)
			if event.Done != nil {
				result.Objects = append(result.Objects, *event.Done)
				done(*event.Done)
			}
			in.tell(event)
		},
		Replan: func(ctx context.Context) (*plan.Plan, error) { return in.replan(ctx, p, result) },
	})
	return result, fitToShow(err, mask)
}

// replan makes a plan anew, and puts it in the result. It may do no more harm than the one that was shown.
func (in *Installation) replan(ctx context.Context, shown *Plan, result *Result) (*plan.Plan, error) {
	again, err := in.target.Plan(ctx, shown.inner.Request)
	if err != nil {
		return nil, err
	}
	if excess := again.Exceeds(shown.inner); excess != nil {
		again = again.WithFindings([]plan.Finding{{Code: code.PlanOutdated, Cause: excess.Error(), Remedy: "run the command again, to see what it would do now"}})
	}
	result.Plan = *in.describe(again, shown.opts)
	if err := result.Err(); err != nil {
		return nil, err
	}
	result.Objects = []Object{}
	return again, nil
}
