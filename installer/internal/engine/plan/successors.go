package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file plans what a workload's pods need beyond the write of the workload.

// isBeingReplaced reports whether this run replaces an object, or finishes an earlier one's replacement.
func isBeingReplaced(s *Step) bool {
	return s.Want == decide.Maintained && s.Reason != decide.NotOurs && (s.Action == decide.Replace || s.Journal != nil)
}

// planSuccessors keeps each Service from turning to the pods of a replaced workload before they are ready.
func planSuccessors(d *draft) {
	for _, workload := range d.StepsWhere(func(s *Step) bool { return isBeingReplaced(s) && s.Manifest.PodSpecPath() != nil }) {
		for _, service := range d.Steps {
			stays := service.Live != nil && !service.IsDropped() && service.ID.Traits().RoutesToPods
			// The old pods of a webhook that is down serve no one, and later writes wait for the new ones.
			servesNoOne := slices.ContainsFunc(d.Exemptions, func(e op.Exempt) bool { return e.IsExpected && e.Webhook.Service() == service.ID })
			if stays && service.Result.Merged.SendsTo(workload.Result.Intent) && !servesNoOne {
				service.Stage, service.Turn = stage.SwitchServices, 0
			}
		}
	}
}

func scheduleSuccessors(w *scheduler) {
	switchesServices := slices.ContainsFunc(w.Steps, func(s *Step) bool { return s.Stage == stage.SwitchServices && s.Writes() })
	var overlapping []*decide.Step
	for _, s := range w.StepsWhere(func(s *Step) bool { return s.Want == decide.Maintained && s.LeavesDependents() }) {
		isWrittenInThisRevision := s.Writes() || s.Live.Mark() == w.Decider.Mark
		hasUnreadyPods := s.Live.Int("status", "readyReplicas") < s.Live.Int("status", "replicas")
		if isWrittenInThisRevision && hasUnreadyPods && s.RollsInOrder() {
			w.add(slotAfter(s, stage.Unstick), op.Unstick{Step: &s.Step})
		}
		if !isBeingReplaced(s) {
			continue
		}
		w.add(slotAfter(s, stage.FinishReplacements), op.FinishReplacement{Step: &s.Step, FollowsSwitch: switchesServices})
		if s.ID.Traits().Overlaps && s.Stage < stage.AwaitSuccessors {
			overlapping = append(overlapping, &s.Step)
		}
	}
	if len(overlapping) > 0 {
		w.add(slot{stage: stage.AwaitSuccessors}, op.AwaitSuccessors{Steps: overlapping})
	}
}

// slotAfter is a stage or, if a step's turn is later than that, the moment after its turn.
func slotAfter(s *Step, usual stage.Stage) slot {
	if s.Stage < usual {
		return slot{stage: usual}
	}
	return slot{stage: s.Stage, turn: s.Turn, after: true}
}
