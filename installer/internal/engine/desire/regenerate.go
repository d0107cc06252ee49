package desire

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file makes generated values anew.

// renew does so for the values that the request names and for the certificates that are due, wherever they stand.
func (d *Desirer) renew(ctx context.Context, desired Desired, live snapshot.Objects) (Desired, error) {
	desired.outdated = append(desired.outdated, d.outdatedBehindLookups(ctx, desired)...)
	due := d.certificatesToRenew(desired, live)
	if len(d.request.Regenerate)+len(due) == 0 {
		return desired, nil
	}
	whole := d.withUntouched(ctx, desired, live)
	named, err := d.namedValues(ctx, whole)
	if err != nil {
		return desired, err
	}
	store := desired.Generated
	before, err := d.renderAfresh(ctx, store, whole)
	if err != nil {
		return desired, err
	}
	after, err := d.renderAfresh(ctx, before.Generated.Recertifying(due...).ToMakeAnew(append(named, store.HashesOf(named)...)...), whole)
	if err != nil {
		return desired, err
	}
	replacements := store.ChangesIn(after.Generated, whole.Objects)
	replacements = append(replacements, generated.Consequences(before.Objects, after.Objects, replacements)...)
	store = store.Replacing(after.Generated, replacements)

	substitution := generated.NewSubstitution(replacements)
	renewed, err := d.rendering().with(store).run(ctx)
	if err != nil {
		return desired, err
	}
	rendered := object.ByID(renewed.Objects)
	for id, o := range object.ByID(whole.Objects) {
		differs := whole.Untouched[id] && !object.Equal(o, substitution.In(o)) || rendered[id] != nil && !object.Equal(o, rendered[id])
		if differs && id.Traits().HoldsKeys {
			store = store.Renewing(id)
		}
	}
	return d.rendering().with(store).run(ctx)
}

// target is an object, or one of its keys.
type target struct {
	id object.ID
	// key is "" for all of the object.
	key string
}

// covers goes by kind and name for a chart's places, whose namespace may have been left open.
func (t target) covers(at object.Place) bool {
	isSameObject := at.Object.Type() == t.id.Type() && at.Object.Name == t.id.Name && cmp.Or(at.Object.Namespace, t.id.Namespace) == t.id.Namespace
	return isSameObject && (t.key == "" || at.Path == "/data/"+t.key)
}

// findTarget reads KIND/NAME or KIND/NAME:KEY. A name may hold a colon too.
func findTarget(ref string, objects []object.Object) (target, error) {
	fitting := func(ref string) []object.Object {
		return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return !o.ID().Is(ref) })
	}
	found, key := fitting(ref), ""
	if colon := strings.LastIndex(ref, ":"); len(found) == 0 && colon >= 0 && colon < len(ref)-1 {
		found, key = fitting(ref[:colon]), ref[colon+1:]
	}
	switch {
	case len(found) == 0:
		return target{}, fmt.Errorf("%s: this version has no object %q; name one as KIND/NAME, or one of its keys as KIND/NAME:KEY", option.Regenerate, ref)
	case found[0].ID() != found[len(found)-1].ID():
		return target{}, fmt.Errorf("%s: %q fits several objects; name one as KIND/NAMESPACE/NAME", option.Regenerate, ref)
	}
	t := target{found[0].ID(), key}
	if len(t.fieldsIn(found)) == 0 {
		return t, fmt.Errorf("%s: %s has no key %q", option.Regenerate, t.id, key)
	}
	return t, nil
}

func (t target) fieldsIn(objects []object.Object) map[object.Place]string {
	fields := generated.Fields(slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.ID() != t.id })...)
	maps.DeleteFunc(fields, func(at object.Place, _ string) bool { return !t.covers(at) })
	return fields
}

// namedValues lists the values that the request asks to make anew.
func (d *Desirer) namedValues(ctx context.Context, desired Desired) ([]generated.Key, error) {
	store := desired.Generated
	landings := store.Landings(desired.Objects...)
	var all []generated.Key
	for _, ref := range d.request.Regenerate {
		t, err := findTarget(ref, desired.Objects)
		if err != nil {
			return nil, err
		}
		keys := slices.DeleteFunc(store.Keys(), func(key generated.Key) bool {
			value := store.Values[key]
			isDrawnForIt := !value.Dropped && slices.ContainsFunc(value.Fields(), t.covers)
			return !isDrawnForIt && !slices.ContainsFunc(landings.Of(value), t.covers)
		})
		keys = append(keys, culprits(namedValuesUnseen(store, desired.Objects), func(keys []generated.Key) bool {
			other := d.rendering().with(store.ToMakeAnew(keys...)).try(ctx)
			return other != nil && !maps.Equal(t.fieldsIn(desired.Objects), t.fieldsIn([]object.Object{other[t.id]}))
		})...)
		switch {
		case len(keys) == 0 && t.key != "":
			return nil, fmt.Errorf("%s: the key %q of %s holds no generated value", option.Regenerate, t.key, t.id)
		case len(keys) == 0:
			return nil, fmt.Errorf("%s: %s holds no generated value", option.Regenerate, t.id)
		}
		all = append(all, keys...)
	}
	return all, nil
}
