package decide

import (
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file says what a decision means for a workload's pods.

// ChangesPods reports whether the step writes a pod template that is new or changed.
func (s *Step) ChangesPods() bool {
	if !s.Writes() || s.Manifest.PodSpecPath() == nil {
		return false
	}
	return s.Live == nil || s.Action == Replace || !object.Equal(s.Result.Live.PodTemplate(), s.Result.Merged.PodTemplate())
}

// LeavesDependents reports whether a replacement of the object goes on after its successor is created.
func (s *Step) LeavesDependents() bool { return len(s.ID.Traits().Dependents) > 0 }

// CanRestart reports whether a change of the workload's template makes it replace all its pods.
func (s *Step) CanRestart() bool {
	return s.LeavesDependents() && s.Result.Merged.Hold() == "" && !s.Result.Merged.IsPartitioned()
}

// RollsInOrder reports whether the object is a StatefulSet that is meant to replace its own pods.
func (s *Step) RollsInOrder() bool {
	onDelete := s.Result.Merged.Str("spec", "updateStrategy", "type") == "OnDelete"
	return s.ID.Traits().OrdersPods && s.Result.Merged.Selector() != nil && !onDelete
}

// StopsPodsFirst reports whether the workload's strategy says that old and new pods must never run at once.
func (s *Step) StopsPodsFirst() bool {
	return s.ID.Traits().Overlaps && s.Result.Intent.Str("spec", "strategy", "type") == "Recreate"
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

// restartStalePods does to a merged workload what 'kubectl rollout restart' does, unless someone just has.
func restartStalePods(s *Step) {
	restart := s.Merge.Restart
	if restart == nil || !s.CanRestart() || restart.Template != s.Live.TemplateDigest() {
		return
	}
	s.Result.Merged = s.Result.Merged.With(restart.At.Format(time.RFC3339Nano), "spec", "template", "metadata", "annotations", object.RestartedAnnotation)
}

// scaledAwayClaims lists the claims that a StatefulSet would delete because the step lowers its count.
func scaledAwayClaims(q *snapshot.Inquiry, s *Step, live object.Object) []finding.Loss {
	after := s.Result.Merged
	if !after.DeletesScaledClaims() {
		return nil
	}
	// A renamed claim template keeps its claims, so the new count is applied to the old templates.
	remaining := after.With(live.Get("spec", "volumeClaimTemplates"), "spec", "volumeClaimTemplates").ScaledClaims(countOf(after))
	doomed := slices.DeleteFunc(live.ScaledClaims(countOf(live)), func(name string) bool { return slices.Contains(remaining, name) })
	if len(doomed) == 0 {
		return nil
	}
	claims := q.Contents(s.ID, kube.Claims.In(s.ID.Namespace))
	valueSetsCount := s.Merge.ValuesAreGiven && countOf(s.Result.OldValues) != countOf(s.Result.New) && countOf(after) == countOf(s.Result.New)
	countIsDiscarded := slices.ContainsFunc(s.Losses, func(l finding.Loss) bool { return l.Path == "spec.replicas" && l.Asked })
	var losses []finding.Loss
	for _, name := range doomed {
		if claims.Denied != "" || slices.ContainsFunc(claims.Items, func(claim snapshot.Item) bool { return claim.ID.Name == name }) {
			losses = append(losses, finding.Loss{Kind: finding.ScaledAwayClaim, Asked: valueSetsCount || countIsDiscarded, Path: name})
		}
	}
	return losses
}

func countOf(workload object.Object) int64 {
	if workload.Get("spec", "replicas") == nil {
		return 1
	}
	return workload.Int("spec", "replicas")
}
