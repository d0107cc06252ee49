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
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file keeps what runs as it is while a Helm release is taken over.

// withHelmsRender renders each release's chart as Helm did, if the bundle holds it. What else the live objects have is then the
// site's, be it from a post-renderer or from reused values, and stays as edits.
func (d *Desirer) withHelmsRender(ctx context.Context, desired Desired, live snapshot.Objects) (Desired, error) {
	d.helmsRender = nil
	for _, component := range slices.Sorted(maps.Keys(d.Goal.Imports)) {
		release := d.Goal.Imports[component]
		asHelm, isHeld := d.asHelmRendered(component, release)
		if !isHeld {
			continue
		}
		store, err := holdingHelmsValues(ctx, asHelm.with(desired.Generated), release.Stored, live)
		if err != nil && !release.IsOwnVersion {
			continue // what Helm has stored will do
		}
		if err == nil && release.IsOwnVersion {
			desired, err = d.rendering().with(store).run(ctx)
		}
		if err != nil {
			return desired, err
		}
		if release.HasFailedUpgrade {
			continue
		}
		base, err := asHelm.with(store).run(ctx)
		if err != nil {
			return desired, err
		}
		d.helmsRender = append(d.helmsRender, slices.DeleteFunc(base.Objects, func(o object.Object) bool { return base.ComponentOf[o.ID()] != component })...)
	}
	return desired, context.Cause(ctx)
}

// asHelmRendered is the rendering with a release's own chart, values and run info. isHeld is false if the bundle lacks that chart.
func (d *Desirer) asHelmRendered(component string, release Import) (r rendering, isHeld bool) {
	r = d.rendering().withSettings(settingsOf(map[string]*adopt.Stored{component: release.Stored}))
	r.RunInfo, r.Lenient = d.Goal.RunInfo.With(component, *release.RunInfo()), true
	// The other parts are where they are.
	for name := range d.Goal.Settings.Values.Map(product.Key) {
		for _, field := range []string{"enabled", "namespace"} {
			if given := d.Goal.Settings.Values.Get(product.Key, name, field); given != nil && d.bundle.HasComponent(name) {
				r.Values = values.Overlay(r.Values, nil).With(given, product.Key, name, field)
			}
		}
	}
	if release.IsOwnVersion || !release.WasDeployed || component != "" || d.Goal.From == "" {
		return r, release.IsOwnVersion && release.WasDeployed
	}
	var err error
	r.source, err = Compile(d.bundle, d.Goal.From)
	return r, err == nil && r.source.Chart != nil && r.source.Chart.HasTemplatesOf(release.Archive)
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
	running := leavesOf(slices.Collect(maps.Values(liveObjects(live))))
	for at, value := range leavesOf(ours.Objects) {
		twin, isRenamed := renamed[at.Object]
		theirs := helms[object.Place{Object: cmp.Or(twin, at.Object), Path: at.Path}]
		cannotBeRepeated := volatile[at] || isRenamed || differInLineEnds(theirs, value) || areChecksums(at, theirs, value) || differInDigests(theirs, value)
		isReadBack := running[at] == value // someone has rotated it since Helm wrote it
		if cannotBeRepeated && theirs != nil && theirs != value && !isReadBack {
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

// digest is a SHA-256 that stands by itself, as that of an image does not.
var digest = regexp.MustCompile(`(^|[\s"'=])[0-9a-f]{64}\b`)

// differInDigests matches texts with a checksum of values in them. Helm 3 keeps a default that is null, and Helm 4 drops it.
func differInDigests(a, b any) bool {
	one, isText := a.(string)
	other, _ := b.(string)
	return isText && digest.MatchString(one) && digest.ReplaceAllString(one, "") == digest.ReplaceAllString(other, "")
}

// droppedFromReleases lists the objects that Helm would delete in an upgrade to the run's version and values.
func (d *Desirer) droppedFromReleases(desired Desired) []record.Entry {
	wanted, charts := object.ByID(desired.Objects), object.ByID(d.helmsRender)
	var dropped []record.Entry
	for component, release := range d.Goal.Imports {
		isRendered := slices.ContainsFunc(release.Manifests, func(o object.Object) bool { return charts[o.ID()] != nil })
		for id, manifest := range object.ByID(release.Manifests) {
			resource, isServed := d.snapshot.API.Nearest(manifest.GVK())
			isSites := release.OnlyTakesOver || isRendered && charts[id] == nil
			isEverPruned := len(manifest.HelmHooks()) == 0 && !id.IsCRD() && !id.IsNamespace()
			if wanted[id] == nil && isServed && resource.Namespaced == (id.Namespace != "") && !isSites && isEverPruned {
				dropped = append(dropped, record.Entry{Manifest: manifest.AsManifest(), Component: component})
			}
		}
	}
	slices.SortFunc(dropped, func(a, b record.Entry) int { return a.Manifest.ID().Compare(b.Manifest.ID()) })
	return dropped
}

// volatilePlaces are those that differ between two first installs at different times.
func volatilePlaces(ctx context.Context, r rendering) (map[object.Place]bool, error) {
	r.Lookup, r.Generated, r.RunInfo = nil, generated.Store{KeepsNulls: r.Generated.KeepsNulls}, nil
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
