package desire

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about generated values that someone has replaced in a live object. That is an edit like any other for as long
// as its field stays as it is. Once a run changes, moves, copies or deletes the field, the live value becomes the stored one.

// rotations lists what has taken the place of the store's values in the live objects.
func (d *Desirer) rotations(store generated.Store, live snapshot.Objects) []generated.Replacement {
	if len(store.Values) == 0 {
		return nil
	}
	found := store.Search().ReadBack(d.recordedManifests(), liveObjects(live))
	if len(found) == 0 {
		return nil
	}
	// An unfinished run leaves some objects as one revision has them, and some as another does.
	written, owners := sets.New[string](), store.ByText()
	for _, r := range store.Since(d.settledValues()) {
		written.Insert(r.Old)
	}
	recorded := map[object.Place][]string{}
	for _, manifest := range d.recordedManifests() {
		for at, text := range generated.Fields(manifest) {
			recorded[at] = append(recorded[at], text)
		}
	}
	return slices.DeleteFunc(found, func(r generated.Replacement) bool {
		at := r.At[0]
		wasRendered := slices.ContainsFunc(recorded[at], func(text string) bool { return generated.HoldsInstead(text, r) })
		_, isAnothers := owners[r.New]
		return at.IsAnnotation() || wasRendered || isAnothers || written.Has(r.New) || d.isOfClusterHalf(owners[r.Old])
	})
}

// rotationsToAdopt lists those that cannot stay edits if the installation is to have some objects.
func (d *Desirer) rotationsToAdopt(store generated.Store, objects []object.Object, live snapshot.Objects) []generated.Replacement {
	rotations := d.rotations(store, live)
	if len(rotations) == 0 {
		return nil
	}
	manifests := d.recordedManifests()
	slices.Reverse(manifests)
	recorded, wanted, search := generated.Fields(manifests...), generated.Fields(objects...), store.Search()
	landings, comingLandings, disputed := search.Landings(manifests...), search.Landings(objects...), disputedAmong(rotations)
	return slices.DeleteFunc(rotations, func(r generated.Replacement) bool {
		at := r.At[0]
		isRegenerated := slices.ContainsFunc(d.request.Regenerate, func(ref string) bool {
			t, _ := findTarget(ref, manifests) // a wrong one is reported later
			return slices.ContainsFunc(landings[r.Old], t.covers)
		})
		isDiscarded := d.request.Resets(at.Object) && slices.Contains(search.TextsIn(at, wanted[at]), r.Old)
		isRotatedIn := func(held object.Place) bool {
			return generated.HoldsInstead(generated.Fields(live[held.Object].Live)[held], r)
		}
		changesWhereRotated := slices.ContainsFunc(landings[r.Old], func(held object.Place) bool { return wanted[held] != recorded[held] && isRotatedIn(held) })
		// While a key of its own still has the old value, the edit may be meant for one object alone.
		isGivenUp := !slices.ContainsFunc(landings[r.Old], func(held object.Place) bool {
			return generated.IsKey(held) && slices.Contains(generated.Layers(recorded[held]), r.Old) && !isRotatedIn(held)
		})
		getsNewCopy := slices.ContainsFunc(comingLandings[r.Old], func(to object.Place) bool { return !to.IsAnnotation() && !slices.Contains(landings[r.Old], to) })
		isDisturbed := wanted[at] != recorded[at] || changesWhereRotated || isRegenerated || getsNewCopy && isGivenUp
		return isDiscarded || !isDisturbed || disputed.Has(r.Old)
	})
}

// withRotations renders a draft again with a store, and with the rotations that cannot stay edits.
func (d *Desirer) withRotations(ctx context.Context, draft Desired, store generated.Store, live snapshot.Objects) (Desired, error) {
	if rotations := d.rotationsToAdopt(store, draft.Objects, live); len(rotations) > 0 {
		store = d.rotated(ctx, draft, store, rotations)
	}
	if store.HasSameValues(draft.Generated) {
		return draft, nil
	}
	return d.rendering().with(store).run(ctx)
}

// rotated also notes what follows from some rotations, such as a hash, since a rollback renders nothing.
func (d *Desirer) rotated(ctx context.Context, draft Desired, store generated.Store, rotations []generated.Replacement) generated.Store {
	hashes := slices.DeleteFunc(store.Keys(), func(key generated.Key) bool { return !store.Values[key].Family.IsDerived() })
	// A chart that looks up the password has hashed the new one already.
	before, errBefore := d.renderAfresh(ctx, store.Replacing(d.Goal.Generated.Only(hashes...), nil), draft)
	after, errAfter := d.renderAfresh(ctx, before.Generated.Rotating(rotations), draft)
	if errBefore != nil || errAfter != nil {
		return store.Rotating(rotations)
	}
	rehashed := after.Generated.Only(hashes...)
	changes := before.Generated.ChangesIn(rehashed, before.Objects)
	consequences := generated.ConsequencesOfRotations(before.Objects, after.Objects, slices.Concat(rotations, changes))
	return store.Rotating(rotations).Replacing(rehashed, append(changes, consequences...))
}

// isOfClusterHalf reports whether a run of the namespace half has a value from the other, and so cannot change it.
func (d *Desirer) isOfClusterHalf(key generated.Key) bool {
	note := d.snapshot.History.Note
	return d.snapshot.Scope == record.NamespaceScope && note != nil && note.Generated.Has(key)
}

// withLiveValuesInRecord is for the commands that render nothing.
func (d *Desirer) withLiveValuesInRecord(draft Desired, live snapshot.Objects) Desired {
	switch d.request.Command {
	case request.Uninstall:
		draft.Generated = draft.Generated.Rotating(d.rotationsToAdopt(draft.Generated, nil, live))
		draft.Generated = d.holdingDisputed(draft.Generated, live)
	case request.Rollback:
		return d.withLiveValuesRestored(draft, live)
	default:
	}
	return draft
}

// disputedAmong finds the values that have been rotated to several others, each in its own place.
func disputedAmong(rotations []generated.Replacement) sets.Set[string] {
	seen, disputed := sets.New[string](), sets.New[string]()
	for _, r := range rotations {
		if seen.Has(r.Old) {
			disputed.Insert(r.Old)
		}
		seen.Insert(r.Old)
	}
	return disputed
}

// holdingDisputed keeps those for a later install, field by field.
func (d *Desirer) holdingDisputed(store generated.Store, live snapshot.Objects) generated.Store {
	rotations := d.rotations(store, live)
	disputed := disputedAmong(rotations)
	for _, manifest := range d.recordedManifests() {
		for _, r := range rotations {
			if at := r.At[0]; at.Object == manifest.ID() && disputed.Has(r.Old) {
				store = store.Holding(at, generated.Fields(manifest)[at], generated.Fields(live[at.Object].Live)[at])
			}
		}
	}
	return store
}
