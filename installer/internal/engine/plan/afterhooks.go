package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file guards the application's objects against pre hooks, which may delete them or scale them down.

// lastPreHook is the last Job or Pod that the run starts before it writes the application's workloads, or nil.
func lastPreHook(d *draft) *Step {
	var last *Step
	for _, s := range d.Steps {
		runsFirst := s.Want == decide.Executed && s.Event.IsPre() && s.Writes()
		if runsFirst && (last == nil || last.Precedes(s)) {
			last = s
		}
	}
	return last
}

// guardAgainstHooks notes what pre hooks may take from the objects: their counts, and with their existence their edits.
// Both go in the revision, so that they outlast a kill.
func guardAgainstHooks(d *draft) {
	var counts []record.Count
	var edited []object.Object
	for _, s := range rechecked(d) {
		if s.Live != nil {
			s.Merge.BeforeHooks = s.Live
		}
		if count := d.Decider.Ledger.CountBeforeHooks(s.Live); s.Live.Traits().Replicated && count > 0 {
			counts = append(counts, record.Count{Object: s.ID, Before: count})
		}
		if len(s.Result.Kept) > 0 && s.Merge.BeforeHooks != nil {
			edited = append(edited, d.Decider.AsBeforeHooks(s.Merge.BeforeHooks).With(nil, "status"))
		}
	}
	if len(counts)+len(edited) == 0 {
		return
	}
	d.amendRevision(func(r *record.Revision) { r.Counts, r.BeforeHooks = counts, edited })
	d.Decider.Ledger = d.Decider.Ledger.WhileHooksRun(d.Revision.Number)
}

// rechecked lists the steps of the objects that are to exist as planned, whatever a hook does.
func rechecked(d *draft) []*Step {
	return d.StepsWhere(func(s *Step) bool {
		isLookedAfter := s.Writes() && s.Reason != decide.NotOurs || s.Reason == decide.Unchanged
		switch {
		case s.Want != decide.Maintained || !isLookedAfter || s.ID.IsNamespace():
			return false
		case s.Manifest.IsHook():
			// A hook may well tidy away what has only served it.
			hasTwin := slices.ContainsFunc(d.Steps, func(other *Step) bool { return other != s && other.ID == s.ID })
			return !hasTwin && !s.Manifest.DeletedAfter(object.HookSucceeded) && isNeededByPods(d, s.ID)
		case s.ID.Traits().RunsToCompletion:
			return s.Live != nil && !DeletesItself(s.Live)
		}
		return true
	})
}

// scheduleRechecks has every object read again after the pre hooks. A write that comes later is conditional, and so does that by itself.
func scheduleRechecks(w *scheduler) {
	last := lastPreHook(w.draft)
	if last == nil {
		return
	}
	rechecks := map[slot][]op.Write{}
	var counted []*decide.Step
	for _, s := range rechecked(w.draft) {
		if s.Live.Traits().Replicated {
			counted = append(counted, &s.Step)
		}
		at := slotOf(s)
		switch {
		case last.Precedes(s) && w.isWritten(s):
			continue
		case s.ID.Traits().Webhooks:
			at = slot{stage: stage.Extensions} // a hook that deletes one wants it out of the way until then
		case s.Stage < stage.AfterPreHooks:
			at = slot{stage: stage.AfterPreHooks, turn: int(s.Stage)}
		}
		rechecks[at] = append(rechecks[at], w.writeOf(s))
	}
	for at, writes := range rechecks {
		w.add(at, op.Recheck{Writes: writes})
	}
	if len(w.Revision.Counts) > 0 {
		w.add(slot{stage: stage.AfterPreHooks}, op.NoteCounts{Steps: counted})
	}
}
