package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/bundle"
	"github.com/davit/davit/installer/internal/crd"
	"github.com/davit/davit/installer/internal/object"
	"github.com/davit/davit/installer/internal/record"
	"github.com/davit/davit/installer/internal/replace"
)

// ahead reports whether an object is further on than the version being installed, and cannot go back
// without risk to data. It is then left as it is, and so is its entry in the record.
func (p *Plan) ahead(s *Step) bool {
	recorded := p.entry(s.ID, s.Live)
	if recorded == nil || s.Live == nil || s.Manifest == nil || p.needsAdoption(s) {
		return false
	}
	back := p.Revision.Action == record.Rollback || bundle.Newer(recorded.Version, p.Revision.Version)
	switch def := p.crds[s.ID.Type()]; {
	case s.ID.Type() == object.CRD:
		return back || p.inherited(s) && object.Equal(recorded.Manifest, s.Manifest) &&
			len(crd.Passages(s.Live, s.Manifest, crd.Stored(s.Live)))+len(crd.Retiring(s.Live, s.Manifest)) > 0
	case s.ID.Type() == object.Claim:
		return back && !object.Equal(recorded.Manifest.Get("spec", "resources"), s.Manifest.Get("spec", "resources"))
	case def != nil:
		return p.ahead(def) && !crd.Serves(def.Live, s.Manifest.GVK().Version)
	}
	return false
}

// inherited reports whether a purge of another installation has handed us a CRD that we have not written since.
// Our record then says what we wanted of it, and not what it came from.
func (p *Plan) inherited(s *Step) bool {
	return s.ID.Type() == object.CRD && s.Live.Mark() == object.Mark{Install: p.Store.Install()} && p.entry(s.ID, s.Live) != nil
}

// Reached is the version that the application's data may be at, or "". Beside the installed one, that is
// one whose hooks have run though it did not complete, or one that was uninstalled and left data.
func (p *Plan) Reached() string {
	reached := p.From
	for _, r := range p.History.Current() {
		leftData := r.Action == record.Uninstall && slices.ContainsFunc(r.Entries, func(e record.Entry) bool {
			t := e.Manifest.Type()
			return replace.HoldsData(t) && t != object.Namespace && t != object.CRD
		})
		if leftData || r.Status != record.Complete && r.RanHooks() && bundle.Newer(r.Version, cmp.Or(reached, "0.0.0")) && bundle.Newer(r.Version, p.Revision.Version) && p.Revision.Version != p.From {
			reached = r.Version
		}
	}
	return reached
}
