package decide

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// Step is one object: what is wanted of it, what was seen of it, and what was decided from that.
type Step struct {
	Subject
	snapshot.Observed
	Decision
}

// Verb names the decision.
func (s *Step) Verb() Verb {
	switch {
	case s.Writes():
		return verbs[s.Action]
	case s.Reason == Ahead && object.Equal(s.Entry.Manifest, s.Manifest):
		return UpToDate
	case slices.Contains([]Reason{Unchanged, Shared, HasRun, Gone}, s.Reason):
		return UpToDate
	}
	return LeftInPlace
}

func (s *Step) warn(c code.Finding, format string, args ...any) {
	s.Findings = append(s.Findings, finding.Warning(c, s.ID, format, args...))
}

func (s *Step) tell(c code.Finding, format string, args ...any) {
	s.Findings = append(s.Findings, finding.Notice(c, s.ID, format, args...))
}

// Interrupted reports whether a replacement has deleted the old object and not created the new.
func (s *Step) Interrupted() bool {
	if s.Journal == nil || s.Unread != nil {
		return false
	}
	oldOneIsGoing := s.Live.Terminating() && s.Live.UID() == s.Journal.Old.UID()
	return s.Live == nil || oldOneIsGoing
}

// After is the object as it will be once the step is done.
func (s *Step) After() object.Object {
	if s.Writes() {
		return s.Result.Merged
	}
	return s.Live
}

// Manager is the field manager of the step's write. Ours alone must never come to own an edit.
func (s *Step) Manager() string {
	if len(s.Result.Kept) > 0 || s.Merge.HoldsEdits {
		return object.MergedManager
	}
	return object.Manager
}

// LeftEntry is what the record says of a dropped object, if it is still tracked.
func (s *Step) LeftEntry() (e record.Entry, tracked bool) {
	e = *s.Entry
	isPutOff := s.Reason == Unknown || s.Reason == Deferred
	e.Left, e.InUse, e.Due = true, s.Reason == InUse, isPutOff && (!e.Left || e.Due)
	return e, s.Verb() == LeftInPlace && s.Reason != NotOurs
}

// Exceeds says why a new decision may not be carried out in place of the planned one, or is nil.
// What was shown, and perhaps confirmed, is the most that a run may do.
func (s *Step) Exceeds(planned *Step) error {
	switch {
	case s.Reason == NotOurs && !s.IsDropped():
		return fmt.Errorf("someone else has just created it; pass %s to adopt it", option.TakeOwnership)
	case len(s.Result.Conflicts) > 0:
		return fmt.Errorf("%s has just been edited, which conflicts with this version; run again to see how", s.Result.Conflicts[0].Path)
	case s.Change.Replaces() && planned.Action != Replace && s.Reason != UndoesHook:
		return fmt.Errorf("it has just changed, and would now have to be replaced for %s; run again to have that checked", s.Change.Field)
	}
	for _, f := range s.Findings {
		if f.Stops() && !slices.Contains(planned.Findings, f) {
			return fmt.Errorf("it has just changed: %s; run again to see what to do", f.Cause)
		}
	}
	if loss, found := finding.FirstNewLoss(s.Losses, planned.Losses); found {
		return fmt.Errorf("it has just changed, and going on would lose %s, which the plan did not show; run again to see it", loss)
	}
	return nil
}
