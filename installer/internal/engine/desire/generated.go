package desire

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file takes the generated values from a draft's to their final form.

// finishGenerated goes on from what is live, and then makes anew what is asked for or due.
func (d *Desirer) finishGenerated(ctx context.Context, draft Desired, live snapshot.Objects) (Desired, error) {
	switch {
	case d.Source == nil:
		return d.withLiveValuesInRecord(draft, live), nil
	case d.request.Approval != nil:
		// A value that has been rotated since the plan was saved changes the objects, which then depart from the plan.
		desired, err := d.withRotations(ctx, draft, draft.Generated, live)
		if err == nil {
			_, err = d.withHelmsRender(ctx, desired, live)
		}
		return desired, err
	}
	desired, stored, err := d.withValuesOfWholeRun(ctx, draft, live)
	if err != nil {
		return desired, err
	}
	desired, stored = d.withNullsOfHelm3(ctx, desired, stored)
	if desired, err = d.withLiveValues(ctx, desired, stored, live); err != nil {
		return desired, err
	}
	if desired, err = d.withHelmsRender(ctx, desired, live); err != nil {
		return desired, err
	}
	return d.renew(ctx, desired, live)
}

// withLiveValues sees to it that a value which is live stays, whether Helm has made it, or a person.
func (d *Desirer) withLiveValues(ctx context.Context, draft Desired, stored generated.Store, live snapshot.Objects) (desired Desired, err error) {
	existing, err := d.existingTwins(ctx, draft, stored, live)
	if err != nil {
		return draft, err
	}
	desired, err = d.withRotations(ctx, draft, readBack(draft, stored, existing), live)
	if err != nil {
		return desired, err
	}
	if standIns := d.standIns(ctx, desired, stored, existing); len(standIns) > 0 {
		store := desired.Generated
		store.StandIns = slices.Concat(store.StandIns, standIns)
		if desired, err = d.rendering().with(store).run(ctx); err != nil {
			return desired, err
		}
	}
	if store, holds := d.holdingUntraced(ctx, desired, stored, existing); holds {
		if desired, err = d.rendering().with(store).run(ctx); err != nil {
			return desired, err
		}
	}
	desired.Generated = d.withValuesLookedUp(ctx, desired, existing)
	return desired, nil
}

// settledValues are those of the last run that came to its end.
func (d *Desirer) settledValues() generated.Store {
	if completed := d.snapshot.History.Completed(); completed != nil {
		return completed.Generated
	}
	return generated.Store{}
}

// withFinalStore notes what has become of each value, now that the objects are known.
func (d *Desirer) withFinalStore(desired Desired, live snapshot.Objects) Desired {
	// A chart draws nothing for a value that it looks up, and yet goes on using it.
	desired.Generated = desired.Generated.InUseBy(desired.Objects...)
	desired.Generated = d.withRetiredSecrets(desired, live)
	desired.Replacements = desired.Generated.Since(d.settledValues())
	return desired
}

// recordedManifests lists those of the revisions that live objects may have come from, the newest first.
func (d *Desirer) recordedManifests() []object.Object {
	var manifests []object.Object
	for _, r := range slices.Backward(d.snapshot.History.Current()) {
		for _, e := range r.Installs().Entries {
			manifests = append(manifests, e.Manifest)
		}
	}
	return manifests
}

func liveObjects(seen snapshot.Objects) map[object.ID]object.Object {
	live := map[object.ID]object.Object{}
	for id, o := range seen {
		if o.Live != nil {
			live[id] = o.Live
		}
	}
	return live
}

// culprits finds the keys that have some effect, with few trials if few have it.
func culprits(keys []generated.Key, haveEffect func([]generated.Key) bool) []generated.Key {
	switch {
	case len(keys) == 0 || !haveEffect(keys):
		return nil
	case len(keys) == 1:
		return keys
	}
	half := len(keys) / 2
	return slices.Concat(culprits(keys[:half], haveEffect), culprits(keys[half:], haveEffect))
}

// storeInNewSource lets the values follow a changed chart under the last run's settings. A part that the new settings switch off
// then has its values still, and they are not taken for those of one that is new.
func (d *Desirer) storeInNewSource(ctx context.Context) generated.Store {
	store, latest := d.Goal.Generated, d.snapshot.History.Latest()
	if len(store.Values) == 0 || latest == nil || latest.IsOf(d.Goal.Version, d.Goal.Source) || object.Equal(latest.Settings.Values, d.Goal.Settings.Values) {
		return store
	}
	r := d.rendering().withSettings(latest.Settings)
	r.Lenient = true
	before, _ := r.run(ctx) // after a refusal, no value has followed
	followed := map[generated.Key]generated.Value{}
	for key, value := range store.Values {
		if now, isThere := before.Generated.Values[key]; isThere && !now.Dropped && object.Equal(now.Data, value.Data) {
			followed[key] = now
		}
	}
	return store.With(followed)
}
