package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// start drafts the revision.
func (p *Plan) start(action record.Action, version string, given settings.Settings) {
	p.Revision = &record.Revision{
		Summary: record.Summary{Number: 1, Version: version, Action: action, Status: record.Pending},
		Content: &record.Content{Settings: given},
	}
	if latest := p.History.Latest(); latest != nil {
		p.Revision.Number, p.Revision.Once = latest.Number+1, latest.Once
	}
}

// fillRevision lists what the run installs and tracks, and takes up an unfinished revision that lists the same.
func (p *Plan) fillRevision(hooks []*Step) {
	for _, s := range slices.Concat(p.withNamespace(), hooks) {
		if e, tracked := p.entryFor(s); tracked {
			p.Revision.Entries = append(p.Revision.Entries, e)
		}
		// Marks may outlive their record, and must never name a revision that did not write them.
		if mark := s.Live.Mark(); p.ours(s.Live) && p.History.Latest() == nil && s.ID.Type() != object.Namespace {
			p.Revision.Number = max(p.Revision.Number, mark.Revision+1)
		}
	}
	latest, draft := p.History.Latest(), p.Revision
	if latest != nil && latest.Status != record.Complete && latest.Version == draft.Version &&
		(latest.Action == record.Uninstall) == (draft.Action == record.Uninstall) && (draft.Adoption == nil || latest.Adoption != nil) &&
		held(latest.Content).Same(held(draft.Content)) && lists(latest.Content, draft.Content) {
		p.Revision = latest
	}
}

// lists reports whether a holds every object that b does.
func lists(a, b *record.Content) bool {
	index := a.ByID()
	return !slices.ContainsFunc(b.Entries, func(e record.Entry) bool { return index[e.Manifest.ID()] == nil })
}

func (p *Plan) entryFor(s *Step) (record.Entry, bool) {
	switch {
	case s.Manifest == nil:
		left := *s.Recorded
		left.Left = true
		return left, s.Verb == LeftInPlace && !s.Foreign
	case s.ID.Type() == object.Namespace:
		implicit := p.byID[s.ID] != s
		return record.Entry{Manifest: s.Manifest, Left: implicit, Editors: s.Editors()},
			!implicit || !s.frozen && p.byID[s.ID] == nil && p.Revision.Action != record.Uninstall
	case !s.frozen && s.Recorded != nil && p.ahead(s):
		kept := *s.Recorded
		kept.Left, kept.Ahead = false, s.ID.Type() == object.Claim
		return kept, true
	case s.ID.Type() == object.CRD, s.ID.Type() == object.Claim:
		return record.Entry{Manifest: s.Manifest, Version: p.Revision.Version, Editors: s.Editors()}, true
	}
	e := record.Entry{Manifest: s.Manifest, Editors: s.Editors()}
	if count, set := s.base.Get("spec", "replicas").(int64); set && s.Manifest.PodSpecPath() != nil && s.Manifest.Get("spec", "replicas") == nil {
		e.Replicas = &count
	}
	return e, true
}

// Recorded tells the plan that its revision is stored, so that objects with its mark have a base.
func (p *Plan) Recorded() { p.known[p.Revision.Number] = p.Revision.ByID() }
