package desire

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// Compile reads and parses a version. It needs no cluster.
func Compile(b *bundle.Bundle, name string) (*render.Source, error) {
	version, err := b.Find(name)
	if err != nil {
		return nil, err
	}
	return render.Compile(version)
}

// rendering is one way to render a source. Each of its variations returns a copy.
type rendering struct {
	source *render.Source
	render.Request
	ownGroups map[string]bool
	// settled are the generated values that the live objects may still have.
	settled generated.Store
}

// rendering is the run's own.
func (d *Desirer) rendering() rendering {
	api, target := d.snapshot.API, d.snapshot.Target()
	cluster := &render.Cluster{Version: api.Version, APIVersions: api.APIVersions(), Down: api.DownVersions, Namespaced: map[object.Type]bool{}}
	for t, resources := range api.Kinds {
		cluster.Namespaced[t] = resources[0].Namespaced
	}
	return rendering{source: d.Source, ownGroups: d.ownGroups, settled: d.settledValues(), Request: render.Request{
		Name: target.Name, Namespace: target.Namespace, Settings: d.Goal.Settings, RunInfo: d.Goal.RunInfo,
		Generated: d.Goal.Generated, Cluster: cluster, Lookup: d.lookup, Now: d.Goal.Now, Provided: d.provided, FormerComponents: d.former,
	}}
}

func (r rendering) with(values generated.Store) rendering {
	r.Generated = values
	return r
}

func (r rendering) withSettings(s settings.Settings) rendering {
	r.Settings = s
	return r
}

// seeing has each lookup see what change makes of an object. It makes nil of one that is to be missing.
func (r rendering) seeing(change func(object.Object) object.Object) rendering {
	lookup := r.Lookup
	if lookup == nil {
		return r
	}
	r.Lookup = func(q renderer.Query) (object.Object, error) {
		found, err := lookup(q)
		switch {
		case found == nil || err != nil:
			return nil, err
		case q.Name != "":
			return change(found), nil
		}
		var items []object.Object
		for _, item := range found.Maps("items") {
			item = change(item)
			if item != nil {
				items = append(items, item)
			}
		}
		return listOf(q, items), nil
	}
	return r
}

// blindTo has no lookup find some objects.
func (r rendering) blindTo(isHidden func(object.ID) bool) rendering {
	return r.seeing(func(o object.Object) object.Object {
		if isHidden(o.ID()) {
			return nil
		}
		return o
	})
}

// run is the one place where the engine renders.
func (r rendering) run(ctx context.Context) (Desired, error) {
	var readsCluster atomic.Bool
	// A chart that looks up a value finds the one that is to take its place, as it will on the next run.
	pending := generated.NewSubstitution(r.Generated.Since(r.settled))
	watched := r.seeing(func(o object.Object) object.Object {
		readsCluster.Store(true)
		return pending.In(o)
	})
	var lookedUp []object.Object
	missing, lookup := sets.New[object.ID](), watched.Lookup
	if lookup != nil {
		watched.Lookup = func(q renderer.Query) (object.Object, error) {
			found, err := lookup(q)
			if found == nil || q.Name == "" {
				missing.Insert(idOf(q))
			}
			lookedUp = append(append(lookedUp, found), found.Maps("items")...)
			return found, err
		}
	}
	release, err := r.source.Render(ctx, watched.Request)
	if err != nil {
		// A template's error may quote what it has looked up.
		mask := object.Mask{}.WithValues(object.SecretValues(lookedUp...)...).Sparing([]string{r.Name, r.Namespace, "true false"})
		return Desired{}, english.Reworded(err, mask.Hide(err.Error()))
	}
	desired := Desired{
		Objects: release.Objects(), Generated: release.Generated, Notes: release.Notes, Images: release.Images,
		UnmatchedPatches: release.Unmatched, ReadsCluster: readsCluster.Load(), outdated: release.Outdated,
		missing: missing, SecretsLookedUp: object.SecretValues(lookedUp...),
	}
	desired.describeParts(release)
	if r.Registry != "" {
		desired.Findings = append(desired.Findings, ImagesLeftBehind(release)...)
	}
	if r.ownGroups != nil {
		return r.withOwnPrerequisites(ctx, desired)
	}
	return desired, nil
}

// try renders for a comparison, as far as the version's own refusals can be passed over. It returns nil if they cannot.
func (r rendering) try(ctx context.Context) map[object.ID]object.Object {
	r.Lenient = true
	desired, refusal := r.run(ctx)
	if refusal != nil {
		return nil
	}
	return object.ByID(desired.Objects)
}

// ImagesLeftBehind warns of what looks like an image, in a release that was rendered with a registry, and does not name that.
func ImagesLeftBehind(release *render.Release) []finding.Finding {
	var found []finding.Finding
	for _, o := range release.Objects() {
		for _, image := range release.Unmoved(o) {
			f := finding.Warning(code.ImageNotMoved, o.ID(), "%s looks like an image, and is not moved to the registry", image.Word)
			found = append(found, f.WithRemedy("if it is one, copy it there, and name the copy with values or %s", option.Patches))
		}
	}
	return found
}

// EarlierVersions renders the version that is named, or else all that take the run's settings.
func (d *Desirer) EarlierVersions(ctx context.Context, only string, values generated.Store) ([]adopt.Version, error) {
	names := d.bundle.VersionNames()
	if only != "" {
		names = []string{only}
	}
	r := d.rendering().with(values)
	r.RunInfo, r.Lookup = nil, nil // a chart is rendered as it was for a first install
	var versions []adopt.Version
	for _, name := range names {
		var earlier Desired
		var err error
		if r.source, err = Compile(d.bundle, name); err == nil {
			earlier, err = r.run(ctx)
		}
		if err == nil {
			versions = append(versions, adopt.Version{Name: r.source.Version.Name, Objects: earlier.Objects})
		} else if only != "" {
			return nil, fmt.Errorf("%s: %w", option.FromVersion, err)
		}
	}
	return versions, context.Cause(ctx)
}
