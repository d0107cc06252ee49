package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file decides one hook. A Job or a Pod is run anew each time. Any other kind serves those,
// and is merged like an ordinary object, so that edits and data survive.

// Runs reports whether the step is a hook that has to run to its end.
func (s *Step) Runs() bool { return s.Hook != "" && s.ID.Traits().RunsAsHook }

func (d *decider) decideHook(s *Step) {
	switch {
	case !s.Runs():
		d.decideServingHook(s)
	case s.Hook != object.Test && slices.Contains(d.Revision.Done, s.DoneKey()):
		s.Verb = UpToDate
	case s.Live != nil && (s.Hook == object.Test || !d.HookStarted(s) || s.Live.HasFailed()):
		s.Verb = Replaced
	}
}

func (d *decider) decideServingHook(s *Step) {
	if s.Live == nil {
		return
	}
	// It may be left from another event, in another form, or from Helm.
	hasBase := s.Recorded != nil && slices.Equal(s.Recorded.Manifest.HelmHooks(), s.Live.HelmHooks())
	switch {
	case s.Live.Terminating():
		s.Verb = Replaced
	case hasBase || d.needsAdoption(s):
		d.decideUpdate(s)
	case s.ID.Traits().HoldsData:
		s.Verb = UpToDate
	default:
		s.Verb = Replaced
	}
}

// isLeftByHelm reports whether a live object is the same chart's hook. Helm does not mark those as a release's.
func (s *Step) isLeftByHelm() bool {
	return s.Manifest.IsChartHook() && s.Live.IsHelmHook() && s.Live.Mark().Install == ""
}

// HookStarted reports whether a hook's live object is the one of this revision and event.
func (p *Plan) HookStarted(s *Step) bool {
	sameEvent := s.Live.Annotation(object.EventAnnotation) == string(s.Hook)
	return s.Live.Mark() == p.Mark() && sameEvent && !s.Live.Terminating()
}

// HooksRan reports whether a run since the last completed revision has started a hook.
func (p *Plan) HooksRan() bool {
	finished := slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return r.Status != record.Complete && r.RanHooks() })
	started := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Runs() && s.Live.Mark() == p.Mark() })
	return finished || started
}

// runsEarlier reports whether a hook also runs at an earlier event of this revision.
func (p *Plan) runsEarlier(s *Step) bool {
	return slices.ContainsFunc(p.Steps, func(other Step) bool {
		return other.ID == s.ID && other.Hook != "" && other.Stage < s.Stage
	})
}

// goesAfterSuccess reports whether a hook is deleted once all those of its event have succeeded.
// Nothing tracks one that comes after an uninstall.
func (s *Step) goesAfterSuccess() bool {
	return s.Manifest.DeletedAfter(object.HookSucceeded) || s.Hook == object.PostDelete && !s.ID.Traits().HoldsData
}

// GoAfterFailureOf lists the steps whose delete policies apply when a hook has failed.
func (p *Plan) GoAfterFailureOf(failed *Step) []*Step {
	var doomed []*Step
	for i := range p.Steps {
		s := &p.Steps[i]
		if s.Hook != failed.Hook || s.Stage != failed.Stage {
			continue
		}
		goesForSuccess := s.Turn() < failed.Turn() && s.Manifest.DeletedAfter(object.HookSucceeded)
		goesForFailure := s.ID == failed.ID && s.Manifest.DeletedAfter(object.HookFailed)
		if goesForSuccess || goesForFailure {
			doomed = append(doomed, s)
		}
	}
	return doomed
}

// Turn orders the steps of one stage. Most have the turn 0.
func (s *Step) Turn() int {
	if s.Hook == "" {
		return s.turn
	}
	return s.Manifest.HookTurn()
}

// Precedes reports whether a step's turn comes before another's.
func (s *Step) Precedes(other *Step) bool {
	return s.Stage < other.Stage || s.Stage == other.Stage && s.Turn() < other.Turn()
}
