// Package generated holds the values that templates draw once and an installation keeps: passwords, keys and certificates.
// Its types are part of the formats of the record and of the plan file.
package generated

import (
	"bytes"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// Key names a value in a store.
type Key string

// Store is all that an installation has generated. It is never changed: each method returns a copy.
type Store struct {
	Values map[Key]Value `json:"values,omitempty"`
	// Held keeps what Helm made of values that cannot be read back, such as a checksum of them. Each entry stands in
	// for one rendered text in one place, for as long as that stays the same.
	Held map[string]any `json:"held,omitempty"`
	// Renewals counts how often each object's values were made anew. The pods that read the object roll with the count.
	Renewals map[string]int64 `json:"renewals,omitempty"`
}

// Keys lists the values' keys in order.
func (s Store) Keys() []Key { return slices.Sorted(maps.Keys(s.Values)) }

// Has reports whether the store holds a value.
func (s Store) Has(key Key) bool {
	_, has := s.Values[key]
	return has
}

// IsZero reports whether the store holds nothing.
func (s Store) IsZero() bool { return len(s.Values)+len(s.Held)+len(s.Renewals) == 0 }

// Equal reports whether two stores would be written alike.
func (s Store) Equal(other Store) bool { return bytes.Equal(object.JSON(s), object.JSON(other)) }

// With is the store with more values, which take the place of any of the same key.
func (s Store) With(values map[Key]Value) Store {
	s.Values = union(s.Values, values)
	return s
}

// Without is the store less some values.
func (s Store) Without(keys ...Key) Store {
	s.Values = maps.Clone(s.Values)
	for _, key := range keys {
		delete(s.Values, key)
	}
	return s
}

// Under is the store with all of another laid over it.
func (s Store) Under(over Store) Store {
	return Store{Values: union(s.Values, over.Values), Held: union(s.Held, over.Held), Renewals: union(s.Renewals, over.Renewals)}
}

func union[K comparable, V any](under, over map[K]V) map[K]V {
	if len(over) == 0 {
		return under
	}
	all := make(map[K]V, len(under)+len(over))
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// Holding is the store in which a live value stands in for what is rendered in a place.
func (s Store) Holding(at object.Place, rendered, live any) Store {
	s.Held = union(s.Held, map[string]any{object.Digest(at, rendered): live})
	return s
}

// HeldFor is what stands in for a rendered value, which is mostly that value itself.
func (s Store) HeldFor(at object.Place, rendered any) any {
	if live, isHeld := s.Held[object.Digest(at, rendered)]; isHeld {
		return live
	}
	return rendered
}

// Renewing is the store under which the pods that read an object roll once more.
func (s Store) Renewing(id object.ID) Store {
	s.Renewals = union(s.Renewals, map[string]int64{id.LongRef(): s.Renewals[id.LongRef()] + 1})
	return s
}

// RenewalOf is a text that changes whenever one of some objects is renewed. It is "" if none has been.
func (s Store) RenewalOf(ids []object.ID) string {
	counts := map[string]int64{}
	for _, id := range ids {
		if count := s.Renewals[id.LongRef()]; count > 0 {
			counts[id.LongRef()] = count
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return object.Digest(counts)[:16]
}
