package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/run"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// Result is what a run did.
type Result struct {
	// Plan is the one that was carried out: after another run's work it is made anew.
	// Its Objects are those whose work was completed.
	Plan
	// RolledBack is set if the run failed and Options.RollbackOnFailure set out to undo it.
	RolledBack *Result `json:"rolledBack,omitempty"`
}

// Apply carries out a plan of this Installation, which can be used once. ConnectOptions.Events hears of
// each object as its work completes, in the plan's order. The Result is valid after an error too.
//
// What has changed in the cluster since the plan was made is decided again. If that would lose
// more than the plan showed, the run stops. If the run fails, or ctx ends, planning and applying
// again finishes the job. With Options.RollbackOnFailure, the rollback runs after ctx has ended too.
func (in *Installation) Apply(ctx context.Context, p *Plan) (*Result, error) {
	if p == nil || p.inner == nil || p.madeBy != in {
		return &Result{}, errors.New("the plan was not made by this Installation")
	}
	if p.opts.OnlyShow {
		return &Result{}, errors.New("the plan was made only to be shown")
	}
	result, err := in.apply(ctx, p)
	failure, hasBegun := errors.AsType[*run.Failure](err)
	if !hasBegun {
		return result, err
	}
	if run.Superseded(err) {
		err = leaseLostError{err}
	}
	const goOn = "Once the cause is dealt with, the same command goes on from here"
	installed := result.inner.LastGoodState()
	switch {
	case errors.Is(err, op.ErrGaveWay):
		return result, err
	case !p.rollsBackOnFailure() || run.Superseded(err):
		return result, fmt.Errorf("%w\n%s", err, goOn)
	case installed == nil:
		return result, fmt.Errorf("%w\nThere is no earlier revision to roll back to. %s", err, goOn)
	case result.inner.Plan.Revision.Irreversible != "":
		return result, fmt.Errorf("%w\nNot rolled back, because version %s is irreversible. %s", err, result.inner.Plan.Revision.Irreversible, goOn)
	case failure.HooksRan:
		return result, fmt.Errorf("%w\nNot rolled back, because a hook has run and may have changed data. Run the same command to go on, or 'rollback' to go back", err)
	}
	in.tell(Event{Code: code.RollingBack, Detail: installed.Version})
	if undoErr := in.undo(context.WithoutCancel(ctx), result, installed.Number); undoErr != nil {
		return result, fmt.Errorf("%w\nRolling back failed too: %w", err, undoErr)
	}
	return result, fmt.Errorf("%w\nRolled back to version %s, with the values of revision %d", err, installed.Version, installed.Number)
}

// rollsBackOnFailure is false for an uninstall, whose undoing would install the application again.
func (p *Plan) rollsBackOnFailure() bool {
	command := p.inner.Request.Command
	return p.opts.RollbackOnFailure && (command == request.Install || command == request.Rollback)
}

func (in *Installation) undo(ctx context.Context, failed *Result, revision int) error {
	was := failed.inner.Request
	req := request.Request{
		Command: request.Rollback, Revision: revision, IsUndo: true, Upgrade: true, AllowDowngrade: true, Policy: merge.Keep, Wait: true,
		NoHooks: was.NoHooks, SkipChecks: was.SkipChecks, Restart: was.Restart, NoRestart: was.NoRestart, Reason: was.Reason,
	}
	p, err := in.settledPlan(ctx, req, Options{Timeout: failed.opts.Timeout, ShowSecrets: failed.opts.ShowSecrets})
	if err == nil {
		failed.RolledBack, err = in.apply(ctx, p)
	}
	return err
}

func (in *Installation) apply(ctx context.Context, p *Plan) (*Result, error) {
	result := &Result{Plan: *p}
	if err := p.Err(); err != nil || p.inner.Plan.Revision == nil {
		return result, err
	}
	if p.applied.Swap(true) {
		return result, errors.New("this plan has been applied; make a new one")
	}
	result.Objects = []Object{}
	ctx, warnings := kube.Noting(ctx)
	mask := messageMask(p.inner, p.opts.ShowSecrets)
	err := in.target.Run(ctx, p.inner, run.Options{
		Timeout: p.opts.timeout(), ShowSecrets: p.opts.ShowSecrets,
		Report: func(e op.Event) {
			e.Detail = mask.Hide(e.Detail)
			event := describeEvent(e, p.discretion)
			if event.Done != nil {
				event.Done.Component = componentOf(e.Step, p.inner)
				event.Done.Details = result.details[event.Done.ID]
				result.Objects = append(result.Objects, *event.Done)
			}
			in.tell(event)
		},
		Replan: func(ctx context.Context) (*run.Job, error) { return in.replan(ctx, p, result) },
	})
	for _, f := range engine.ServerWarnings(warnings) {
		if late := describeFinding(f); !slices.Contains(result.Findings, late) {
			result.Findings = append(slices.Clip(result.Findings), late)
		}
	}
	return result, fitToShow(err, mask)
}

// replan makes a plan anew, and puts it in the result. It may do no more harm than the one that was shown.
func (in *Installation) replan(ctx context.Context, shown *Plan, result *Result) (*run.Job, error) {
	again, err := in.target.Plan(ctx, shown.inner.Request)
	if err != nil {
		return nil, err
	}
	if excess := again.Plan.Exceeds(shown.inner.Plan); excess != nil {
		outdated := finding.Stop(code.PlanOutdated, object.ID{}, "%v", excess).WithRemedy("run the command again, to see what it would do now")
		again.Plan = again.Plan.WithFindings([]finding.Finding{outdated})
	}
	checked, err := in.withHostChecks(ctx, in.describe(again, shown.opts))
	if err != nil {
		return nil, err
	}
	result.Plan = *checked
	if err := result.Err(); err != nil {
		return nil, err
	}
	result.Objects = []Object{}
	return in.target.Job(again), nil
}
