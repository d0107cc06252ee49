package op

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// task is the progress of one step. A step has at most one operation in a wave, so a task has one worker at a time.
type task struct {
	planned *decide.Step
	// step is the latest decision, with the object as it was last seen.
	step decide.Step
	// outcome is the decision to report. It does not follow a new decision that only our own write has brought about.
	outcome decide.Decision
}

func (e *Env) task(planned *decide.Step) *task {
	return e.tasks.Value(planned, func() *task { return &task{planned: planned, step: *planned, outcome: planned.Decision} })
}

// latest is some steps as they were last decided.
func (e *Env) latest(planned ...*decide.Step) []*decide.Step {
	steps := make([]*decide.Step, len(planned))
	for i, s := range planned {
		steps[i] = &e.task(s).step
	}
	return steps
}

// Outcome is a step with what was done in place of what was planned.
func (e *Env) Outcome(planned *decide.Step) *decide.Step {
	done := *planned
	done.Decision = e.task(planned).outcome
	return &done
}

// action carries out a decision. Each of its writes is conditional on the object as it was seen.
type action interface {
	rightsFor(s *decide.Step, own record.Installation) []Right
	act(ctx context.Context, env *Env, s *decide.Step) error
}

// converge carries out a task's decision. When the object has changed, or is stale to begin with, it is decided again.
func (t *task) converge(ctx context.Context, env *Env, isStale bool, a action) error {
	return kube.RetryOnConflict(ctx, env.Timeout, func(isRetry bool) error {
		if isStale || isRetry {
			live, err := env.Client.Get(ctx, t.step.Ref())
			if err != nil {
				return err
			}
			if err := t.decideAgain(ctx, env, live); err != nil {
				return err
			}
		}
		err := a.act(declareAlso(ctx, a.rightsFor(&t.step, env.Store.Installation)), env, &t.step)
		isDeletedMeanwhile := kube.Code(err) == http.StatusNotFound && t.step.Live != nil
		if isDeletedMeanwhile {
			return changed{err}
		}
		return err
	})
}

// changed is an error that reading the object again may cure.
type changed struct{ error }

func (c changed) Unwrap() []error { return []error{c.error, kube.ErrChanged} }

// decideAgain decides with the function that made the plan.
func (t *task) decideAgain(ctx context.Context, env *Env, live object.Object) error {
	again, err := decideNow(ctx, env, t.step, live)
	if err != nil {
		return err
	}
	if err := again.Exceeds(t.planned); err != nil {
		return err
	}
	const isUnderWay = true
	if departure := env.Approval.Departure(&again, isUnderWay); departure != "" && again.Writes() {
		return fmt.Errorf("it %s; make a new plan", departure)
	}
	for _, f := range again.Findings {
		if !slices.Contains(t.step.Findings, f) {
			env.Report(Event{Code: code.LateWarning, Object: f.Object, Detail: f.Cause})
		}
	}
	t.step = again
	if !t.isOwnWork(env.Decider.Mark) {
		t.outcome = again.Decision
	}
	return nil
}

// isOwnWork reports whether an object is as it is because of this run, as after a write whose answer was lost.
func (t *task) isOwnWork(own object.Mark) bool {
	live := t.step.Live
	if !t.step.IsDropped() {
		return live.Mark() == own || t.step.Interrupted()
	}
	isHandedOver := t.planned.Heir != "" && live.Mark().Install == t.planned.Heir
	return live == nil || live.Terminating() || isHandedOver
}

func decideNow(ctx context.Context, env *Env, s decide.Step, live object.Object) (decide.Step, error) {
	observer := observe.Observer{Client: env.Client, Installation: env.Store.Installation}
	answers := env.Answers
	if s.TakesContentsAlong() {
		answers = nil
	}
	if s.Reason == decide.InUse {
		// The new pods have been waited for. All the objects of a namespace share one new list.
		pods, err := env.pods.Get(s.ID.Namespace, func() (snapshot.Answers, error) {
			return observer.Answer(ctx, []snapshot.Question{snapshot.RunningPods{Namespace: s.ID.Namespace}})
		})
		if err != nil {
			return s, err
		}
		answers = answers.Under(pods)
	}
	for {
		again, questions := env.Decider.DecideAgain(s, live, answers)
		if len(questions) == 0 {
			return again, nil
		}
		if !s.IsDropped() && slices.ContainsFunc(questions, isAboutItsOrigin) {
			return s, errors.New("it has just changed hands, or been restored from a copy; run again")
		}
		more, err := observer.Answer(ctx, questions)
		if err != nil {
			return s, err
		}
		answers = answers.Under(more)
	}
}

// isAboutItsOrigin matches the questions that only an object which the checks have not seen can raise.
func isAboutItsOrigin(q snapshot.Question) bool {
	switch q.(type) {
	case snapshot.OtherRecord, snapshot.EarlierRevisions:
		return true
	default:
		return false
	}
}
