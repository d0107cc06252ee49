package desire

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file serves the charts that keep a password by looking up their own Secret, while that Secret is missing.

// draftChart renders a chart. If recorded Secrets have to stand in for missing ones, they do so in all later renders too.
func (d *Desirer) draftChart(ctx context.Context) (Desired, error) {
	var mu sync.Mutex
	missing := map[object.ID]bool{}
	r := d.rendering().with(d.storeInNewSource(ctx))
	desired, refusal := r.withStandIns(func(id object.ID) object.Object {
		mu.Lock()
		defer mu.Unlock()
		missing[id] = true
		return nil
	}).run(ctx)
	if ctx.Err() != nil || len(missing) == 0 && (refusal == nil || len(d.Goal.Generated.Retired) == 0) {
		return desired, refusal
	}
	recorded, err := d.lastSecrets(ctx)
	if err != nil {
		return desired, err
	}
	maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return !missing[id] && refusal == nil })
	for len(recorded) > 0 {
		recalling := r.withStandIns(func(id object.ID) object.Object { return recorded[id] })
		if refusal != nil {
			recalling = recalling.withRetiredKeys()
		}
		recalled, err := recalling.run(ctx)
		// A chart leaves out a Secret that it writes only once, so that one has to be seen as missing.
		stays, before := object.ByID(recalled.Objects), len(recorded)
		maps.DeleteFunc(recorded, func(id object.ID, _ object.Object) bool { return stays[id] == nil })
		if err == nil && len(recorded) == before {
			d.lookup = recalling.Lookup
			return recalled, nil
		}
	}
	return desired, refusal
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
		return normalized(secret), nil
	}
	return r
}

// withRetiredKeys has a lookup find the keys that a Secret has lost with a part that was switched off.
func (r rendering) withRetiredKeys() rendering {
	return r.seeing(func(o object.Object) object.Object { return withKeys(o, r.Generated.RetiredOf(o.ID())) })
}

// withKeys adds those that a Secret lacks.
func withKeys(secret, data object.Object) object.Object {
	for key, value := range data {
		if secret.Get("data", key) == nil {
			secret = secret.With(value, "data", key)
		}
	}
	return secret
}

// lastSecrets is the Secrets that have been retired, and those of the last revision that installed something, also if an uninstall has followed it.
func (d *Desirer) lastSecrets(ctx context.Context) (map[object.ID]object.Object, error) {
	store, secrets := d.Goal.Generated, map[object.ID]object.Object{}
	last := d.snapshot.History.Active()
	if last == nil || last.Action == record.Uninstall {
		last, _ = d.snapshot.History.RollbackTarget(0) // there is none before the first install
	}
	if last != nil {
		last, err := d.cluster.Revision(ctx, d.snapshot.Installation, last)
		if err != nil {
			return secrets, err
		}
		current := generated.NewSubstitution(store.Since(last.Generated))
		for _, e := range last.Installs().Entries {
			if e.Manifest.Traits().HoldsSecrets {
				secrets[e.Manifest.ID()] = normalized(current.In(e.Manifest))
			}
		}
	}
	for _, retired := range store.Retired {
		if id := retired.ID(); secrets[id] == nil {
			secrets[id] = withKeys(retired.With(nil, "data"), store.RetiredOf(id))
		}
	}
	return secrets, nil
}

func normalized(o object.Object) object.Object { return shape.Of(o, nil).Normalize(o) }

// withRetiredSecrets keeps what a chart's Secrets lose of generated values, for the chart to look up if it wants them again.
func (d *Desirer) withRetiredSecrets(desired Desired, live snapshot.Objects) generated.Store {
	store := desired.Generated
	if !d.Goal.HasChart() || len(store.Values) == 0 {
		return store
	}
	wanted, search := object.ByID(desired.Objects), store.Search()
	retired := map[string]object.Object{}
	for _, secret := range slices.Concat(d.recordedManifests(), slices.Collect(maps.Values(store.Retired))) {
		id := secret.ID()
		if !id.Traits().HoldsSecrets {
			continue
		}
		if o := live[id].Live; o != nil && retired[id.LongRef()] == nil {
			secret = withKeys(secret.With(o["data"], "data").With(nil, "stringData"), normalized(secret).Map("data"))
		}
		secret = normalized(secret)
		lost, holdsValue := object.Object{}, false
		for key, text := range secret.Map("data") {
			if wanted[id].Get("data", key) == nil && wanted[id].Get("stringData", key) == nil {
				lost[key] = text
				holdsValue = holdsValue || len(search.TextsIn(object.Place{Object: id, Path: "/data/" + key}, secret.Str("data", key))) > 0
			}
		}
		if earlier := retired[id.LongRef()]; earlier != nil {
			retired[id.LongRef()] = withKeys(earlier, lost)
		} else if holdsValue {
			retired[id.LongRef()] = secret.With(lost, "data")
		}
	}
	store.Retired = retired
	return store
}
