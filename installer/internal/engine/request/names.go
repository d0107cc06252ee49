package request

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file resolves the names by which options pick objects.

// PolicyFor prefers the longest name that fits, which is the most exact.
func (r Request) PolicyFor(id object.ID) merge.Policy {
	best, policy := "", r.Policy
	for _, ref := range slices.Sorted(maps.Keys(r.Policies)) {
		if id.Is(ref) && len(ref) > len(best) {
			best, policy = ref, r.Policies[ref]
		}
	}
	return policy
}

// Resets reports whether all edits of an object are discarded.
func (r Request) Resets(id object.ID) bool { return r.ResetAll || slices.ContainsFunc(r.Reset, id.Is) }

// Names lists the names that settle conflicts or discard edits.
func (r Request) Names() []string {
	all := slices.Concat(r.Reset, slices.Collect(maps.Keys(r.Policies)))
	slices.Sort(all)
	return slices.Compact(all)
}

// DiscardsBy reports whether it is this name that lets an object's edits go.
func (r Request) DiscardsBy(ref string, id object.ID) bool {
	without := r
	without.Reset = slices.DeleteFunc(slices.Clone(r.Reset), func(other string) bool { return other == ref })
	without.Policies = maps.Clone(r.Policies)
	delete(without.Policies, ref)
	discards := r.Resets(id) || r.PolicyFor(id) == merge.Overwrite
	overwritesAnyway := without.PolicyFor(id) == merge.Overwrite && !r.Resets(id)
	return discards && !without.Resets(id) && !overwritesAnyway
}
