// Package delivery finds every image that a site may need, which one render does not show.
package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// Options say what a delivery is for.
type Options struct {
	Versions []*bundle.Version
	Settings settings.Settings
	// KubeVersions are those of the sites. With none, the usual one is assumed.
	KubeVersions, APIVersions []string
	// OnlyRendered leaves out what only a switch turns on.
	OnlyRendered bool
}

// Image is one that a delivery holds.
type Image struct {
	Ref imageref.Ref
	// Reason is the first occasion on which it is used.
	Reason string
	// IsOptional is set if only a switch turns it on. FollowsCluster is set if another Kubernetes would need another one.
	IsOptional, FollowsCluster bool
}

// occasion is one render.
type occasion struct {
	source *render.Source
	req    render.Request
	reason string
	// isOptional is set if the values are not the ones that were given, and so may not render.
	isOptional bool
	images     []imageref.Ref
}

// Images lists them, sorted.
func Images(ctx context.Context, opts Options) ([]Image, error) {
	var all []*occasion
	var followers []imageref.Ref
	for _, v := range withRequiredStops(opts.Versions) {
		source, err := render.Compile(v)
		if err != nil {
			return nil, err
		}
		for _, kubeVersion := range orOne(opts.KubeVersions) {
			req := render.Request{Namespace: v.Bundle.Namespace, Settings: opts.Settings}
			if req.Cluster, err = render.AssumedCluster(kubeVersion, opts.APIVersions); err != nil {
				return nil, err
			}
			first := occasion{source: source, req: req, reason: "version " + v.Name}
			if !slices.Contains(opts.Versions, v) {
				first.reason += ", a required stop"
			}
			more, err := first.expand(ctx, opts.OnlyRendered)
			if err != nil {
				return nil, err
			}
			all, followers = append(all, more...), append(followers, more[0].ofItsCluster(ctx)...)
		}
	}
	_ = parallel.Each(len(all), runtime.GOMAXPROCS(0), func(i int) error {
		if o := all[i]; o.images == nil {
			o.images = o.source.ImagesFor(ctx, o.req)
		}
		return nil
	})
	return merged(all, followers), context.Cause(ctx)
}

func orOne(texts []string) []string {
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

// withRequiredStops adds each version that an upgrade to one of them has to go through.
func withRequiredStops(versions []*bundle.Version) []*bundle.Version {
	all := slices.Clone(versions)
	for _, to := range versions {
		origins := []*semver.Version{semver.New(0, 0, 0, "", "")}
		for _, v := range to.Bundle.Versions {
			origins = append(origins, v.Number)
		}
		for _, from := range origins {
			for _, stop := range to.Bundle.Path(from, to) {
				if !slices.Contains(all, stop) {
					all = append(all, stop)
				}
			}
		}
	}
	return all
}

// expand renders a first install, and lists it with the occasions that follow from it.
func (o occasion) expand(ctx context.Context, onlyRendered bool) ([]*occasion, error) {
	release, err := o.source.Render(ctx, o.req)
	if err != nil {
		return nil, err
	}
	if len(release.Unmatched) > 0 && !strings.Contains(o.reason, "stop") {
		return nil, fmt.Errorf("the patch for %s matches no object of %s", release.Unmatched[0].ID(), o.reason)
	}
	// Where the templates take the values from the record, they need not be made again.
	o.req.Generated = release.Generated
	o.images = append([]imageref.Ref{}, release.Images...)
	installs := []*occasion{&o}
	if !onlyRendered {
		for _, s := range switchesOf(o.source, o.req) {
			on := occasion{source: o.source, req: o.req, reason: fmt.Sprintf("%s, with %s=true", o.reason, s.key), isOptional: true}
			on.req.Values = s.values
			installs = append(installs, &on)
		}
	}
	if !o.source.TellsUpgradesApart() {
		return installs, nil
	}
	all := slices.Clone(installs)
	for _, install := range installs {
		upgrade := *install
		upgrade.req, upgrade.reason, upgrade.images = o.source.AsUpgrade(install.req), install.reason+", in an upgrade", nil
		all = append(all, &upgrade)
	}
	return all, nil
}

// ofItsCluster lists the images of a first install that the next Kubernetes release would not use.
func (o occasion) ofItsCluster(ctx context.Context) []imageref.Ref {
	cluster := *cmp.Or(o.req.Cluster, &render.Cluster{Version: renderer.OfflineVersion})
	version, err := semver.NewVersion(cluster.Version)
	if err != nil {
		return nil
	}
	cluster.Version = fmt.Sprintf("v%d.%d.%d", version.Major(), version.Minor()+1, version.Patch()+1)
	other := o.req
	other.Cluster = &cluster
	there := o.source.ImagesFor(ctx, other)
	return slices.DeleteFunc(slices.Clone(o.images), func(ref imageref.Ref) bool { return len(there) == 0 || slices.Contains(there, ref) })
}

func merged(all []*occasion, followers []imageref.Ref) []Image {
	byRef := map[imageref.Ref]Image{}
	for _, o := range all {
		for _, ref := range o.images {
			if known, isKnown := byRef[ref]; !isKnown || known.IsOptional && !o.isOptional {
				byRef[ref] = Image{Ref: ref, Reason: o.reason, IsOptional: o.isOptional, FollowsCluster: slices.Contains(followers, ref)}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byRef), func(a, b Image) int { return strings.Compare(a.Ref.String(), b.Ref.String()) })
}
