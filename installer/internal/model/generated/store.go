// Package generated holds the values that templates draw once and an installation keeps: passwords, keys and certificates.
// Its types are part of the formats of the record and of the plan file.
package generated

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
)

// Key names a value in a store.
type Key string

// Store is all that an installation has generated. It is never changed: each method returns a copy.
type Store struct {
	Values map[Key]Value `json:"values,omitempty"`
	// Draws holds, by their calls, a chart's random results that are no value by themselves, such as one digit of a token.
	Draws map[string]any `json:"draws,omitempty"`
	// Seed is what a chart's templates are traced with.
	Seed string `json:"seed,omitempty"`
	// Replaced lists all that has been made anew or rotated by hand, the oldest first.
	Replaced []Replacement `json:"replaced,omitempty"`
	// StandIns are what another tool has made in place of the texts that a bundle's templates derive from their values.
	StandIns []Replacement `json:"standIns,omitempty"`
	// Retired holds each Secret that has lost a value, with only the keys that it has lost, for a chart to look up. Its keys are KIND/NAMESPACE/NAME.
	Retired map[string]object.Object `json:"retired,omitempty"`
	// Held keeps what Helm made of values that cannot be read back, such as a checksum of them. Each entry stands in
	// for one rendered text in one place, for as long as that stays the same.
	Held map[string]any `json:"held,omitempty"`
	// KeepsNulls marks the parts that read a null among the values as Helm 3 does, because their release depended on that. The main part is "".
	KeepsNulls map[string]bool `json:"keepsNulls,omitempty"`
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
func (s Store) IsZero() bool {
	return len(s.Seed)+len(s.Values)+len(s.Draws)+len(s.Replaced)+len(s.StandIns)+len(s.Retired)+len(s.Held)+len(s.KeepsNulls)+len(s.Renewals) == 0
}

// HasSameValues reports whether two stores have the same data under the same keys.
func (s Store) HasSameValues(other Store) bool {
	return maps.EqualFunc(s.Values, other.Values, func(a, b Value) bool { return object.Equal(a.Data, b.Data) })
}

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

// Under is the store with all of another laid over it. A value gives way to one that the other has for the same places.
func (s Store) Under(over Store) Store {
	taken := map[string]bool{}
	for _, value := range over.Values {
		taken[object.Digest(value.Family, value.Places)] = len(value.Places) > 0 && !value.Dropped
	}
	s.Values = maps.Clone(s.Values)
	maps.DeleteFunc(s.Values, func(_ Key, value Value) bool {
		return !value.Dropped && taken[object.Digest(value.Family, value.Places)]
	})
	return Store{
		Values: union(s.Values, over.Values), Draws: union(s.Draws, over.Draws), Retired: union(s.Retired, over.Retired),
		Replaced: joined(s.Replaced, over.Replaced), StandIns: joined(s.StandIns, over.StandIns),
		Seed: cmp.Or(s.Seed, over.Seed), Held: union(s.Held, over.Held), KeepsNulls: union(s.KeepsNulls, over.KeepsNulls),
		Renewals: union(s.Renewals, over.Renewals),
	}
}

func joined(first, second []Replacement) []Replacement {
	known := map[[2]string]bool{}
	for _, r := range first {
		known[[2]string{r.Old, r.New}] = true
	}
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(r Replacement) bool { return known[[2]string{r.Old, r.New}] }))
}

// Secrets lists the texts that no output may show: all values that the store has ever held, but for certificates and for what is too short to be a password.
func (s Store) Secrets() []string {
	var texts []string
	for _, value := range s.Values {
		texts = append(texts, value.Texts()...)
	}
	for _, r := range slices.Concat(s.Replaced, s.StandIns) {
		if slices.ContainsFunc(r.At, func(at object.Place) bool { return !at.IsAnnotation() }) {
			texts = append(texts, r.Old, r.New)
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return len(text) < MinLength || certs.Parse(text) != nil })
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

// KeepingNulls is the store under which a part's chart reads nulls as in Helm 3.
func (s Store) KeepingNulls(component string) Store {
	s.KeepsNulls = union(s.KeepsNulls, map[string]bool{component: true})
	return s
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

// Only is a store of some of the values, and of nothing else.
func (s Store) Only(keys ...Key) Store {
	values := map[Key]Value{}
	for _, key := range keys {
		if s.Has(key) {
			values[key] = s.Values[key]
		}
	}
	return Store{Values: values}
}

// NewerThan is a store of the values that another lacks.
func (s Store) NewerThan(other Store) Store { return s.Only(slices.DeleteFunc(s.Keys(), other.Has)...) }

// ByText maps each text of a value to that value's key.
func (s Store) ByText() map[string]Key {
	keys := map[string]Key{}
	for _, key := range s.Keys() {
		for _, text := range s.Values[key].Texts() {
			keys[text] = key
		}
	}
	return keys
}

// InUseBy is the store in which no value that some objects hold counts as dropped.
func (s Store) InUseBy(objects ...object.Object) Store {
	dropped := s.Only(slices.DeleteFunc(s.Keys(), func(key Key) bool { return !s.Values[key].Dropped })...)
	landings := dropped.Landings(objects...)
	for key, value := range dropped.Values {
		value.Dropped = len(landings.Of(value)) == 0
		dropped.Values[key] = value
	}
	return s.With(dropped.Values)
}

// RetiredOf is the data that a Secret has lost, with the values as they are now.
func (s Store) RetiredOf(id object.ID) object.Object {
	retired := s.Retired[id.LongRef()]
	if retired == nil {
		return nil
	}
	return NewSubstitution(s.Replaced).In(retired).Map("data")
}

// HasSeed is false until something has been generated.
func (s Store) HasSeed() bool { return s.Seed != "" || len(s.Values)+len(s.Draws) > 0 }

// SeedToUse is the store's. One that has values and no seed gets the same each time, and an empty one a new one.
func (s Store) SeedToUse() string {
	switch {
	case s.Seed != "":
		return s.Seed
	case s.HasSeed():
		return object.Digest(s.Values, s.Draws)
	}
	return rand.Text()
}
