package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds the server's defaults that a manifest now replaces. The last step of a merge keeps
// all that the live object has beyond its base, so such a default has to count as part of the base.

// withReplacedDefaults returns the base, with the default of each field that intent is the first to set.
func (x *isolator) withReplacedDefaults(at place, v view, intent any) any {
	switch {
	case v.base == nil, v.live == nil, intent == nil, object.Equal(v.base, intent), object.Equal(v.base, v.live):
		return v.base
	case allMaps(v.base, v.live, intent):
		base := object.AsMap(v.base)
		for key, wanted := range object.AsMap(intent) {
			value := x.withReplacedDefaults(at.child(key), v.child(key), wanted)
			if base[key] == nil {
				value = x.defaultsIn(at.child(key), v.child(key), object.AsMap(v.live))
			}
			if !object.Equal(value, base[key]) {
				base = base.With(value, key)
			}
		}
		return base.Get()
	case allLists(v.base, v.live, intent) && at.declaredKeys() != nil:
		base, live, wanted := slices.Clone(object.AsList(v.base)), object.AsList(v.live), object.AsList(intent)
		inLive, inIntent := at.align(live, base, true), at.align(wanted, base, true)
		owners := v.owners.ofElements()
		for i, item := range base {
			found := itemAt(live, inLive[i])
			element := view{base: item, live: found, owners: owners.of(found)}
			base[i] = x.withReplacedDefaults(at.element(item), element, itemAt(wanted, inIntent[i]))
		}
		return base
	}
	return v.base
}

// defaultsIn is the part of a live value that the server filled in, without what webhooks and controllers added.
func (x *isolator) defaultsIn(at place, v view, parent object.Object) any {
	if at.isDefault(v.live, parent) || alwaysFilledIn[at.field] {
		return v.live
	}
	live := object.AsMap(v.live)
	if live == nil {
		if x.wasSchemaDefault(at, v) {
			return v.live
		}
		return nil
	}
	found := map[string]any{}
	for key := range live {
		if value := x.defaultsIn(at.child(key), v.child(key), live); value != nil {
			found[key] = value
		}
	}
	return at.collapse(found, len(found), false)
}

// wasSchemaDefault recognises a default that the CRD no longer declares. A writer owns the defaults
// that its write received, and never what a webhook added.
func (x *isolator) wasSchemaDefault(at place, v view) bool {
	isCustom := x.in.Shape.OrUnknown().Name == ""
	return isCustom && !within(at.path, "metadata") && v.owners.onlyOurs()
}
