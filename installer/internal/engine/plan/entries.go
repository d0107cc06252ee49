package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file says what a revision records of each object.

func entriesOf(d *draft, revision int) []record.Entry {
	var entries []record.Entry
	lasting := map[object.ID]object.Object{}
	for _, s := range d.Steps {
		if e, isTracked := entryFor(d, s, revision); isTracked {
			e.Component = s.Component
			entries, lasting[s.ID] = append(entries, e), s.Manifest
		}
	}
	for _, hook := range d.hooks {
		if !object.Equal(lasting[hook.ID], hook.Manifest) {
			entries = append(entries, record.Entry{Manifest: hook.Manifest, Component: hook.Component})
		}
	}
	return entries
}

func entryFor(d *draft, s *Step, revision int) (e record.Entry, isTracked bool) {
	switch {
	case s.IsDropped():
		return s.LeftEntry()
	case s.IsImplicit():
		// If an earlier revision lists the namespace, it has a step that keeps it listed.
		return record.Entry{Manifest: s.Manifest, Left: true}, s.Reason != decide.Shared && !d.Decider.Inventory.Tracks(s.ID)
	case s.Reason == decide.Shared && s.ID.IsCRD() && s.Owner == origin.Stranger:
		return e, false // once listed, it would pass for ours with its mark lost
	case s.Reason == decide.Deferred && s.Live == nil:
		return e, false
	case s.Reason == decide.Deferred:
		return *s.Entry, true
	case s.Reason == decide.Ahead:
		e = *s.Entry
		e.Left, e.Ahead = false, s.ID.Traits().OnlyGrows
		return e, true
	}
	e = record.Entry{Manifest: s.Manifest, Editors: s.Editors(), Replicas: inheritedCount(s), StalePods: s.stalePods, NeedsRestart: s.needsRestart}
	if found := d.Desired.Found[s.ID]; found != nil {
		e = record.Entry{Manifest: found.Manifest, Editors: found.Editors, IsForeign: found.IsForeign}
	}
	if s.Writes() {
		e.Written = revision
	} else if s.Owner == origin.Us {
		e.Written = s.Live.Mark().Revision
	}
	if s.Action != decide.Create && s.Action != decide.Replace {
		e.UID = s.Live.UID()
	}
	if s.ID.IsCRD() || s.ID.Traits().OnlyGrows {
		e.Version = d.Goal.Version
	}
	return e, true
}

// inheritedCount is the count that an earlier manifest set and this one leaves alone, or nil.
func inheritedCount(s *Step) *int64 {
	count, wasSet := s.Base.Manifest.Get("spec", "replicas").(int64)
	if !wasSet || s.Manifest.PodSpecPath() == nil || s.Manifest.Get("spec", "replicas") != nil {
		return nil
	}
	return &count
}

func discardedEdits(d *draft) []record.DiscardedEdit {
	var discarded []record.DiscardedEdit
	earlierValues := d.Desired.Generated.SearchWith(d.Desired.Replacements)
	for _, s := range d.Steps {
		first := len(discarded)
		for _, l := range s.Losses {
			if l.IsEdit() {
				discarded = append(discarded, record.DiscardedEdit{Object: s.ID, Path: l.Path, Value: l.Value, Lines: l.Lines, Deleted: l.Kind == finding.DeletedEdit})
			}
		}
		if len(discarded) > first && s.Result.Edited != nil {
			discarded[first].Patch = s.PatchFor(s.Result.Base, s.Result.Edited, d.Target().Namespace)
		}
		for _, replaced := range replacedValues(s, earlierValues) {
			if !slices.ContainsFunc(discarded[first:], func(e record.DiscardedEdit) bool { return e.Path == replaced.Path }) {
				discarded = append(discarded, replaced)
			}
		}
	}
	return discarded
}

// PatchFor is the operator's patch that turns one state of the step's object into another. It names a namespace only where it has to.
func (s *Step) PatchFor(from, to object.Object, home string) object.Object {
	patch := merge.PatchFor(from, to)
	if s.ID.Namespace != "" && (s.Namesake || s.ID.Namespace != home) {
		return patch.With(s.ID.Namespace, "metadata", "namespace")
	}
	return patch
}
