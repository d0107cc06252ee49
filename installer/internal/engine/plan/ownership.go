package plan

import (
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
)

// decideOwnership finds out whether a live object is someone else's, to be used as it is or to stop at.
func (d *decider) decideOwnership(s *Step) {
	switch {
	case isNamespace(s.ID):
		d.shareNamespace(s)
	case isDefinition(s.ID) && d.isEqualStranger(s):
		s.Shared = true
	case !d.inUseElsewhere(s.Live):
	case isDefinition(s.ID):
		shareDefinition(s)
	case d.Goal.Adopts && !d.Request.Skips(OwnershipCheck):
		s.Findings = append(s.Findings, Finding{
			Code: code.NotOurs, Check: OwnershipCheck, Object: s.ID,
			Cause:  "belongs to installation " + s.Live.Mark().Install + ", which is still installed",
			Remedy: "uninstall that one first, or leave the object out with a --patch that deletes it",
		})
	}
}

// isEqualStranger reports whether someone else has installed the very CRD that the bundle holds.
func (d *decider) isEqualStranger(s *Step) bool {
	isStranger := s.Live != nil && s.Live.Mark().Install == "" && !d.wasWritten(s.ID)
	return isStranger && !d.Goal.Adopts && crd.Same(s.Manifest, s.Live)
}

// inUseElsewhere reports whether an object bears the mark of another installation that is installed, or may be.
func (d *decider) inUseElsewhere(live object.Object) bool {
	owner := live.Mark().Install
	if owner == "" || d.belongsToUs(live) {
		return false
	}
	if !d.Goal.Adopts {
		return true
	}
	other, _ := d.otherRecord(record.Named(owner))
	if other.History == nil {
		return true
	}
	// A copy that was restored into another namespace bears the mark of an installation that does not list it.
	return other.History.Active() != nil && other.History.Lists(live.ID())
}

// needsAdoption reports whether an object exists that the record does not account for.
func (b *basis) needsAdoption(s *Step) bool {
	switch {
	case s.Live == nil || s.Shared || s.isLeftByHelm() || s.isUnclaimed():
		return false
	case b.byPartner(s.Live):
		return s.Recorded == nil
	case b.ours(s.Live):
		return s.Recorded == nil || b.lostItsRevision(s.Live)
	}
	return s.Live.Mark().Install != "" || !b.wasWritten(s.ID)
}

// wasWritten reports whether the record gives us an object that has lost its mark. It also lists
// objects that we have never written: hooks that did not run, and what an unfinished revision did not reach.
func (b *basis) wasWritten(id object.ID) bool {
	completed := b.History.Completed()
	if completed == nil {
		return false
	}
	e := b.entries[completed.Number][id]
	return e != nil && !isHook(e.Manifest)
}
