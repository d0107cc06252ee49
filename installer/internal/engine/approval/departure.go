package approval

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/origin"
)

// Departure says how a step differs from the saved plan, or is "". isUnderWay is set once a run of the plan has begun.
// A nil Approval allows anything.
func (a *Approval) Departure(s *decide.Step, isUnderWay bool) string {
	if a == nil {
		return ""
	}
	i := slices.IndexFunc(a.Writes, func(w Write) bool { return w.Object == s.ID && w.Hook == s.Event })
	// What the plan's own hooks have deleted or scaled is put back, though no plan could show that.
	putsBack := isUnderWay && len(s.Losses) == 0 && (s.Reason == decide.UndoesHook || s.Action == decide.Create)
	switch {
	case i < 0 && s.Writes() && !putsBack:
		return fmt.Sprintf("would be %s, which the plan does not do", s.Verb())
	case i < 0:
		return ""
	case !s.Writes():
		return a.omission(s, a.Writes[i])
	}
	approved, now := a.Writes[i], WriteOf(s)
	losesMore := slices.ContainsFunc(now.Losses, func(loss string) bool { return !slices.Contains(approved.Losses, loss) })
	cannotBeCompared := approved.Change == "" || s.Event != "" || a.hasReached(s) || putsBack || s.Reason == decide.UndoesHook
	setsOtherCount := now.Count != nil && (approved.Count == nil || *now.Count != *approved.Count)
	switch {
	case now.Manifest != approved.Manifest:
		return "renders differently than when the plan was made"
	case !losesMore && cannotBeCompared:
		return ""
	case losesMore || now.Change != approved.Change || setsOtherCount:
		return fmt.Sprintf("has changed since the plan was made, and would be %s in another way", s.Verb())
	}
	return ""
}

// omission says what is wrong with leaving out an approved write, or is "".
func (a *Approval) omission(s *decide.Step, approved Write) string {
	isGone := s.Live == nil || s.Live.Terminating()
	isDone := a.hasReached(s) || isGone || s.Event != ""
	if isDone || s.Reason == decide.InUse || s.ID.IsNamespace() || approved.OnlyCount {
		return ""
	}
	return fmt.Sprintf("was to be %s, and would now be left as it is", approved.Verb)
}

// hasReached reports whether an earlier run of the plan has written the object, or begun to.
func (a *Approval) hasReached(s *decide.Step) bool {
	first := a.Base
	if a.BaseStatus == record.Complete {
		first++
	}
	return s.Owner == origin.Us && s.Live.Mark().Revision >= first || s.Journal != nil
}
