package origin

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file answers what earlier runs have already done, which matters most where one of them has not finished.

func (l *Ledger) unfinished() []*record.Revision {
	return slices.DeleteFunc(slices.Clone(l.own.revisions), func(r *record.Revision) bool { return r.Status == record.Complete })
}

// HasRun reports whether a Job has run just as its manifest stands, and so may have deleted itself.
func (l *Ledger) HasRun(job object.Object) bool {
	for _, r := range slices.Backward(l.own.revisions) {
		ranInIt := r.Status == record.Complete || slices.Contains(r.Ran, record.Run{Object: job.ID()})
		e := l.own.entryIn(r.Number, job.ID(), job)
		if e != nil && ranInIt {
			return object.Equal(e.Manifest, job)
		}
	}
	return false
}

// IsUnfinished reports whether a revision is one of those that have not completed since the last one that has.
func (l *Ledger) IsUnfinished(revision int) bool {
	return slices.ContainsFunc(l.unfinished(), func(r *record.Revision) bool { return r.Number == revision })
}

// WasToDiscard reports whether an unfinished revision lists this very edit as one that it discards.
func (l *Ledger) WasToDiscard(id object.ID, path string, value any) bool {
	return slices.ContainsFunc(l.unfinished(), func(r *record.Revision) bool {
		return slices.ContainsFunc(r.Discarded, func(was record.DiscardedEdit) bool {
			return was.Object == id && was.Path == path && object.Equal(was.Value, value)
		})
	})
}

// CountBeforeHooks is the number of replicas that a workload would have if no pre hook had scaled it down.
func (l *Ledger) CountBeforeHooks(live object.Object) int64 {
	now := live.WantedPods()
	for _, r := range slices.Backward(l.own.revisions) {
		i := slices.IndexFunc(r.Counts, func(c record.Count) bool { return c.Object == live.ID() })
		isWrittenSince := l.own.hasMarked(live) && live.Mark().Revision >= r.Number
		if i < 0 || isWrittenSince {
			continue
		}
		count := r.Counts[i]
		// Where no run has seen what the hooks did, only a stop is put down to them.
		mayBeByHooks := count.After == nil && (now == 0 || r.Number == l.runsHooks)
		if mayBeByHooks || count.After != nil && *count.After == now {
			return max(now, count.Before)
		}
	}
	return now
}

// NotedStale is the latest revision that found a workload's pods stale, if they have not been restarted since.
func (l *Ledger) NotedStale(live object.Object) (*record.Revision, *record.Entry) {
	for _, r := range slices.Backward(l.own.revisions) {
		e := l.own.entryIn(r.Number, live.ID(), live)
		if e != nil && e.StalePods != "" && e.StalePods == live.TemplateDigest() {
			return r, e
		}
	}
	return nil, nil
}

// IsUninstalled reports whether nothing of the application runs, because the last run has removed it.
func (l *Ledger) IsUninstalled() bool { return l.isUninstalled }

// WhileHooksRun is the ledger for a run that starts the pre hooks of a revision, and so knows whose work a lower count is.
func (l *Ledger) WhileHooksRun(revision int) *Ledger {
	next := *l
	next.runsHooks = revision
	return &next
}

// BeforeHooks is an edited object as it was before the hooks of an unfinished revision, or nil.
func (l *Ledger) BeforeHooks(id object.ID) object.Object {
	for _, r := range slices.Backward(l.unfinished()) {
		if i := slices.IndexFunc(r.BeforeHooks, func(o object.Object) bool { return o.ID() == id }); i >= 0 {
			return r.BeforeHooks[i]
		}
	}
	return nil
}
