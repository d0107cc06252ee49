package plan

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// This file splits a run in halves. The cluster half has a record and a mark of its own, and a whole run
// or the namespace half has those of the installation. An object's mark says which record holds its base.

// Partner is the record of the other half.
type Partner struct {
	Installation record.Installation
	History      *record.History
}

// Target is the installation as the operator names it.
func (s Snapshot) Target() record.Installation {
	if s.Scope == record.ClusterScope {
		return s.Partner.Installation
	}
	return s.Installation
}

// Covers reports whether an object is in the run's scope. No record, forged or not, widens that.
func (s Snapshot) Covers(id object.ID) bool {
	isInside := id.Namespace == s.Target().Namespace && !s.isNote(id)
	switch s.Scope {
	case record.ClusterScope:
		return !isInside
	case record.NamespaceScope:
		return isInside
	default:
		return true
	}
}

func (s Snapshot) isNote(id object.ID) bool { return id == s.Target().NoteID() }

// RanWholeLast reports whether the cluster's objects were last written by a run of both halves.
func (s Snapshot) RanWholeLast() bool {
	if s.Scope == record.ClusterScope {
		return s.Partner.History.LastWhole().Number > s.History.LastWhole().Number
	}
	return s.Partner == nil || s.History.LastWhole().Number > s.Partner.History.LastWhole().Number
}

// ForScope completes a goal with what the other half knows. The cluster half takes no settings from the namespace.
func (g Goal) ForScope(req Request, s Snapshot) Goal {
	switch {
	case s.Scope == record.NamespaceScope && !s.History.NoteIsStale():
		g.Once = withValues(g.Once, s.History.Note.Once)
	case s.Scope == record.ClusterScope && s.RanWholeLast() && s.Partner.History.Installed() != nil && req.Command == Install:
		g.Action, g.From = record.Upgrade, s.Partner.History.Installed().Version
	case s.Scope == "" && !s.RanWholeLast() && s.Partner.History.Latest() != nil:
		g.Once = withValues(g.Once, s.Partner.History.Latest().Once)
		if req.Command == Install {
			g.Settings = req.overlay(s.settingsOfBothHalves())
		}
	}
	return g
}

func withValues(under, over object.Object) object.Object {
	all := object.Object{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// settingsOfBothHalves lays the namespace half's over the cluster half's.
func (s Snapshot) settingsOfBothHalves() (both settings.Settings) {
	for _, h := range []*record.History{s.Partner.History, s.History} {
		if latest := h.Latest(); latest != nil {
			both = Request{Settings: latest.Settings}.overlay(both)
		}
	}
	return both
}

// ClusterObjects is what the cluster half has installed, for a whole run that goes by a revision of the namespace half.
func (s Snapshot) ClusterObjects(model *record.Revision) []object.Object {
	if s.Scope != "" || model.Scope != record.NamespaceScope || s.Partner.History.Active() == nil {
		return nil
	}
	return slices.DeleteFunc(FromRecord(s.Partner.History.Active()).Objects, func(o object.Object) bool { return s.isNote(o.ID()) })
}

// narrowToScope takes the other half's objects out of those that are desired.
func (b *basis) narrowToScope() {
	if b.Scope == "" {
		return
	}
	all := b.Desired.Objects
	b.Desired.Objects = nil
	for _, o := range all {
		if b.Covers(o.ID()) {
			b.Desired.Objects = append(b.Desired.Objects, o)
		} else {
			b.otherHalf = append(b.otherHalf, o.ID())
		}
	}
	if b.Desired.Note != nil {
		b.Desired.Objects = append(b.Desired.Objects, b.Desired.Note)
	}
}

// partnersRevisions are the other record's current ones, the newest first.
func (b *basis) partnersRevisions() []*record.Revision {
	if b.Partner == nil {
		return nil
	}
	revisions := slices.Clone(b.Partner.History.Current())
	slices.Reverse(revisions)
	return revisions
}

// sharesWithPartner reports whether the run looks after an object that the other record lists.
func (b *basis) sharesWithPartner(id object.ID) bool {
	if b.isNote(id) {
		return b.Scope == "" && b.Request.Command == Uninstall
	}
	return id.Namespace != b.Target().Namespace
}

// byPartner reports whether an object bears the mark of the installation's other record.
func (b *basis) byPartner(live object.Object) bool {
	return b.Partner != nil && live.Mark().Install == b.Partner.Installation.String()
}

// belongsToUs reports whether an object bears the mark of either half.
func (b *basis) belongsToUs(live object.Object) bool { return b.ours(live) || b.byPartner(live) }

// partnersEntry is what the other record says of an object, by the same rule as entryOf.
func (b *basis) partnersEntry(id object.ID, live object.Object) *record.Entry {
	if e := b.partnersEntries[live.Mark().Revision][id]; e != nil && b.byPartner(live) {
		return e
	}
	for _, r := range slices.Backward(b.partnersRevisions()) {
		if e := b.partnersEntries[r.Number][id]; e != nil {
			return e
		}
	}
	return nil
}

// keepsPartnersMark reports whether a whole run may leave an unchanged object with the cluster half's mark.
func (b *basis) keepsPartnersMark(s *Step) bool {
	return b.Scope == "" && b.byPartner(s.Live) && s.Recorded != nil && object.Equal(s.Recorded.Manifest, s.Manifest)
}

// noteScope completes a draft with its scope. The namespace half goes on listing what a whole run has written outside.
func (p *Plan) noteScope(draft *record.Revision) {
	if draft.Scope = p.Scope; p.Scope == "" && p.Partner != nil {
		draft.Scope = record.WholeScope
	}
	if p.Scope == record.ClusterScope {
		draft.Follows = p.Partner.History.LastWhole()
	}
	if p.Scope != record.NamespaceScope {
		return
	}
	draft.Follows = p.History.LastWhole()
	listed := draft.ByID()
	for _, r := range slices.Backward(p.History.Current()) {
		for _, e := range r.Entries {
			if id := e.Manifest.ID(); !p.Covers(id) && listed[id] == nil {
				e.Left, listed[id] = true, &e
				draft.Entries = append(draft.Entries, e)
			}
		}
	}
}

// onlyJoinsHalves reports whether a whole run asks for nothing but what the two halves were given.
func (p *Plan) onlyJoinsHalves() bool {
	if p.Scope != "" || p.Partner == nil {
		return false
	}
	followsHalves := !p.RanWholeLast() || p.History.Latest().Scope == record.NamespaceScope
	givesNothing := p.Goal.Settings.Equal(p.settingsOfBothHalves()) || p.Goal.Settings.Equal(p.History.Latest().Settings)
	return followsHalves && givesNothing && len(p.Desired.Renewed) == 0
}

// ErasesPartner reports whether the run is a purge that takes the cluster half's record along.
func (p *Plan) ErasesPartner() bool { return p.Request.Purge && p.Scope == "" && p.Partner != nil }
