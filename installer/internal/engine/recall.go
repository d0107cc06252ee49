package engine

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file serves the charts that keep a password by looking up their own Secret, while that Secret is missing.

// desireChart renders a chart, and returns the source as the run is to use it.
func (t Target) desireChart(ctx context.Context, in plan.Input, source *render.Source) (plan.Desired, *render.Source, error) {
	var missing sync.Map
	watched := standingIn(source, func(id object.ID) object.Object {
		missing.Store(id, true)
		return nil
	})
	desired, refusal := renderDesired(in, watched, in.Goal.Once)
	wanted := map[object.ID]bool{}
	for id := range missing.Range {
		wanted[id.(object.ID)] = true
	}
	if len(wanted) == 0 {
		return desired, source, refusal
	}
	recorded, err := t.lastManifests(ctx, in.History)
	if err != nil {
		return desired, source, err
	}

	// A chart leaves out a Secret that it writes only once, so that one has to be seen as missing.
	rendered := byID(desired.Objects)
	maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return !wanted[id] && refusal == nil })
	for len(recorded) > 0 {
		recalling := standingIn(source, func(id object.ID) object.Object { return recorded[id] })
		recalled, err := renderDesired(in, recalling, in.Goal.Once)
		stays, before := byID(recalled.Objects), len(recorded)
		maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return stays[id] == nil })
		if err == nil && len(recorded) == before {
			return recalled, recalling, nil
		}
	}
	if refusal != nil {
		return desired, source, refusal
	}
	return withFinalChecksums(in, standingIn(source, func(id object.ID) object.Object { return rendered[id] }), desired), source, nil
}

// standingIn returns a source whose lookups find what standIn gives for a missing Secret.
func standingIn(source *render.Source, standIn func(object.ID) object.Object) *render.Source {
	return source.WithLookup(func(q renderer.Query) (object.Object, error) {
		found, err := source.Lookup(q)
		if found != nil || err != nil || q.Kind != object.Secret.Kind || q.Name == "" {
			return found, err
		}
		secret := standIn(object.NewID(object.Secret, q.Namespace, q.Name))
		if secret == nil {
			return nil, nil
		}
		return shape.Of(secret, nil).Normalize(secret), nil
	})
}

// lastManifests is the Secrets of the last revision that installed something, also if an uninstall has followed it.
func (t Target) lastManifests(ctx context.Context, h *record.History) (secrets map[object.ID]object.Object, err error) {
	last := h.Installed()
	if last == nil {
		last, _ = h.RollbackTarget(0) // there is none before the first install
	}
	if last == nil {
		return nil, nil
	}
	if last, err = t.Store().WithContent(ctx, last); err != nil {
		return nil, err
	}
	secrets = map[object.ID]object.Object{}
	for _, e := range last.Installs().Entries {
		if e.Manifest.Traits().HoldsSecrets {
			secrets[e.Manifest.ID()] = e.Manifest
		}
	}
	return secrets, nil
}

// withFinalChecksums gives pods the annotations that they will be rendered with once the chart finds its
// Secrets, so that the next run does not roll them. Any other difference may be meant for a first install.
func withFinalChecksums(in plan.Input, finding *render.Source, desired plan.Desired) plan.Desired {
	later := renderLeniently(in, finding, in.Goal.Settings, desired.Once)
	for i, o := range desired.Objects {
		if o.PodSpecPath() == nil || later[o.ID()] == nil {
			continue
		}
		final := maps.Collect(later[o.ID()].Leaves())
		desired.Objects[i] = o.WithLeaves(func(at object.Place, value any) any {
			if strings.Contains(at.Path, "/template/metadata/annotations/") && final[at] != nil {
				return final[at]
			}
			return value
		})
	}
	return desired
}
