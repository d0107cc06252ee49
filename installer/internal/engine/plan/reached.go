package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Reached is the version that the application's data may be at, or "". Beside the installed one, that is
// one whose hooks have run though it did not complete, or one that was uninstalled and left data.
// Going back to the installed version is always open.
func (p *Plan) Reached() string {
	reached := p.From
	for _, r := range p.History.Current() {
		migrated := r.Status != record.Complete && r.RanHooks() && p.Revision.Version != p.From
		further := bundle.Newer(r.Version, cmp.Or(reached, "0.0.0")) && bundle.Newer(r.Version, p.Revision.Version)
		if leftData(r) || migrated && further {
			reached = r.Version
		}
	}
	return reached
}

func leftData(r *record.Revision) bool {
	return r.Action == record.Uninstall && slices.ContainsFunc(r.Entries, func(e record.Entry) bool {
		t := e.Manifest.Type()
		return object.TraitsOf(t).HoldsData && t != object.Namespace && t != object.CRD
	})
}
