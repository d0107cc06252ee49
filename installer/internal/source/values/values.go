// Package values layers the settings that templates see, and checks them against a schema.
package values

import (
	"encoding/json"
	"maps"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// Overlay lays over on top of under, mapping by mapping. A null stays, so that it can
// still remove a default later.
func Overlay(under, over object.Object) object.Object {
	out := object.Object{}
	maps.Copy(out, under)
	for key, value := range over {
		if under.Map(key) != nil && over.Map(key) != nil {
			value = Overlay(under.Map(key), over.Map(key)).Get()
		}
		out[key] = value
	}
	return out
}

// Resolve is Overlay in which a null removes its key.
func Resolve(defaults, given object.Object) object.Object { return defaults.Patched(given) }

// Stored returns a value as it will read back from the record, so that the first run
// renders what later ones do.
func Stored(v any) (any, error) {
	data, err := json.Marshal(map[string]any{"v": v})
	if err != nil {
		return nil, err
	}
	decoded, err := object.Decode(data)
	return decoded["v"], err
}

// AsSettings turns values as they were given into those that a run takes.
func AsSettings(given object.Object) (settings.Settings, error) {
	stored, err := Stored(given)
	return settings.Settings{Values: object.AsMap(stored), Integers: Integers(given)}, err
}
