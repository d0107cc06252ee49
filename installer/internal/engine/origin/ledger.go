// Package origin works out whose a live object is, and which manifest it came from: by the record, by the record of
// the other half, or by what Helm or kubectl last applied.
package origin

import (
	"iter"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// Ledger is what an installation's records say of its objects. It is never changed.
type Ledger struct {
	own, partner  book
	completed     *record.Revision
	isUninstalled bool
	// acceptsPartnersMark is set if an unchanged object may keep the other half's mark.
	acceptsPartnersMark bool
	// original is the mark of the installation that the record was copied from, or "".
	original string
	// runsHooks is the revision whose pre hooks the run starts, or 0.
	runsHooks int
}

// book indexes the current revisions of one record.
type book struct {
	// install is what the record's marks name.
	install string
	// revisions are sorted, oldest first.
	revisions []*record.Revision
	// entries holds each revision's by its number. A chart's hook may have an entry for each of its forms.
	entries map[int]map[object.ID][]*record.Entry
}

func newBook(install record.Installation, revisions []*record.Revision, counts func(object.ID) bool) book {
	b := book{install: install.String(), revisions: revisions, entries: map[int]map[object.ID][]*record.Entry{}}
	for _, r := range revisions {
		b.entries[r.Number] = indexOf(r, counts)
	}
	return b
}

func indexOf(r *record.Revision, counts func(object.ID) bool) map[object.ID][]*record.Entry {
	index := make(map[object.ID][]*record.Entry, len(r.Entries))
	for i, e := range r.Entries {
		if id := e.Manifest.ID(); counts(id) {
			index[id] = append(index[id], &r.Entries[i])
		}
	}
	return index
}

func anyObject(object.ID) bool { return true }

func (b book) hasMarked(live object.Object) bool {
	return b.install != "" && live.Mark().Install == b.install
}

// entryIn is a revision's entry for the form that a live object has, or nil.
func (b book) entryIn(revision int, id object.ID, live object.Object) *record.Entry {
	forms := b.entries[revision][id]
	if len(forms) == 0 {
		return nil
	}
	return forms[max(0, slices.IndexFunc(forms, func(e *record.Entry) bool { return e.Manifest.HasFormOf(live) }))]
}

// entryOf is what an object came from: the last completed revision, unless its mark names a later one.
func (b book) entryOf(id object.ID, live object.Object) *record.Entry {
	if e := b.entryIn(live.Mark().Revision, id, live); e != nil && b.hasMarked(live) {
		return e
	}
	for _, r := range b.revisions {
		if e := b.entryIn(r.Number, id, live); e != nil {
			return e
		}
	}
	return nil
}

// NewLedger indexes the records of a snapshot.
func NewLedger(s snapshot.Snapshot) *Ledger {
	l := &Ledger{own: newBook(s.Installation, s.History.Current(), anyObject), completed: s.History.Completed(), acceptsPartnersMark: s.Scope == ""}
	l.isUninstalled = s.History.Active() == nil
	if s.Partner != nil {
		isOutside := func(id object.ID) bool { return id.Namespace != s.Target().Namespace }
		l.partner = newBook(s.Partner.Installation, s.Partner.History.Current(), isOutside)
	}
	if original := s.History.Original(s.Installation); original != (record.Installation{}) {
		l.original = original.String()
	}
	return l
}

// With is the ledger once a revision is recorded, so that an object which bears that revision's mark has a base.
func (l *Ledger) With(r *record.Revision) *Ledger {
	next := *l
	others := slices.DeleteFunc(slices.Clone(l.own.revisions), func(other *record.Revision) bool { return other.Number == r.Number })
	next.own.revisions, next.own.entries = append(others, r), maps.Clone(l.own.entries)
	next.own.entries[r.Number] = indexOf(r, anyObject)
	return &next
}

// Listed yields the entries of both records, the newest first.
func (l *Ledger) Listed() iter.Seq[*record.Entry] {
	return func(yield func(*record.Entry) bool) {
		for _, b := range []book{l.own, l.partner} {
			for _, r := range slices.Backward(b.revisions) {
				for i, e := range r.Entries {
					if b.entries[r.Number][e.Manifest.ID()] != nil && !yield(&r.Entries[i]) {
						return
					}
				}
			}
		}
	}
}

// Forms lists the entries that stand beside one under the same name, itself included.
func (l *Ledger) Forms(e *record.Entry) []*record.Entry {
	for _, b := range []book{l.own, l.partner} {
		for _, entries := range b.entries {
			if forms := entries[e.Manifest.ID()]; slices.Contains(forms, e) {
				return forms
			}
		}
	}
	return nil
}

// IsOurs reports whether a mark is that of either half.
func (l *Ledger) IsOurs(mark object.Mark) bool {
	return mark.Install != "" && (mark.Install == l.own.install || mark.Install == l.partner.install)
}
