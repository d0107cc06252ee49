package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file takes over a Helm release of the bundle's own chart.

// aimAtChart completes the goal of a run that renders a chart.
func (t Target) aimAtChart(ctx context.Context, in *plan.Input, source *render.Source, model *record.Revision) error {
	if in.Goal.Adopts && in.History.Installed() == nil && model == nil {
		release := adopt.Release{Namespace: t.Installation.Namespace, Name: t.Installation.Name}
		stored, err := release.Read(ctx, t.Client)
		if err != nil {
			return fmt.Errorf("reading Helm release '%s': %w", release.Name, err)
		}
		in.Answers.HelmReleases = map[adopt.Release]plan.HelmAnswer{release: {Stored: stored}}
		if stored.Chart.Name == source.Chart.Name {
			in.Goal = in.Goal.Importing(in.Request, in.History, &stored, versionOfChart(source, stored.Chart.Version), in.Now)
			return nil
		}
	}
	in.Goal = in.Goal.ForChart(in.History, model, in.Now)
	return nil
}

// versionOfChart is the bundle's name for a version of its chart, or "" if there is no telling.
func versionOfChart(source *render.Source, chartVersion string) string {
	if source.Chart.Version == chartVersion {
		return source.Version.Name
	}
	for _, v := range source.Version.Bundle.Versions {
		if c, _ := v.LoadChart(); c != nil && c.Version == chartVersion {
			return v.Name
		}
	}
	if numberedAlike := source.Chart.Version == source.Version.Name; numberedAlike {
		return chartVersion
	}
	return ""
}

// holdHelmsValues keeps what Helm has made of random values and of the time, where they cannot be read
// back: a checksum, for one, is of other passwords than those in the Secret. A new version ends that.
func holdHelmsValues(in plan.Input, source *render.Source, desired plan.Desired) (plan.Desired, error) {
	release := in.Goal.Imported
	if release == nil || in.Goal.From != in.Goal.Version {
		return desired, nil
	}
	req := renderRequest(in, release.Settings(), desired.Once)
	req.Moment, req.Lenient = release.Moment(), true
	ours, err := source.Render(req)
	if err != nil {
		return desired, err
	}
	volatile, err := volatilePlaces(source, req)
	if err != nil {
		return desired, err
	}
	renamed := randomlyNamed(ours.Objects(), release.Manifests)
	helms := leavesOf(release.Manifests)
	var held []render.Held
	for at, value := range leavesOf(ours.Objects()) {
		// A key that is held as an edit survives a change of its other lines, which a held value would not.
		key, _ := strings.CutPrefix(at.Path, "/data/")
		if slices.Contains(desired.HeldKeys[at.Object], key) {
			continue
		}
		twin, isRenamed := renamed[at.Object]
		theirs := helms[object.Place{Object: cmp.Or(twin, at.Object), Path: at.Path}]
		if (volatile[at] || isRenamed || differInLineEnds(theirs, value)) && theirs != nil && theirs != value {
			held = append(held, render.Held{Place: at, Rendered: value, Live: theirs})
		}
	}
	holding, err := renderDesired(in, source, render.WithHeld(ours.Once, held))
	holding.HeldKeys = desired.HeldKeys
	return holding, err
}

// differInLineEnds matches the last text of a document, whose final line ends Helm 3 trims and Helm 4 keeps.
func differInLineEnds(a, b any) bool {
	one, isText := a.(string)
	other, _ := b.(string)
	return isText && strings.TrimRight(one, " \n") == strings.TrimRight(other, " \n")
}

// randomlyNamed pairs our objects with those of Helm's whose names differ only in a last word of the same length.
func randomlyNamed(ours, helms []object.Object) map[object.ID]object.ID {
	stem := func(id object.ID) object.ID {
		end := strings.LastIndex(id.Name, "-") + 1
		id.Name = id.Name[:end] + strings.Repeat("*", len(id.Name)-end)
		return id
	}
	own, theirs := byID(ours), byID(helms)
	unmatched := map[object.ID][]object.ID{}
	for id := range theirs {
		if own[id] == nil {
			unmatched[stem(id)] = append(unmatched[stem(id)], id)
		}
	}
	pairs := map[object.ID]object.ID{}
	for id, o := range own {
		if twins := unmatched[stem(id)]; theirs[id] == nil && !o.IsChartHook() && len(twins) == 1 {
			pairs[id] = twins[0]
		}
	}
	return pairs
}

// volatilePlaces are those that differ between two first installs at different times.
func volatilePlaces(source *render.Source, req render.Request) (map[object.Place]bool, error) {
	source, req.Once, req.Moment = source.WithLookup(nil), nil, nil
	first, err := source.Render(req)
	if err != nil {
		return nil, err
	}
	req.ClockAhead = 400*24*time.Hour + time.Hour + time.Minute + time.Second
	second, err := source.Render(req)
	if err != nil {
		return nil, err
	}
	volatile, before := map[object.Place]bool{}, leavesOf(first.Objects())
	for at, value := range leavesOf(second.Objects()) {
		if before[at] != value {
			volatile[at] = true
		}
	}
	return volatile, nil
}

// leavesOf leaves out CRDs, which are large and hold no generated values of their own.
func leavesOf(objects []object.Object) map[object.Place]any {
	all := map[object.Place]any{}
	for _, o := range objects {
		if o.Type() == object.CRD {
			o = o.With(nil, "spec", "versions")
		}
		maps.Insert(all, o.Leaves())
	}
	return all
}
