package decide

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// removal decides on an object that a record lists and the bundle does not.
type removal struct {
	*Decider
	q *snapshot.Inquiry
}

func (r removal) decide(s *Step) {
	retainsNothing := s.Removal.Retention == RetainNothing
	isSightDenied := s.Unread != nil && s.Unread.Forbidden
	groupIsDown := s.Kind != Served && r.Inventory.API.Down[s.ID.Group]
	isGone := s.Live == nil && s.Journal == nil
	isGoing := s.Live.Terminating() && !retainsNothing
	switch {
	case isSightDenied && !s.ID.Traits().HoldsData:
		s.Action = Delete // for the permissions check to report
	case s.Unread != nil || groupIsDown:
		s.Keep(Unknown)
	case isGone || isGoing:
		s.Keep(Gone)
	case s.Live == nil:
		s.Action = Delete // by a replacement that was cut off
	case !s.IsOurs():
		s.Keep(NotOurs)
	case r.stays(s):
		s.Reason = Retained
		if by := s.Removal.RequiredBy; by != (object.ID{}) {
			s.Findings = append(s.Findings, finding.Notice(code.InUse, s.ID, "stays, because the pods of %s need it", by))
		}
	default:
		s.Action = Delete
		if !retainsNothing && r.ownsClaims(s) {
			s.Reason = OwnsClaims
		}
		r.countLosses(s)
		r.spareIfInUse(s)
	}
}

// countLosses notes what goes with a live object that is deleted. A CRD or a namespace may yet be spared.
func (r removal) countLosses(s *Step) {
	isPurgedResource := s.ID.Traits().Custom && s.Removal.Retention == RetainNothing
	switch {
	case s.TakesContentsAlong() && s.ID.IsCRD():
		r.countDefinition(s)
	case s.TakesContentsAlong():
		r.countNamespace(s)
	case s.ID.Traits().HoldsData && !s.ID.Traits().Custom || isPurgedResource || holdsData(s):
		s.Losses = []finding.Loss{{Kind: finding.LostObject, Asked: true}}
	default:
		countDeletedEdits(s)
	}
}

// countDeletedEdits counts the edits whose editor is known. The others may be the server's work.
func countDeletedEdits(s *Step) {
	var paths []string
	for _, edit := range merge.Edits(s.Entry.Base(), s.Live, s.Entry.Editors) {
		if edit.Editor != "" {
			s.Losses = append(s.Losses, finding.Loss{Kind: finding.DeletedEdit, Asked: true, Path: edit.Path, Value: edit.Live})
			paths = append(paths, edit.Path)
		}
	}
	if len(paths) == 0 {
		return
	}
	why := ""
	if s.Removal.Retention == RetainNeeded {
		why = "is no longer in the bundle, and "
	}
	s.warn(code.EditsDeleted, "%sis deleted with your edits of %s", why, strings.Join(paths, ", "))
}

// ownsClaims reports whether claims would be deleted along with a StatefulSet, or may be.
func (r removal) ownsClaims(s *Step) bool {
	if !s.Live.DeletesClaims() || len(s.Live.ClaimTemplates()) == 0 {
		return false
	}
	claims := r.q.Contents(s.ID, kube.Claims.In(s.ID.Namespace))
	return claims.Denied != "" || slices.ContainsFunc(claims.Items, func(claim snapshot.Item) bool { return slices.Contains(claim.Owners, s.Live.UID()) })
}

// spareIfInUse leaves outgoing configuration in place while pods use it, or they could not start again.
func (r removal) spareIfInUse(s *Step) {
	if !s.ID.Traits().HoldsKeys || s.Removal.Retention != RetainNeeded || s.Removal.Choice == AskedToDelete {
		return
	}
	switch {
	case s.Removal.Users != AssumeUsed && !r.isUsed(s):
	case s.Removal.Users == DeleteAfterRollout:
		s.Reason = InUse
	default:
		s.Keep(InUse)
		s.tell(code.InUse, "stays while pods use it; the next run that changes something deletes it")
	}
}

func (r removal) isUsed(s *Step) bool {
	return slices.ContainsFunc(r.podsNear(s), func(pod snapshot.PodUse) bool {
		// No rollout would ever end the use of configuration that the bundle goes on naming as optional.
		doesWithout := slices.ContainsFunc(pod.Makers, func(maker object.ID) bool { return r.Inventory.wanted[maker].ReadsOptionally(s.ID) })
		return slices.Contains(pod.Needs, s.ID) && !slices.ContainsFunc(pod.Makers, r.Inventory.isOutgoing) && !doesWithout
	})
}

// podsNear lists the running pods of an object's namespace. Without the right to, it goes by our own workloads that have some.
func (r removal) podsNear(s *Step) []snapshot.PodUse {
	answer := r.q.RunningPods(s.ID.Namespace)
	if !answer.Denied || s.Removal.Users == DeleteAfterRollout {
		return answer.Pods
	}
	var pods []snapshot.PodUse
	for id, seen := range r.Inventory.Seen {
		if id.Namespace == s.ID.Namespace && seen.Live.Int("status", id.Traits().PodCount) > 0 {
			pods = append(pods, snapshot.PodUse{Makers: []object.ID{id}, Needs: seen.Live.PodNeeds()})
		}
	}
	return pods
}
