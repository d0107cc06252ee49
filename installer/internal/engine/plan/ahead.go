package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file is about what cannot go back to an earlier version: CRDs, grown claims, and data.

// isAhead reports whether a live object is further on than the version being installed. It is then
// left as it is, and so is its entry in the record.
func (d *decider) isAhead(s *Step) bool {
	if s.Recorded == nil || s.Live == nil || d.needsAdoption(s) {
		return false
	}
	goingBack := d.Goal.Action == record.Rollback || bundle.Newer(s.Recorded.Version, d.Goal.Version)
	switch {
	case isDefinition(s.ID):
		return goingBack || d.inheritedNewer(s)
	case s.ID.Traits().OnlyGrows:
		return (goingBack || s.Recorded.Ahead) && claimSize(s.Manifest) < claimSize(s.Recorded.Manifest)
	}
	return d.versionNoLongerServed(s)
}

// claimSize is in bytes, and 0 for a size that is no quantity.
func claimSize(claim object.Object) int64 {
	size, _ := claim.ClaimSize()
	return size.Value()
}

// DataVersion is the version that the application's data may be at, or "". Beside the installed one, that is
// one whose hooks have run though it did not complete, or one that was uninstalled and left data.
// Going back to the installed version is always open.
func (p *Plan) DataVersion() string {
	reached := p.Goal.From
	if clusters := p.History.ClusterVersion(); p.Scope == "" && bundle.Newer(clusters, reached) {
		reached = clusters
	}
	for _, r := range p.History.Current() {
		migrated := r.Status != record.Complete && r.RanHooks() && p.Goal.Version != p.Goal.From
		further := bundle.Newer(r.Version, cmp.Or(reached, "0.0.0")) && bundle.Newer(r.Version, p.Goal.Version)
		if leftData(r) || migrated && further {
			reached = r.Version
		}
	}
	return reached
}

func leftData(r *record.Revision) bool {
	return r.Action == record.Uninstall && slices.ContainsFunc(r.Entries, func(e record.Entry) bool {
		traits := e.Manifest.Traits()
		return traits.HoldsData && !traits.HoldsOthers
	})
}
