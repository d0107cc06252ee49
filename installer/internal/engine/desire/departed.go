package desire

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file finds the values that Helm has drawn for keys which the version no longer has. Once they are in the store,
// they follow a rename, and are audited, like those of any earlier run.

// findDepartedValues adds them to the goal, and reports whether there are any.
func (d *Desirer) findDepartedValues(draft Desired) bool {
	fresh, departed := draft.Generated.NewerThan(d.Goal.Generated), map[generated.Key]generated.Value{}
	for component, release := range d.Goal.Imports {
		if !release.IsOwnVersion && len(fresh.Values) > 0 {
			maps.Copy(departed, d.departedFrom(release, draft.Objects, fresh.Only(ownerless(fresh, component)...)))
		}
	}
	if len(departed) == 0 {
		return false
	}
	d.Goal.Generated = d.Goal.Generated.With(departed)
	d.Goal.Generated.Seed = draft.Generated.Seed
	return true
}

// ownerless lists a part's passwords that are not drawn for the elements of a loop. Nothing tells whose such a one has been.
func ownerless(store generated.Store, component string) []generated.Key {
	return slices.DeleteFunc(store.Keys(), func(key generated.Key) bool {
		value := store.Values[key]
		return value.Family != generated.Text || value.Component != component || len(value.Origin.Owner) > 0
	})
}

// departedFrom reads each key that a release loses as if it were the place of a fresh value, and keeps what looks drawn like that.
func (d *Desirer) departedFrom(release Import, objects []object.Object, fresh generated.Store) map[generated.Key]generated.Value {
	wanted, helms, search := generated.Fields(objects...), generated.Fields(release.Manifests...), fresh.Search()
	written := slices.Concat([]byte(release.Archive), object.JSON(release.Values), object.JSON(objects))
	landings, departed := search.Landings(objects...), map[generated.Key]generated.Value{}
	for from, text := range helms {
		if _, stays := wanted[from]; stays || !generated.IsKey(from) || !from.Object.Traits().HoldsSecrets {
			continue
		}
		secret, _ := d.lookup(renderer.Query{APIVersion: "v1", Kind: from.Object.Kind, Namespace: from.Object.Namespace, Name: from.Object.Name}) // else Helm's text will do
		for _, key := range fresh.Keys() {
			value := fresh.Values[key]
			drawn := strings.Join(value.Texts(), "")
			i := slices.IndexFunc(value.Places, func(at generated.Place) bool { return generated.IsKey(at.Place) })
			isReadBack := slices.ContainsFunc(landings[drawn], func(at object.Place) bool { return helms[at] != "" && generated.IsKey(at) })
			if i < 0 || isReadBack {
				continue
			}
			place := value.Places[i]
			for _, to := range landings[drawn] {
				theirs := search.Counterparts(to, wanted[to], text)[drawn]
				if to.Path != place.Path || !looksDrawnLike(theirs, drawn) || bytes.Contains(written, []byte(theirs)) {
					continue
				}
				live := search.Counterparts(to, wanted[to], generated.Fields(secret)[from])[drawn]
				place.Object.Name, place.Path = from.Object.Name, from.Path
				departed[generated.Key("davit/helm/"+object.Digest(place, value.Component)[:16])] = generated.Value{
					Family: value.Family, Component: value.Component, Data: cmp.Or(live, theirs), Places: []generated.Place{place},
				}
				break
			}
		}
	}
	return departed
}

// looksDrawnLike tells a password from a name of the same length.
func looksDrawnLike(text, drawn string) bool {
	hasSigns := func(word string) bool {
		return strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	return len(text) == len(drawn) && generated.IsDistinctive(text) && (!hasSigns(text) || hasSigns(drawn))
}
