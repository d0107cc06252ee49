package plan

import (
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file holds what a chart adds to a run's goal.

// ForChart gives the goal its moment: that of the revision which applied the same version and settings, or else a new one.
func (g Goal) ForChart(h *record.History, model *record.Revision, now time.Time) Goal {
	latest := h.Latest()
	if model == nil {
		model = latest
	}
	installedAChart := model != nil && model.Moment != nil && model.Action != record.Uninstall
	if installedAChart && model.Version == g.Version && model.Settings.Equal(g.Settings) {
		g.Moment, g.KeepsMoment = model.Moment, true
		return g
	}
	g.Moment, g.KeepsMoment = &settings.Moment{IsInstall: g.Action == record.Install, Revision: 1, Now: now}, false
	if latest != nil {
		g.Moment.Revision = latest.Number + 1
	}
	if latest != nil && latest.Moment != nil {
		g.Moment.Revision = max(g.Moment.Revision, latest.Moment.Revision+1) // it may go on from Helm's
	}
	return g
}

// Importing makes a goal go on from a Helm release. from is the bundle's name for the release's version, or "".
func (g Goal) Importing(req Request, h *record.History, release *adopt.Stored, from string, now time.Time) Goal {
	helms := release.Settings()
	if !req.ResetValues {
		merged := values.Overlay(helms.Values, g.Settings.Values)
		g.Settings.Integers = values.OverlayIntegers(merged, g.Settings.Values, helms.Integers, g.Settings.Integers)
		g.Settings.Values = merged
	}
	g.Imported, g.From, g.Action = release, from, record.Upgrade
	switch g = g.ForChart(h, nil, now); {
	case g.KeepsMoment: // an adoption that was cut off
	case from == g.Version && object.Equal(g.Settings.Values, values.Overlay(helms.Values, nil)):
		g.Moment, g.KeepsMoment = release.Moment(), true
	default:
		g.Moment.Revision = release.Revision + 1
	}
	return g
}

// moment is the one to record. It notes what the revision's own CRDs add to the API, which a rerun must not see.
func (p *Plan) moment() *settings.Moment {
	if p.Goal.Moment == nil || p.Goal.KeepsMoment {
		return p.Goal.Moment
	}
	noted := *p.Goal.Moment
	served := p.API.APIVersions()
	for _, definition := range p.definitions {
		for _, api := range definition.DefinedAPIVersions() {
			if !slices.Contains(served, api) {
				noted.Unserved = append(noted.Unserved, api)
			}
		}
	}
	noted.Unserved = slices.Compact(slices.Sorted(slices.Values(noted.Unserved)))
	return &noted
}

// onlyEchoesCluster reports whether manifests may differ from the recorded ones merely because a chart has
// looked up what its own install has brought about, such as a claim's volume.
func (p *Plan) onlyEchoesCluster() bool {
	return p.Desired.ReadsCluster && p.Goal.KeepsMoment && p.Request.Command == Install && len(p.Desired.Renewed) == 0
}

// isFromFolder reports whether a live object is a CRD that Helm may have created from a chart's crds folder.
func (b *basis) isFromFolder(live object.Object) bool {
	hasNoRecord := adopt.ReleaseOf(live).Name == "" && live.Annotation(object.LastAppliedAnnotation) == "" && live.Mark().Install == ""
	return b.Goal.Moment != nil && isDefinition(live.ID()) && hasNoRecord
}

// unversionedBase is the base of a CRD that Helm created once from a crds folder, and has not updated since.
// Whatever differs in its definition is taken for an older version's.
func unversionedBase(s *Step) object.Object {
	base := s.Manifest.With(s.Live.Get("spec"), "spec").With(s.Manifest.Get("spec", "conversion"), "spec", "conversion")
	for _, field := range []string{"labels", "annotations"} {
		for key := range s.Manifest.Map("metadata", field) {
			base = base.With(s.Live.Get("metadata", field, key), "metadata", field, key)
		}
	}
	return base
}
