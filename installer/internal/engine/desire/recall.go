package desire

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file serves the charts that keep a password by looking up their own Secret, while that Secret is missing.

// draftChart renders a chart. If recorded Secrets have to stand in for missing ones, they do so in all later renders too.
func (d *Desirer) draftChart(ctx context.Context) (Desired, error) {
	var mu sync.Mutex
	missing := map[object.ID]bool{}
	desired, refusal := d.rendering().withStandIns(func(id object.ID) object.Object {
		mu.Lock()
		defer mu.Unlock()
		missing[id] = true
		return nil
	}).run(ctx)
	if ctx.Err() != nil || len(missing) == 0 {
		return desired, refusal
	}
	recorded, err := d.lastSecrets(ctx)
	if err != nil {
		return desired, err
	}
	maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return !missing[id] && refusal == nil })
	for len(recorded) > 0 {
		recalling := d.rendering().withStandIns(func(id object.ID) object.Object { return recorded[id] })
		recalled, err := recalling.run(ctx)
		// A chart leaves out a Secret that it writes only once, so that one has to be seen as missing.
		stays, before := object.ByID(recalled.Objects), len(recorded)
		maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return stays[id] == nil })
		if err == nil && len(recorded) == before {
			d.lookup = recalling.Lookup
			return recalled, nil
		}
	}
	if refusal != nil {
		return desired, refusal
	}
	rendered := object.ByID(desired.Objects)
	later := d.rendering().with(desired.Generated).withStandIns(func(id object.ID) object.Object { return rendered[id] }).try(ctx)
	return withFinalChecksums(desired, later), nil
}

// withStandIns has a lookup find what standIn gives for a missing Secret.
func (r rendering) withStandIns(standIn func(object.ID) object.Object) rendering {
	lookup := r.Lookup
	r.Lookup = func(q renderer.Query) (object.Object, error) {
		found, err := lookup(q)
		isMissingSecret := found == nil && err == nil && q.Kind == object.Secret.Kind && q.Name != ""
		if !isMissingSecret {
			return found, err
		}
		secret := standIn(object.NewID(object.Secret, q.Namespace, q.Name))
		if secret == nil {
			return nil, nil
		}
		return shape.Of(secret, nil).Normalize(secret), nil
	}
	return r
}

// lastSecrets is the Secrets of the last revision that installed something, also if an uninstall has followed it.
func (d *Desirer) lastSecrets(ctx context.Context) (map[object.ID]object.Object, error) {
	last := d.snapshot.History.Active()
	if last == nil || last.Action == record.Uninstall {
		last, _ = d.snapshot.History.RollbackTarget(0) // there is none before the first install
	}
	if last == nil {
		return nil, nil
	}
	last, err := d.cluster.Revision(ctx, d.snapshot.Installation, last)
	if err != nil {
		return nil, err
	}
	secrets := map[object.ID]object.Object{}
	for _, e := range last.Installs().Entries {
		if e.Manifest.Traits().HoldsSecrets {
			secrets[e.Manifest.ID()] = e.Manifest
		}
	}
	return secrets, nil
}

// withFinalChecksums gives pods the annotations that they will be rendered with once the chart finds its
// Secrets, so that the next run does not roll them. Any other difference may be meant for a first install.
func withFinalChecksums(desired Desired, later map[object.ID]object.Object) Desired {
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
