package origin

import (
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Adoption knows what the objects that a run takes over came from. The zero Adoption knows nothing.
type Adoption struct {
	Sources *adopt.Sources
	// OfChart is set if the version has a chart.
	OfChart bool
	// Rewritten are the objects of ours that Helm has written since we did.
	Rewritten map[object.ID]bool
}

// Base is what another tool made a live object from.
func (a Adoption) Base(manifest, live object.Object, form *shape.Shape) Base {
	if a.Sources == nil {
		return Base{}
	}
	if a.IsFromCRDsFolder(live) {
		return Base{Manifest: unversionedBase(manifest, live)}
	}
	base, isVendors := a.Sources.Base(live)
	if base == nil {
		return Base{}
	}
	// None of these annotations is an edit of the operator's if it is not live, and a keep mark that is live stays.
	for _, key := range []string{object.KeepAnnotation, object.HelmPolicyAnnotation, object.ChartHookAnnotation} {
		base = base.WithAnnotation(key, "")
	}
	if isVendors {
		return Base{Manifest: base}
	}
	return Base{Manifest: merge.WithoutSettings(base, manifest, form), IsForeign: true}
}

// IsFromCRDsFolder reports whether a live object is a CRD that Helm may have created from a chart's crds folder.
func (a Adoption) IsFromCRDsFolder(live object.Object) bool {
	hasNoRecord := adopt.ReleaseOf(live).Name == "" && live.Annotation(object.LastAppliedAnnotation) == "" && live.Mark().Install == ""
	return a.OfChart && live.ID().IsCRD() && hasNoRecord
}

// unversionedBase is the base of a CRD that Helm created once from a crds folder, and has not updated since.
// Whatever differs in its definition is taken for an older version's, but the fields and versions that only it has stay.
func unversionedBase(manifest, live object.Object) object.Object {
	base := manifest.With(crd.Within(live, manifest).Get("spec"), "spec").With(manifest.Get("spec", "conversion"), "spec", "conversion")
	for _, field := range []string{"labels", "annotations"} {
		for key := range manifest.Map("metadata", field) {
			base = base.With(live.Get("metadata", field, key), "metadata", field, key)
		}
	}
	return base
}
