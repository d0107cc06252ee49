package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file schedules what a workload's pods need beyond the write of the workload.

// LeavesDependents reports whether a replacement of the object goes on after its successor is created.
func (s *Step) LeavesDependents() bool { return len(s.ID.Traits().Dependents) > 0 }

// beingReplaced reports whether this run replaces the object, or finishes an earlier one's replacement.
func (s *Step) beingReplaced() bool {
	return s.Manifest != nil && (s.Verb == Replaced || s.Journal != nil)
}

// RollsInOrder reports whether the object is a StatefulSet that is meant to replace its own pods.
func (s *Step) RollsInOrder() bool {
	onDelete := s.Result.Merged.Str("spec", "updateStrategy", "type") == "OnDelete"
	return s.ID.Traits().OrdersPods && s.Result.Merged.Selector() != nil && !onDelete
}

// holdBackServices keeps each Service from turning to the pods of a replaced workload before they are ready.
func (p *Plan) holdBackServices() {
	for _, workload := range p.Steps {
		if workload.Hook != "" || workload.Manifest.PodSpecPath() == nil || !workload.beingReplaced() {
			continue
		}
		for i := range p.Steps {
			if service := &p.Steps[i]; service.routesTo(&workload) {
				service.Stage = stage.SwitchServices
			}
		}
	}
}

// routesTo reports whether the step keeps a live Service that is to select a workload's new pods.
func (s *Step) routesTo(workload *Step) bool {
	stays := s.Live != nil && s.Manifest != nil
	if !stays || s.ID.Namespace != workload.ID.Namespace || !s.ID.Traits().RoutesToPods {
		return false
	}
	selector := s.Result.Merged.Selector()
	return selector != nil && selector.Matches(workload.Result.Intent.PodLabels())
}

func (w *scheduler) scheduleWorkload(i int) {
	s := &w.Steps[i]
	writtenInThisRevision := s.Writes() || s.Live.Mark() == w.Mark()
	hasUnreadyPods := s.Live.Int("status", "readyReplicas") < s.Live.Int("status", "replicas")
	if writtenInThisRevision && hasUnreadyPods && s.RollsInOrder() {
		w.addShared(stage.Unstick, Unstick, []int{i})
	}
	if s.beingReplaced() && s.LeavesDependents() {
		w.add(stage.FinishReplacements, FinishReplacement, i)
	}
}

func (w *scheduler) scheduleSuccessorWait() {
	var overlapping []int
	for i, s := range w.Steps {
		if s.beingReplaced() && !s.Foreign && s.ID.Traits().Overlaps {
			overlapping = append(overlapping, i)
		}
	}
	if len(overlapping) > 0 {
		w.addShared(stage.AwaitSuccessors, AwaitSuccessors, overlapping)
	}
}

// SwitchesServices reports whether a Service turns to the pods of a replaced workload.
func (p *Plan) SwitchesServices() bool {
	return slices.ContainsFunc(p.Waves, func(w Wave) bool { return w.Stage == stage.SwitchServices })
}

// addsClaims reports whether a StatefulSet gains a claim template, for which its pods are restarted.
func addsClaims(from, to object.Object) bool {
	had := from.ClaimTemplates()
	return slices.ContainsFunc(to.ClaimTemplates(), func(name string) bool { return !slices.Contains(had, name) })
}

// OrphansPods reports whether a replacement deletes the live object and leaves its pods running.
func (s *Step) OrphansPods() bool {
	if s.StopsPodsFirst() || !s.LeavesDependents() {
		return false
	}
	// Orphaning also spares the claims that would be deleted with their StatefulSet.
	mayOwnClaims := s.Live.DeletesClaims() && s.Live.Int("status", "observedGeneration") > 0
	return s.Live.Int("status", s.ID.Traits().PodCount) > 0 || mayOwnClaims
}

// StopsPodsFirst reports whether the workload's strategy says that old and new pods must never run at once.
func (s *Step) StopsPodsFirst() bool {
	return s.ID.Traits().Overlaps && s.Result.Intent.Str("spec", "strategy", "type") == "Recreate"
}
