package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file works out what a live object came from, also where its mark and the record disagree.

func (d *decider) originOf(s *Step, adopting bool) origin {
	switch {
	case s.isUnclaimed():
		return origin{base: bare(s.Manifest)}
	case d.inherited(s):
		return origin{base: s.Live.With(s.Recorded.Manifest["metadata"], "metadata")}
	case d.olderThanRecord(s):
		return d.restoredOrigin(s)
	case s.isLeftByHelm() && s.Recorded != nil:
		return origin{base: s.Recorded.Base().WithAnnotation(object.ChartHookAnnotation, "")}
	case !adopting && s.Recorded != nil:
		return originIn(s.Recorded)
	case isNamespace(s.ID):
		return origin{base: bareNamespace(s.ID.Name)} // ours, from a run that ended before it had a record
	}
	if e := d.entryInAnotherGroup(s); e != nil {
		return originIn(e)
	}
	return d.adoptedOrigin(s)
}

func originIn(e *record.Entry) origin {
	return origin{base: e.Base(), editors: e.Editors, unsure: e.Unsure}
}

// entryInAnotherGroup finds the entry of an object that is reached through two groups, as Ingress once was,
// or that was listed with a namespace before its kind was known to have none.
func (d *decider) entryInAnotherGroup(s *Step) *record.Entry {
	if !d.ours(s.Live) {
		return nil
	}
	for id, e := range d.entries[s.Live.Mark().Revision] {
		samePlace := id.Namespace == s.ID.Namespace || s.ID.Namespace == "" && id.Group == s.ID.Group
		if id.Kind == s.ID.Kind && id.Name == s.ID.Name && samePlace {
			return e
		}
	}
	return nil
}

// lostItsRevision reports whether an object's mark names a revision that the record should hold, and does not.
func (b *basis) lostItsRevision(live object.Object) bool {
	if !b.ours(live) || isNamespace(live.ID()) {
		return false // a namespace is marked before its revision is recorded
	}
	revision, completed := live.Mark().Revision, b.History.Completed()
	isLater := completed == nil || revision > completed.Number
	return revision > 0 && isLater && b.entries[revision] == nil
}

// olderThanRecord reports whether an object's mark is from before a write that the last completed revision has seen.
func (b *basis) olderThanRecord(s *Step) bool {
	completed := b.History.Completed()
	if completed == nil || !b.ours(s.Live) || isNamespace(s.ID) {
		return false
	}
	e, revision := b.entries[completed.Number][s.ID], s.Live.Mark().Revision
	return e != nil && 0 < revision && revision < e.Written
}

// restoredOrigin finds the base of an object that has come back from an older backup.
func (d *decider) restoredOrigin(s *Step) origin {
	mark := s.Live.Mark().Revision
	for _, r := range slices.Backward(askList(&d.inquiry, d.answers.EarlierRevisions, EarlierRevisions{})) {
		if e := r.ByID()[s.ID]; e != nil && (r.Number == mark || e.Written == mark) {
			return originIn(e)
		}
	}
	return d.adoptedOrigin(s)
}

const disagreementRemedy = "run 'install --upgrade --take-ownership --from-version V', where V is the version that the object is at"

// nameDisagreement tells of a mark that does not fit the record. It stops the run if the object then cannot be merged.
func (d *decider) nameDisagreement(s *Step, adopting bool) {
	var f Finding
	switch mark := s.Live.Mark().Revision; {
	case d.olderThanRecord(s) && (s.Writes() || s.origin.base == nil):
		f = Warning(code.RecordDisagrees, s.ID, "is as revision %d left it, though the record is further on; it may have been restored from a backup", mark)
	case adopting && d.lostItsRevision(s.Live) && !d.Goal.Adopts:
		f = Warning(code.RecordDisagrees, s.ID, "was written by revision %d, which the record does not hold", mark)
	default:
		return
	}
	if s.origin.base == nil && !d.Goal.Adopts {
		f.Remedy, f.Warning = disagreementRemedy, len(s.Result.Conflicts) == 0
	}
	s.Findings = append(s.Findings, f)
}
