package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about decisions that are made anew while a plan is being applied.
// What was shown, and perhaps confirmed, is the most that a run may do.

// DecideAgain decides a step anew, for an object that has moved on. live is nil if it is gone.
// Like Decide, it may return questions instead.
func (p *Plan) DecideAgain(s Step, live object.Object, answers Answers) (Step, []Question) {
	again, questions := p.decide(s.Subject, Observed{Live: live}, answers)
	again.Stage, again.turn = s.Stage, s.turn
	if again.InUse {
		again.leaveForPods() // the wait is over
	}
	return again, questions
}

// Recounts reports whether a step is always decided again, with new answers, before it is carried out.
// No precondition covers the objects that go along with a CRD or a namespace.
func (p *Plan) Recounts(s *Step) bool { return p.Request.Purge && s.ID.Traits().HoldsOthers }

// Exceeds says why a new decision may not be carried out in place of the planned one, or is nil.
func (s *Step) Exceeds(planned *Step) error {
	switch {
	case s.Foreign && s.Manifest != nil:
		return errors.New("someone else has just created it; pass --take-ownership to adopt it")
	case len(s.Result.Conflicts) > 0:
		return fmt.Errorf("%s has just been edited, which conflicts with this version; run again to see how", s.Result.Conflicts[0].Path)
	case s.Change.Replaces() && planned.Verb != Replaced:
		return fmt.Errorf("it has just changed, and would now have to be replaced for %s; run again to have that checked", s.Change.Field)
	}
	for _, f := range s.Findings {
		if !f.Warning && !slices.Contains(planned.Findings, f) {
			return fmt.Errorf("it has just changed: %s; run again to see what to do", f.Cause)
		}
	}
	if loss, found := firstNewLoss(s.Losses, planned.Losses); found {
		return fmt.Errorf("it has just changed, and going on would lose %s, which the plan did not show; run again to see it", loss)
	}
	return nil
}

// Exceeds says why a plan that was made anew may not be applied in place of the one that was shown, or is nil.
func (p *Plan) Exceeds(shown *Plan) error {
	if loss, found := firstNewLoss(p.Losses(), shown.Losses()); found {
		return fmt.Errorf("the cluster has changed since the plan was shown, and the run would now also lose %s", loss)
	}
	if p.Changes && p.Goal.Restores != shown.Goal.Restores {
		return fmt.Errorf("another run has made a revision since the plan was shown, so this one would now restore revision %d in place of %d",
			p.Goal.Restores, shown.Goal.Restores)
	}
	return nil
}
