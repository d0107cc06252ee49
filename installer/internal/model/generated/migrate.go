package generated

import (
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/model/object"
)

// FromOnce reads the one mapping in which the record's formats 1 and 2, and the plan file's format 1, keep all
// that a Store does. They tell its parts apart by their keys.
func FromOnce(once object.Object) Store {
	var s Store
	values := map[Key]Value{}
	for key, stored := range once {
		value := Value{Family: Named, Data: stored}
		switch {
		case key == "davit/held":
			s.Held = object.AsMap(stored)
			continue
		case key == "davit/regenerated":
			s.Renewals = map[string]int64{}
			for ref := range object.AsMap(stored) {
				s.Renewals[ref] = once.Int(key, ref)
			}
			continue
		case strings.HasPrefix(key, "davit/chart/"):
			// What does not decode is a bundle's own value under such a key.
			_ = kjson.UnmarshalCaseSensitivePreserveInts(object.JSON(stored), &value)
		}
		// A value whose place could not be found has its call for one.
		if len(value.Places) == 1 && value.Places[0].Object == (object.ID{}) {
			s.Draws = union(s.Draws, map[string]any{value.Places[0].Path: value.Data})
			continue
		}
		values[Key(key)] = value
	}
	return s.With(values)
}
