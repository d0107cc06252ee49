package decide

import (
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about objects that are someone else's, to be used as they are or to stop at.

// IsShared reports whether a wanted object is used as it is. It adds to the step what there is to say of that.
func (d *Decider) IsShared(q *snapshot.Inquiry, s *Step) bool {
	switch {
	case s.ID.IsNamespace():
		return isSharedNamespace(s)
	case s.ID.IsCRD() && s.Owner == origin.Stranger:
		return d.Takes == TakesNothing && crd.Same(s.Manifest, s.Live)
	case !d.isInUseElsewhere(q, s):
		return false
	case s.ID.IsCRD():
		if len(crd.Passages(s.Manifest, s.Live, []string{crd.Storage(s.Manifest)})) > 0 {
			s.warn(code.SharedCRDOutdated, "belongs to installation %s, whose definition lacks parts of this version's; "+
				"upgrade that one or, if it is uninstalled, pass %s", s.Live.Mark().Install, option.TakeOwnership)
		}
		return true
	case d.Takes == TakesUnowned:
		f := finding.Stop(code.NotOurs, s.ID, "belongs to installation %s, which is still installed", s.Live.Mark().Install)
		f.Check = finding.OwnershipCheck
		s.Findings = append(s.Findings, f.WithRemedy("leave the object out with a %s that deletes it, or give it another name with values", option.Patches))
	}
	return false
}

// isInUseElsewhere reports whether an object bears the mark of another installation that is installed, or may be.
func (d *Decider) isInUseElsewhere(q *snapshot.Inquiry, s *Step) bool {
	if s.Owner != origin.OtherInstallation {
		return false
	}
	if d.Takes == TakesNothing {
		return true
	}
	other := q.OtherRecord(record.Named(s.Live.Mark().Install))
	if other.History == nil {
		return true
	}
	// A copy that was restored into another namespace bears the mark of an installation that does not list it.
	return other.History.Active() != nil && other.History.Lists(s.ID)
}

// isSharedNamespace uses a namespace that exists, or may, as it is. None is ever adopted, so that
// our mark on one means that we created it.
func isSharedNamespace(s *Step) bool {
	isSomeoneElses, mayExist := s.Live != nil && !s.IsOurs(), s.Unread != nil
	s.Unread = nil
	return isSomeoneElses || mayExist || s.Want == Borrowed
}
