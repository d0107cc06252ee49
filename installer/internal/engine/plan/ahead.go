package plan

import (
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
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
		return (back || recorded.Ahead) && claimSize(s.Manifest) < claimSize(recorded.Manifest)
	case def != nil:
		return p.ahead(def) && !crd.Serves(def.Live, s.Manifest.GVK().Version)
	}
	return false
}

// claimSize is in bytes, and 0 for a size that is no quantity.
func claimSize(claim object.Object) int64 {
	size, _ := claim.ClaimSize()
	return size.Value()
}

// inherited reports whether a purge of another installation has handed us a CRD that we have not written since.
// Our record then says what we wanted of it, and not what it came from.
func (p *Plan) inherited(s *Step) bool {
	return s.ID.Type() == object.CRD && s.Live.Mark() == object.Mark{Install: p.Store.Install()} && p.entry(s.ID, s.Live) != nil
}
