package record

import "slices"

// This file holds the one rule for which revisions go.

// DefaultHistory is how many completed revisions are kept, and how many unfinished ones.
const DefaultHistory = 10

// Expendable lists the revisions that are not needed, in the order in which they go: those that never completed,
// then the others, each with the oldest first. The latest is always needed.
func Expendable(all []*Revision, isNeeded func(*Revision) bool) []*Revision {
	var unfinished, completed []*Revision
	for i, r := range all {
		switch {
		case i == len(all)-1 || isNeeded(r):
		case r.Status == Complete:
			completed = append(completed, r)
		default:
			unfinished = append(unfinished, r)
		}
	}
	return append(unfinished, completed...)
}

// Surplus chooses those of the expendable revisions that are too many. With a limit of 0, DefaultHistory applies.
func Surplus(all, expendable []*Revision, limit int) []*Revision {
	if limit > 0 {
		return expendable[:max(0, min(len(all)-limit, len(expendable)))]
	}
	var surplus []*Revision
	completed, unfinished := 0, 0
	for _, r := range slices.Backward(all) {
		isTooOld := completed == DefaultHistory
		if r.Status != Complete {
			unfinished++
		} else if !isTooOld {
			completed++
		}
		isTooMany := r.Status != Complete && unfinished > DefaultHistory
		if (isTooOld || isTooMany) && slices.Contains(expendable, r) {
			surplus = append(surplus, r)
		}
	}
	return surplus
}
