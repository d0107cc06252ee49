package desire

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file finds the Helm releases that a run takes over: one for each of the version's charts.

// Import is a release of the same chart as one of the version's parts.
type Import struct {
	*adopt.Stored
	// IsOwnVersion is set if the part has the very chart, and OnlyTakesOver if it has the release's values too.
	IsOwnVersion, OnlyTakesOver bool
}

// completeGoalForCharts gives the goal its run info, and the releases that it goes on from.
func (d *Desirer) completeGoalForCharts(ctx context.Context) error {
	parts, releases, err := d.releasesToImport(ctx)
	if err != nil {
		return err
	}
	g, h := d.Goal, d.snapshot.History
	// An adoption that was cut off has recorded Helm's values already.
	if latest := h.Latest(); len(releases) > 0 && (latest == nil || latest.Adoption == nil || latest.Status == record.Complete) {
		imported := settingsOf(releases)
		for component := range releases {
			// An optional component that Helm has installed is on.
			if c := d.Source.Version.Component(component); c != nil && !c.Enabled {
				imported.Values = render.SwitchedOn(imported.Values, d.Source.Version, component)
			}
		}
		g = g.over(d.request, request.Joined(imported.OfUnknownOrigin(), remembered(d.snapshot)))
	}
	g.Imports = map[string]Import{}
	g.Imported = releases[""]
	if g.Imported != nil && g.Imported.WasDeployed {
		g.From, g.Action = versionOfChart(d.Source, g.Imported.Chart.Version), record.Upgrade
	}
	g = g.withRunInfo(d.snapshot).withComponentRunInfos(h)
	isResumed := g.KeepsRunInfo
	for _, p := range parts {
		if releases[p.Component] != nil {
			g = g.importing(p, releases, isResumed)
		}
	}
	d.Goal = g
	return nil
}

func (d *Desirer) releasesToImport(ctx context.Context) ([]render.Part, map[string]*adopt.Stored, error) {
	h, releases := d.snapshot.History, map[string]*adopt.Stored{}
	if !d.Goal.Adopts {
		return nil, nil, nil
	}
	req := d.rendering().Request
	for _, c := range d.Source.Version.Components {
		if req.Values.Get(product.Key, c.Name, "enabled") == nil && h.Installed() == nil {
			req.Values = render.SwitchedOn(req.Values, d.Source.Version, c.Name)
		}
	}
	parts, err := d.Source.Parts(req)
	for _, p := range parts {
		isOursAlready := h.Installed() != nil && (p.Component == "" || h.Installed().Component(p.Component) != nil)
		if p.Chart == nil || p.IsProvided || isOursAlready {
			continue
		}
		// An adoption that was cut off may have retired the release already.
		stored, err := d.cluster.HelmRelease(ctx, adopt.Release{Namespace: p.Namespace, Name: p.Name}, h.Latest() != nil && h.Latest().Adoption != nil)
		if err != nil {
			return nil, nil, fmt.Errorf("reading Helm release '%s': %w", p.Name, err)
		}
		if stored.Chart.Name == p.Chart.Name {
			releases[p.Component] = &stored
		}
	}
	return parts, releases, err
}

// settingsOf puts the values of each release where the operator would give them.
func settingsOf(releases map[string]*adopt.Stored) (all settings.Settings) {
	for _, component := range slices.Sorted(maps.Keys(releases)) {
		own, place := releases[component].Settings(), []string{product.Key, component, "values"}
		if component == "" {
			all = own
			continue
		}
		own.Values = values.Overlay(withoutGlobalsOf(releases[""], releases[component]), own.Values)
		if len(own.Values) > 0 {
			all.Values = values.Overlay(all.Values, nil).With(own.Values.Get(), place...)
		}
		for _, path := range own.Integers {
			all.Integers = append(all.Integers, "/"+strings.Join(place, "/")+path)
		}
	}
	return all
}

// withoutGlobalsOf is the values that keep from a component those of the main release which its own release has never had.
func withoutGlobalsOf(main, component *adopt.Stored) object.Object {
	shield := object.Object{}
	if main == nil {
		return shield
	}
	chart, _ := object.Decode(component.Archive) // without it the defaults are unknown
	for _, key := range values.Leaves(main.Values.Map("global")) {
		key = append(values.Key{"global"}, key...)
		nested := chart.Map("values").Get(key...)
		for _, name := range slices.Backward(key) {
			nested = map[string]any{name: nested}
		}
		shield = values.Overlay(shield, object.AsMap(nested))
	}
	return shield
}

func (g Goal) importing(p render.Part, releases map[string]*adopt.Stored, isResumed bool) Goal {
	release, helms := releases[p.Component], settingsOf(releases).Values.Map(product.Key, p.Component, "values")
	given := g.Settings.Values.Map(product.Key, p.Component, "values")
	if p.Component == "" {
		given, helms = p.WithoutSwitches(g.Settings.Values), release.Values
	}
	imported := Import{Stored: release, IsOwnVersion: release.Chart.Version == p.Chart.Version && p.Chart.HasTemplatesOf(release.Archive)}
	imported.OnlyTakesOver = imported.IsOwnVersion && release.WasDeployed && object.Equal(values.Overlay(given, nil), values.Overlay(helms, nil))
	g.Imports[p.Component] = imported
	switch {
	case isResumed || !release.WasDeployed:
	case imported.OnlyTakesOver:
		g.RunInfo, g.KeepsRunInfo = g.RunInfo.With(p.Component, *release.RunInfo()), g.KeepsRunInfo || p.Component == "" && len(p.Version.Components) == 0
	default:
		g.RunInfo = g.RunInfo.With(p.Component, settings.RunInfo{Revision: release.Revision + 1, Now: g.RunInfo.Now})
	}
	return g
}
