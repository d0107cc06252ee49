package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// draftRevision lists what the run installs and tracks, and takes up an unfinished revision that lists the same.
func (p *Plan) draftRevision(hooks []Subject, adoption *record.Adoption) {
	draft := &record.Revision{
		Summary: record.Summary{Number: p.nextNumber(), Version: p.Goal.Version, Action: p.Goal.Action, Status: record.Pending, Restores: p.Goal.Restores},
		Content: &record.Content{Settings: p.Goal.Settings, Once: p.Desired.Once, Adoption: adoption, Discarded: p.discardedEdits(), CopiedDefaults: p.Desired.CopiedDefaults},
	}
	draft.Moment, draft.HistoryMax = p.moment(), p.Request.HistoryMax
	if latest := p.History.Latest(); latest != nil {
		draft.HistoryMax = cmp.Or(draft.HistoryMax, latest.HistoryMax)
	}
	if approval := p.Request.Approval; approval != nil {
		draft.Plan = approval.Digest
	}
	if p.Bundle != p.Installation.Name {
		draft.Bundle = p.Bundle
	}
	p.noteFoundState(draft)
	for i := range p.Steps {
		if e, tracked := p.entryFor(&p.Steps[i], draft.Number); tracked {
			draft.Entries = append(draft.Entries, e)
		}
	}
	for _, hook := range hooks {
		draft.Entries = append(draft.Entries, record.Entry{Manifest: hook.Manifest})
	}
	p.noteScope(draft)
	p.Revision = draft
	if latest := p.History.Latest(); latest != nil && canResume(latest, draft) {
		p.resume(latest, draft)
	}
	p.Changes = p.changesApplication()
	// A journal that a finished run has left is no reason for a revision, which would run the hooks again.
	if !p.Changes && slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Journal != nil }) {
		p.Revision, p.Changes, p.onlyTidies = p.History.Latest(), true, true
	}
	// From here on, an object that bears the run's own mark has a base.
	p.entries[p.Revision.Number] = p.Revision.ByID()
}

func (p *Plan) nextNumber() int {
	last := 0
	if latest := p.History.Latest(); latest != nil {
		last = latest.Number
	}
	// Marks may outlive their record, and must never name a revision that did not write them.
	for id, seen := range p.Objects {
		if p.ours(seen.Live) && !isNamespace(id) {
			last = max(last, seen.Live.Mark().Revision)
		}
	}
	return last + 1
}

// resume takes up an unfinished revision, and adds to it this run's saved plan, and the edits that only this run discards.
func (p *Plan) resume(latest, draft *record.Revision) {
	p.Revision, p.Resumes = latest, true
	discarded := slices.DeleteFunc(draft.Discarded, func(e record.DiscardedEdit) bool {
		return p.wasToBeDiscarded(e.Object, Loss{Path: e.Path, Value: e.Value})
	})
	if len(discarded) > 0 || latest.Plan != draft.Plan {
		amended, content := *latest, *latest.Content
		content.Discarded = slices.Concat(content.Discarded, discarded)
		amended.Content, amended.Plan = &content, draft.Plan
		p.Revision, p.Amends = &amended, true
	}
}

func (p *Plan) discardedEdits() []record.DiscardedEdit {
	var discarded []record.DiscardedEdit
	for _, s := range p.Steps {
		first := len(discarded)
		for _, l := range s.Losses {
			if l.IsEdit() {
				discarded = append(discarded, record.DiscardedEdit{Object: s.ID, Path: l.Path, Value: l.Value, Lines: l.Lines, Deleted: l.Kind == DeletedEdit})
			}
		}
		if len(discarded) > first && s.Result.Edited != nil {
			discarded[first].Patch = p.PatchFor(&s, s.Result.Base, s.Result.Edited)
		}
	}
	return discarded
}

func canResume(latest, draft *record.Revision) bool {
	sameHead := latest.Version == draft.Version && latest.HistoryMax == draft.HistoryMax && latest.Scope == draft.Scope
	if latest.Status == record.Complete || !sameHead {
		return false
	}
	sameDirection := (latest.Action == record.Uninstall) == (draft.Action == record.Uninstall)
	notesAdoption := draft.Adoption == nil || latest.Adoption != nil
	return sameDirection && notesAdoption && latest.Installs().Same(draft.Installs()) && latest.ListsAll(draft.Content)
}

// changesApplication reports whether the run does more than tidy up after a finished one.
func (p *Plan) changesApplication() bool {
	latest := p.History.Latest()
	switch {
	case latest == nil, latest.Status != record.Complete:
		return true
	case slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Writes() || p.lostItsRevision(s.Live) }):
		return true
	case p.Request.Command == Uninstall:
		return p.History.Active() != nil || p.Request.Purge
	}
	if p.History.Active() == nil || latest.Version != p.Revision.Version || latest.HistoryMax != p.Revision.HistoryMax {
		return true
	}
	return !p.onlyEchoesCluster() && !p.onlyJoinsHalves() && !latest.Installs().Same(p.Revision.Installs())
}

// entryFor is what the record says of a step's object, if it is tracked.
func (p *Plan) entryFor(s *Step, revision int) (e record.Entry, tracked bool) {
	switch {
	case s.Manifest == nil:
		return s.LeftEntry()
	case s.Implicit:
		// If an earlier revision lists the namespace, it has a step that keeps it listed.
		return record.Entry{Manifest: s.Manifest, Left: true}, !s.Shared && !p.tracked[s.ID]
	case s.Shared && isDefinition(s.ID) && s.Live.Mark().Install == "":
		return e, false // once listed, it would pass for ours with its mark lost
	case s.Deferred && s.Live == nil:
		return e, false
	case s.Deferred:
		return *s.Recorded, true
	case s.Ahead:
		e = *s.Recorded
		e.Left, e.Ahead = false, s.ID.Traits().OnlyGrows
		return e, true
	}
	e = record.Entry{Manifest: s.Manifest, Editors: s.Editors(), Replicas: inheritedCount(s), StalePods: s.stalePods}
	if found := p.Desired.Found[s.ID]; found != nil {
		e = record.Entry{Manifest: found.Manifest, Editors: found.Editors, Unsure: found.Unsure}
	}
	if s.Writes() {
		e.Written = revision
	} else if p.ours(s.Live) {
		e.Written = s.Live.Mark().Revision
	}
	if isDefinition(s.ID) || s.ID.Traits().OnlyGrows {
		e.Version = p.Goal.Version
	}
	return e, true
}

// LeftEntry is what the record says of an object that the bundle no longer holds, if it is still tracked.
func (s *Step) LeftEntry() (e record.Entry, tracked bool) {
	e = *s.Recorded
	e.Left, e.InUse = true, s.InUse
	return e, s.Verb == LeftInPlace && !s.Foreign
}

// inheritedCount is the count that an earlier manifest set and this one leaves alone, or nil.
func inheritedCount(s *Step) *int64 {
	count, wasSet := s.origin.base.Get("spec", "replicas").(int64)
	if !wasSet || s.Manifest.PodSpecPath() == nil || s.Manifest.Get("spec", "replicas") != nil {
		return nil
	}
	return &count
}

// FromRecord is what a stored revision installs.
func FromRecord(r *record.Revision) Desired {
	desired := Desired{FromRecord: r.Action != record.Found, CopiedDefaults: r.CopiedDefaults}
	for _, e := range r.Installs().Entries {
		if e.AsFound == nil {
			desired.Objects = append(desired.Objects, e.Manifest)
			continue
		}
		if desired.Found == nil {
			desired.Found = map[object.ID]*record.Entry{}
		}
		desired.Objects, desired.Found[e.Manifest.ID()] = append(desired.Objects, e.AsFound), &e
	}
	return desired
}

// LastGoodState is the revision that undoes a failure of this run: the installed one, or what an adoption found. It may be nil.
func (p *Plan) LastGoodState() *record.Summary {
	if installed := p.History.Installed(); installed != nil {
		return &installed.Summary
	}
	for _, r := range append(slices.Clone(p.History.Current()), p.Revision) {
		if r != nil && r.Found != nil && r.Status != record.Complete {
			return &record.Summary{Number: r.Found.Number, Version: r.Found.Version}
		}
	}
	return nil
}
