package decide

import (
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file is about what cannot go back to an earlier version: CRDs and grown claims.

// isAhead reports whether a live object is further on than the version being installed. It is then
// left as it is, and so is its entry in the record.
func (w write) isAhead(s *Step) bool {
	if s.Entry == nil || s.Live == nil || s.IsUnaccounted() {
		return false
	}
	switch {
	case s.ID.IsCRD():
		return w.isDefinitionAhead(s.Provenance, s.Manifest, s.Live)
	case s.ID.Traits().OnlyGrows:
		return (w.goesBackFrom(s.Entry) || s.Entry.Ahead) && s.Manifest.ClaimBytes() < s.Entry.Manifest.ClaimBytes()
	}
	return w.versionIsNoLongerServed(s)
}

func (w write) goesBackFrom(e *record.Entry) bool {
	return w.Restoring || bundle.Newer(e.Version, w.Version)
}

func (w write) isDefinitionAhead(p origin.Provenance, manifest, live object.Object) bool {
	if w.goesBackFrom(p.Entry) {
		return true
	}
	// An inherited CRD may have more than our own, unchanged, manifest.
	if !p.IsInherited(live) || !object.Equal(p.Entry.Manifest, manifest) {
		return false
	}
	wouldNarrow := len(crd.Passages(live, manifest, crd.Stored(live))) > 0
	return wouldNarrow || len(crd.Retiring(live, manifest)) > 0
}

// versionIsNoLongerServed reports whether a custom resource's CRD stays ahead, and without the manifest's API version.
func (w write) versionIsNoLongerServed(s *Step) bool {
	manifest := w.Inventory.definitions[s.ID.Type()]
	if manifest == nil {
		return false
	}
	live := w.Inventory.Seen[manifest.ID()].Live
	if live == nil || crd.Serves(live, s.Manifest.GVK().Version) {
		return false
	}
	p := w.Ledger.Provenance(manifest.ID(), manifest, live)
	isAccounted := !p.IsUnaccounted() || p.Owner == origin.OtherInstallation
	return p.Entry != nil && isAccounted && w.isDefinitionAhead(p, manifest, live)
}
