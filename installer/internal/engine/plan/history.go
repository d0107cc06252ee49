package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
)

// expendable lists the revisions that the run can do without, in the order in which they go:
// those that never completed, then the oldest.
func (p *Plan) expendable() []*record.Revision {
	named := map[int]bool{}
	allAreRead := true
	for _, seen := range p.Objects {
		if allAreRead = allAreRead && seen.Unread == nil; p.ours(seen.Live) {
			named[seen.Live.Mark().Revision] = true
		}
	}
	current := p.History.Current()
	var unfinished, completed []*record.Revision
	for _, r := range p.History.Revisions {
		// An object that a completed revision has seen has its base there, whatever its mark names.
		mayBeBase := slices.Contains(current, r) && (r.Status == record.Complete || named[r.Number] || !allAreRead)
		guardsData := slices.Contains(current, r) && (r.RanHooks() || r.Adoption != nil)
		isTarget := r.Number == p.Goal.Restores || r.Found != nil && r.Found.Number == p.Goal.Restores
		switch {
		case mayBeBase || guardsData || isTarget || r == p.History.Latest():
		case r.Status == record.Complete:
			completed = append(completed, r)
		default:
			unfinished = append(unfinished, r)
		}
	}
	return append(unfinished, completed...)
}

// Surplus is the revisions that go as soon as the run's own is recorded, so that runs which keep failing do not pile them up.
func (p *Plan) Surplus() []*record.Revision {
	kept := len(p.History.Revisions)
	if !p.Resumes {
		kept++
	}
	excess := kept - p.Revision.HistoryMax
	if p.Revision.HistoryMax == 0 {
		unfinished := slices.DeleteFunc(slices.Clone(p.History.Revisions), func(r *record.Revision) bool { return r.Status == record.Complete })
		excess = len(unfinished) + kept - len(p.History.Revisions) - record.DefaultHistory
	}
	surplus := p.Expendable[:max(0, min(excess, len(p.Expendable)))]
	return slices.DeleteFunc(slices.Clone(surplus), func(r *record.Revision) bool { return p.Revision.HistoryMax == 0 && r.Status == record.Complete })
}
