package desire

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file takes over a Helm release of the bundle's own chart.

// completeGoalForChart gives the goal its moment, and the Helm release that it goes on from.
func (d *Desirer) completeGoalForChart(ctx context.Context) error {
	h := d.snapshot.History
	if d.Goal.Adopts && h.Installed() == nil {
		release := d.ownRelease()
		// An adoption that was cut off may have retired the release already.
		stored, err := d.cluster.HelmRelease(ctx, release, h.Latest() != nil && h.Latest().Adoption != nil)
		if err != nil {
			return fmt.Errorf("reading Helm release '%s': %w", release.Name, err)
		}
		if stored.Chart.Name == d.Source.Chart.Name {
			d.Goal = d.goalImporting(&stored)
			return nil
		}
	}
	d.Goal = d.Goal.withMoment(d.snapshot)
	return nil
}

func (d *Desirer) goalImporting(release *adopt.Stored) Goal {
	g, helms := d.Goal, release.Settings()
	// An adoption that was cut off has recorded Helm's values already.
	if latest := d.snapshot.History.Latest(); latest == nil || latest.Adoption == nil {
		earlier := request.Joined(helms.OfUnknownOrigin(), remembered(d.snapshot))
		g = g.over(d.request, earlier)
	}
	g.Imported = release
	if !release.WasDeployed {
		return g.withMoment(d.snapshot)
	}
	g.From, g.Action = versionOfChart(d.Source, release.Chart.Version), record.Upgrade
	g = g.withMoment(d.snapshot)
	isSameChart := g.From == g.Version && d.Source.Chart.HasTemplatesOf(release.Archive)
	g.OnlyTakesOver = isSameChart && object.Equal(g.Settings.Values, values.Overlay(helms.Values, nil))
	switch {
	case g.KeepsMoment: // an adoption that was cut off
	case g.OnlyTakesOver:
		g.Moment, g.KeepsMoment = release.Moment(), true
	default:
		g.Moment.Revision = release.Revision + 1
	}
	return g
}

// withHelmsRender renders the release's version as Helm did, if the bundle holds it. What else the live objects have is then the
// site's, be it from a post-renderer or from reused values, and stays as edits.
func (d *Desirer) withHelmsRender(ctx context.Context, desired Desired, live snapshot.Objects) (Desired, error) {
	release := d.Goal.Imported
	if release == nil || !release.WasDeployed || !d.bundle.Has(d.Goal.From) {
		return desired, nil
	}
	asHelm, isOwnVersion := d.rendering().with(desired.Generated).withSettings(release.Settings()), d.Goal.From == d.Goal.Version
	asHelm.Moment, asHelm.Lenient = release.Moment(), true
	var err error
	if !isOwnVersion {
		if asHelm.source, err = Compile(d.bundle, d.Goal.From); err != nil {
			return desired, err
		}
	}
	store, err := holdingHelmsValues(ctx, asHelm, release, live)
	if err != nil && !isOwnVersion {
		return desired, context.Cause(ctx) // what Helm has stored will do
	}
	if err == nil && isOwnVersion {
		desired, err = d.rendering().with(store).run(ctx)
	}
	if err != nil || release.HasFailedUpgrade || !asHelm.source.Chart.HasTemplatesOf(release.Archive) {
		return desired, err
	}
	base, err := asHelm.with(store).run(ctx)
	d.helmsRender = base.Objects
	return desired, err
}

// holdingHelmsValues keeps what Helm has made of random values and of the time, where they cannot be read
// back: a checksum, for one, is of other passwords than those in the Secret. A change of the rendered text ends that.
func holdingHelmsValues(ctx context.Context, asHelm rendering, release *adopt.Stored, live snapshot.Objects) (generated.Store, error) {
	ours, err := asHelm.run(ctx)
	if err == nil && len(ours.Generated.NewerThan(asHelm.Generated).Values) > 0 {
		ours, err = asHelm.with(readBack(ours, asHelm.Generated, liveObjects(live))).run(ctx)
	}
	if err != nil {
		return ours.Generated, err
	}
	volatile, err := volatilePlaces(ctx, asHelm)
	renamed, helms, store := randomlyNamed(ours.Objects, release.Manifests), leavesOf(release.Manifests), ours.Generated
	for at, value := range leavesOf(ours.Objects) {
		twin, isRenamed := renamed[at.Object]
		theirs := helms[object.Place{Object: cmp.Or(twin, at.Object), Path: at.Path}]
		cannotBeRepeated := volatile[at] || isRenamed || differInLineEnds(theirs, value) || areChecksums(at, theirs, value)
		if cannotBeRepeated && theirs != nil && theirs != value {
			store = store.Holding(at, value, theirs)
		}
	}
	return store, err
}

var checksum = regexp.MustCompile(`^[0-9a-f]{8,}$`)

// areChecksums matches two that pods bear. As an edit, Helm's would conflict with the next change of what it covers.
func areChecksums(at object.Place, a, b any) bool {
	return strings.Contains(at.Path, "/template/metadata/") && checksum.MatchString(fmt.Sprint(a)) && checksum.MatchString(fmt.Sprint(b))
}

// droppedFromRelease lists the objects that Helm would delete in an upgrade to the run's version and values.
func (d *Desirer) droppedFromRelease(desired Desired) []object.Object {
	release := d.Goal.Imported
	if release == nil || d.Goal.OnlyTakesOver {
		return nil
	}
	wanted, charts := object.ByID(desired.Objects), object.ByID(d.helmsRender)
	var dropped []object.Object
	for id, manifest := range object.ByID(release.Manifests) {
		resource, isServed := d.snapshot.API.Nearest(manifest.GVK())
		isSites := d.helmsRender != nil && charts[id] == nil
		if wanted[id] == nil && isServed && resource.Namespaced == (id.Namespace != "") && !isSites && len(manifest.HelmHooks()) == 0 && !id.IsCRD() && !id.IsNamespace() {
			dropped = append(dropped, manifest.AsManifest())
		}
	}
	slices.SortFunc(dropped, func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
	return dropped
}

// volatilePlaces are those that differ between two first installs at different times.
func volatilePlaces(ctx context.Context, r rendering) (map[object.Place]bool, error) {
	r.Lookup, r.Generated, r.Moment = nil, generated.Store{}, nil
	first, err := r.run(ctx)
	if err != nil {
		return nil, err
	}
	r.ClockAhead = 400*24*time.Hour + time.Hour + time.Minute + time.Second
	second, err := r.run(ctx)
	if err != nil {
		return nil, err
	}
	volatile, before := map[object.Place]bool{}, leavesOf(first.Objects)
	for at, value := range leavesOf(second.Objects) {
		if before[at] != value {
			volatile[at] = true
		}
	}
	return volatile, nil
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
	own, theirs := object.ByID(ours), object.ByID(helms)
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

// leavesOf leaves out the schemas of CRDs, which are large and hold nothing that changes by itself.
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
