package desire

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file says which generated values the cluster half keeps, and which of those it tells the namespace half.

// withNote keeps, in the cluster scope, the values that its objects depend on, and notes those that the other half's depend on too.
func (d *Desirer) withNote(ctx context.Context, desired Desired) Desired {
	s := d.snapshot
	if s.Scope != record.ClusterScope || d.Goal.Action == record.Uninstall {
		return desired
	}
	desired.Note, desired.Notes = &record.Note{Version: d.Goal.Version, Source: d.Goal.Source, Follows: s.Partner.History.LastWhole().Number}, ""
	for _, o := range desired.Objects {
		if s.Covers(o.ID()) {
			desired.Note.Objects = append(desired.Note.Objects, o.ID())
		}
	}
	desired.Note.Digest = DigestOutside(desired.Objects, s.Target().Namespace)
	if d.Source == nil {
		desired.Note.Generated = d.notedAgain(desired.Generated)
		return desired
	}
	store := desired.Generated
	if len(store.Values) == 0 {
		return desired
	}
	isInside := func(id object.ID) bool { return !s.Covers(id) }
	use := d.usageIn(ctx, desired)
	own := use.valuesOf(s.Covers, store.Keys())
	shared := store.Only(use.valuesOf(isInside, own)...)
	desired.Note.Generated = withoutUnusedKeys(shared, store.Only(own...), store, use, isInside)
	// What it has held before stays, for a part that is switched on again.
	desired.Generated.Values = store.Only(slices.Concat(own, d.Goal.Generated.Keys())...).Values
	return desired
}

// usage tells which objects depend on which values.
type usage struct {
	store    generated.Store
	landings generated.Landings
	// changedBy lists the objects that differ when some values are made anew. What differs in every render does not count,
	// nor does an annotation: a checksum needs no more than some value to cover.
	changedBy func([]generated.Key) []object.ID
}

func (d *Desirer) usageIn(ctx context.Context, desired Desired) usage {
	store := desired.Generated
	fieldsWith := func(store generated.Store) map[object.Place]string {
		made, _ := d.renderAfresh(ctx, store, desired) // a refusal shows no use, and so shares nothing
		return generated.Fields(made.Objects...)
	}
	first, second := fieldsWith(store), fieldsWith(store)
	return usage{store, store.Landings(desired.Objects...), func(keys []generated.Key) []object.ID {
		var changed []object.ID
		for at, text := range fieldsWith(store.ToMakeAnew(keys...)) {
			if text != first[at] && first[at] == second[at] && !at.IsAnnotation() && !isNameOfNoise(at.Object, first, second) {
				changed = append(changed, at.Object)
			}
		}
		return changed
	}}
}

// isNameOfNoise reports whether an object is one of those that get another name in every render.
func isNameOfNoise(id object.ID, first, second map[object.Place]string) bool {
	if _, isKnown := first[object.Place{Object: id, Path: "/kind"}]; isKnown {
		return false
	}
	for at := range first {
		if _, stays := second[at]; !stays && at.Object.Type() == id.Type() {
			return true
		}
	}
	return false
}

// valuesOf picks the values that some of the objects depend on.
func (u usage) valuesOf(counts func(object.ID) bool, among []generated.Key) []generated.Key {
	var held, others []generated.Key
	for _, key := range among {
		if u.isHeldBy(counts, u.store.Values[key].Texts()...) {
			held = append(held, key)
		} else {
			others = append(others, key)
		}
	}
	return append(held, culprits(others, func(keys []generated.Key) bool { return slices.ContainsFunc(u.changedBy(keys), counts) })...)
}

func (u usage) isHeldBy(counts func(object.ID) bool, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(u.landings[strings.TrimSpace(text)], func(at object.Place) bool { return counts(at.Object) })
	})
}

// withoutUnusedKeys leaves a certificate's private key out of the note where the namespace only trusts the certificate.
func withoutUnusedKeys(shared, own, all generated.Store, use usage, isInside func(object.ID) bool) generated.Store {
	values := maps.Clone(shared.Values)
	for key, value := range shared.Values {
		if value.Certificate() == nil || use.isHeldBy(isInside, object.AsMap(value.Data).Str("Key")) {
			continue
		}
		signed := all.SignedBy(value)
		// A bundle's own template signs anew in every render, whether or not the result is used.
		hasToSign := slices.ContainsFunc(signed, func(leaf generated.Key) bool { return value.Family == generated.Named || !own.Has(leaf) })
		if hasToSign {
			continue
		}
		values[key] = value.WithoutKey()
		for _, leaf := range signed {
			if !shared.Has(leaf) {
				values[leaf] = all.Values[leaf].WithoutKey()
			}
		}
	}
	return generated.Store{}.With(values)
}

// notedAgain is what the last note has shared of the cluster half's values, as those are now.
func (d *Desirer) notedAgain(own generated.Store) generated.Store {
	note := d.snapshot.Partner.History.Note
	if note == nil {
		return generated.Store{}
	}
	shared := own.Only(note.Generated.Keys()...)
	for key, value := range shared.Values {
		if note.Generated.Values[key].LacksKey() {
			shared.Values[key] = value.WithoutKey()
		}
	}
	return shared
}
