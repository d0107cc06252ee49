package desire

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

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

// sample is a fresh value in one of its keys. It stands for all that are drawn and placed alike.
type sample struct {
	generated.Value
	drawn string
	place generated.Place
	// at is the place with its namespace.
	at object.Place
}

// samplesOf leaves out the values for which the release has a key, since those are read back.
func samplesOf(fresh generated.Store, objects []object.Object, helms map[object.Place]string) []sample {
	var samples []sample
	landings, seen := fresh.Landings(objects...), sets.New[string]()
	for _, key := range fresh.Keys() {
		s := sample{Value: fresh.Values[key], drawn: strings.Join(fresh.Values[key].Texts(), "")}
		holders := slices.DeleteFunc(slices.Clone(landings[s.drawn]), func(at object.Place) bool { return !generated.IsKey(at) })
		if len(holders) == 0 || slices.ContainsFunc(holders, func(at object.Place) bool { return helms[at] != "" }) {
			continue
		}
		s.at = holders[0]
		i := slices.IndexFunc(s.Places, func(at generated.Place) bool { return at.Object.Name == s.at.Object.Name && at.Path == s.at.Path })
		if i < 0 {
			continue
		}
		s.place = s.Places[i]
		if likeness := object.Digest(s.Origin.Draw, len(s.drawn), s.place.Headings, s.place.Label); !seen.Has(likeness) {
			seen, samples = seen.Insert(likeness), append(samples, s)
		}
	}
	return samples
}

// departedFrom reads each key that a release loses as if it were the place of a fresh value, and keeps what looks drawn like that.
func (d *Desirer) departedFrom(release Import, objects []object.Object, fresh generated.Store) map[generated.Key]generated.Value {
	wanted, helms, search := generated.Fields(objects...), generated.Fields(release.Manifests...), fresh.Search()
	archive, _ := object.Decode(release.Archive) // one that Helm has not kept has no values
	given := object.Object{"defaults": archive["values"], "given": release.Values.Get()}
	written, listed := slices.Concat(object.JSON(given), object.JSON(objects)), listedNames(given)
	samples, departed := samplesOf(fresh, objects, helms), map[generated.Key]generated.Value{}
	for from, text := range helms {
		if _, stays := wanted[from]; stays || !generated.IsKey(from) || !from.Object.Traits().HoldsSecrets {
			continue
		}
		if isOfListedOwner := listed.HasAny(strings.FieldsFunc(from.Object.Name+from.Path, generated.IsSign)...); isOfListedOwner {
			continue
		}
		for _, s := range samples {
			theirs := search.Counterparts(s.at, wanted[s.at], text)[s.drawn]
			if !looksDrawnLike(theirs, s.drawn) || bytes.Contains(written, []byte(theirs)) {
				continue
			}
			secret, _ := d.lookup(renderer.Query{APIVersion: "v1", Kind: from.Object.Kind, Namespace: from.Object.Namespace, Name: from.Object.Name}) // else Helm's text will do
			live := search.Counterparts(s.at, wanted[s.at], generated.Fields(secret)[from])[s.drawn]
			s.place.Object.Name, s.place.Path = from.Object.Name, from.Path
			departed[generated.Key("davit/helm/"+object.Digest(from, theirs)[:16])] = generated.Value{
				Family: s.Family, Component: s.Component, Data: cmp.Or(live, theirs), Places: []generated.Place{s.place},
			}
		}
	}
	return departed
}

var listedName = regexp.MustCompile(`(?i)users?/\d+(/(user)?name)?$`)

// listedNames are those in the values' lists of users. A key that is named after one has been that user's alone.
func listedNames(values object.Object) sets.Set[string] {
	names := sets.New[string]()
	for at, leaf := range values.Leaves() {
		if name, isText := leaf.(string); isText && listedName.MatchString(at.Path) {
			names.Insert(name)
		}
	}
	return names
}

// looksDrawnLike tells a password from a name of the same length.
func looksDrawnLike(text, drawn string) bool {
	return len(text) == len(drawn) && generated.IsDistinctive(text) && (!strings.ContainsFunc(text, generated.IsSign) || strings.ContainsFunc(drawn, generated.IsSign))
}
