package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/code"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// task is the progress of one step.
type task struct {
	planned *plan.Step
	// step is the latest decision, with the object as it was last seen.
	step plan.Step
	// outcome is the decision to report. It does not follow a new decision that only our own write has brought about.
	outcome plan.Decision
}

// maxRaces is how often a request may find its object changed before the run gives up.
const maxRaces = 30

// errMovedOn makes converge decide again, like a conflict does.
var errMovedOn = errors.New("the object keeps changing")

// converge carries out a task's decision with act, whose every write is conditional on the object
// as it was seen. When the object has moved on, or is stale to begin with, it is decided again.
func (r *run) converge(ctx context.Context, action plan.Action, t *task, stale bool, act func(context.Context, *plan.Step) error) error {
	deadline := time.Now().Add(r.Timeout)
	for attempt := 1; ; attempt++ {
		actCtx := ctx
		if stale {
			if err := r.decideAgain(ctx, t); err != nil {
				return err
			}
			actCtx = declareAlso(ctx, r.plan.RightsFor(action, &t.step))
		}
		err := act(actCtx, &t.step)
		if stale = r.movedOn(&t.step, err); !stale {
			return err
		}
		// A busy controller may win many times in a row, so that is waited out.
		outlasting := kube.Code(err) == http.StatusConflict && time.Now().Before(deadline)
		if attempt >= maxRaces && !outlasting {
			return err
		}
		// The first retries come at once: the longer the wait, the likelier another write.
		if err := kube.Sleep(ctx, kube.Backoff(attempt/3)/4); err != nil {
			return err
		}
	}
}

// movedOn reports whether reading the object again may cure a failed request.
func (r *run) movedOn(s *plan.Step, err error) bool {
	deletedMeanwhile := kube.Code(err) == http.StatusNotFound && s.Live != nil
	changedMeanwhile := kube.Code(err) == http.StatusConflict || errors.Is(err, errMovedOn)
	return changedMeanwhile || deletedMeanwhile || r.definitionLags(s, err)
}

// decideAgain reads a task's object, and decides it with the function that made the plan.
func (r *run) decideAgain(ctx context.Context, t *task) error {
	live, err := r.client.Get(ctx, t.step.Ref())
	if err != nil {
		return err
	}
	again, err := r.decide(ctx, t.step, live)
	if err != nil {
		return err
	}
	if err := again.Exceeds(t.planned); err != nil {
		return err
	}
	if departure := r.plan.Departure(&again); departure != "" && again.Writes() {
		return fmt.Errorf("it %s; make a new plan", departure)
	}
	for _, f := range again.Findings {
		if !slices.Contains(t.step.Findings, f) {
			r.Report(Event{Code: code.LateWarning, Object: f.Object, Detail: f.Cause})
		}
	}
	t.step = again
	if !r.isOwnWork(t) {
		t.outcome = again.Decision
	}
	return nil
}

func (r *run) decide(ctx context.Context, s plan.Step, live object.Object) (plan.Step, error) {
	answers := r.plan.Answers
	if r.plan.Recounts(&s) {
		answers = plan.Answers{}
	}
	if s.InUse {
		var err error
		if answers, err = r.podsNow(ctx, s.ID.Namespace); err != nil {
			return s, err
		}
	}
	for {
		again, questions := r.plan.DecideAgain(s, live, answers)
		if len(questions) == 0 {
			return again, nil
		}
		if s.Manifest != nil && slices.ContainsFunc(questions, isAboutItsOrigin) {
			return s, errors.New("it has just changed hands, or been restored from a copy; run again")
		}
		var err error
		if answers, err = observe.Answer(ctx, r.client, r.plan.Installation, answers, questions); err != nil {
			return s, err
		}
	}
}

// podsNow answers which pods run in a namespace once the new ones have been waited for. All its objects share one list.
func (r *run) podsNow(ctx context.Context, namespace string) (plan.Answers, error) {
	list, _ := r.pods.LoadOrStore(namespace, sync.OnceValues(func() (plan.Answers, error) {
		return observe.Answer(ctx, r.client, r.plan.Installation, r.plan.Answers, []plan.Question{plan.RunningPods{Namespace: namespace}})
	}))
	return list.(func() (plan.Answers, error))()
}

// isAboutItsOrigin matches the questions that only an object which the checks have not seen can raise.
func isAboutItsOrigin(q plan.Question) bool {
	switch q.(type) {
	case plan.OtherRecord, plan.EarlierRevisions:
		return true
	default:
		return false
	}
}

// isOwnWork reports whether an object is as it is because of this run, as after a write whose answer was lost.
func (r *run) isOwnWork(t *task) bool {
	live := t.step.Live
	if t.step.Manifest != nil {
		return live.Mark() == r.plan.Mark() || t.step.Interrupted()
	}
	handedOver := t.planned.NewOwner != "" && live.Mark().Install == t.planned.NewOwner
	return live == nil || live.Terminating() || handedOver
}
