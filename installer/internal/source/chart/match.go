package chart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/generated"
)

// This file pairs the values that a chart needs with the stored ones. Each rule gives both sides some keys, and pairs
// the two that alone share one. The surest rule goes first, and no rule gives a value to another owner.

// stored is a generated value with its key.
type stored struct {
	generated.Value
	key generated.Key
	// mayHaveMoved is set if the templates that drew the value have changed since, and it is not merely switched off.
	mayHaveMoved bool
}

// rule says what a value is known by.
type rule struct {
	keysOf func(generated.Origin, place) []any
	// inOrder pairs as many as share a key, if they are equally many on both sides.
	inOrder bool
	// applies may be nil.
	applies func(*stored) bool
	// followsRename is set for the rules that apply only to a value that may have moved.
	followsRename bool
	// needsSameDraw is set for those that have little else to go by.
	needsSameDraw bool
}

func is(key ...any) []any { return []any{fmt.Sprintf("%v", slices.Clip(key))} }

func onlyIf(condition bool, keys []any) []any {
	if !condition {
		return nil
	}
	return keys
}

var listIndex = regexp.MustCompile(`/\d+(/|$)`)

func anyIndex(at place) string { return listIndex.ReplaceAllString(at.Path, "/*$1") }

var numbered = regexp.MustCompile(`\d+(/|$)`)

// isPositional matches a place that is known by a number, and so may be another's once a list has shifted.
func isPositional(at place) bool {
	return numbered.MatchString(at.Path) || numbered.MatchString(at.Object.Name)
}

// isPayload leaves out names, labels and annotations, among which one value is never taken for another.
func isPayload(at place) bool { return !strings.Contains(at.Path, "/metadata/") }

// rules go from the same call, through the same place, to a place that has been renamed.
var rules = []rule{
	{keysOf: func(o generated.Origin, _ place) []any { return onlyIf(o.Site != "", is(o.Site)) }},
	{keysOf: func(o generated.Origin, at place) []any { return onlyIf(o.Owner != nil, is(o.Owner, at)) }},
	{keysOf: func(_ generated.Origin, at place) []any { return onlyIf(at.IsWholeField(), []any{at}) }},
	{keysOf: func(o generated.Origin, at place) []any {
		return onlyIf(o.Owner != nil, is(o.Owner, at.Object, anyIndex(at), at.Label))
	}},
	{keysOf: func(_ generated.Origin, at place) []any { return []any{at} }, inOrder: true},
	{
		keysOf:  func(_ generated.Origin, at place) []any { return is(at.Place, at.Headings, at.Lead, at.Label) },
		inOrder: true, applies: func(s *stored) bool { return s.DrawnIn != "" },
	},
	{keysOf: func(_ generated.Origin, at place) []any { return is(at.Place, at.Headings, at.Label, at.Names) }},
	{keysOf: func(_ generated.Origin, at place) []any { return is(at.Place, at.Headings, at.Label) }},
	{keysOf: func(_ generated.Origin, at place) []any {
		return onlyIf(at.Names != "", is(at.Place, at.Label, at.Names))
	}},
	{keysOf: func(_ generated.Origin, at place) []any { return is(at.Place) }, applies: isKnownByField},

	{followsRename: true, keysOf: func(o generated.Origin, _ place) []any { return onlyIf(o.Switch != "", is(o.Switch, o.Owner)) }},
	{followsRename: true, keysOf: func(_ generated.Origin, at place) []any { return is(at.Place, at.Label) }},
	{followsRename: true, keysOf: func(_ generated.Origin, at place) []any { return is(at.Place) }},
	{followsRename: true, keysOf: func(o generated.Origin, at place) []any {
		return is(o.Owner, at.Object.Type(), at.Path, at.Headings, at.Label, at.Names)
	}},
	{followsRename: true, keysOf: func(o generated.Origin, at place) []any {
		return onlyIf(isPayload(at), is(o.Owner, at.Object, at.Label, at.Names))
	}},
	{followsRename: true, needsSameDraw: true, keysOf: keysByWord},
	{followsRename: true, keysOf: func(o generated.Origin, at place) []any { return is(o.Owner, at.Object.Type(), at.Path) }},
	{followsRename: true, keysOf: func(o generated.Origin, at place) []any { return onlyIf(isPayload(at), is(o.Owner, at.Object)) }},
	{followsRename: true, needsSameDraw: true, keysOf: func(o generated.Origin, at place) []any {
		return onlyIf(generated.IsKey(at.Place), is(o.Owner, at.Object.Type()))
	}},
}

// isKnownByField matches a value that has had a field to itself, or that is checked against its arguments before it is used.
func isKnownByField(s *stored) bool {
	return s.Family.IsDerived() || slices.ContainsFunc(s.Places, place.IsWholeField)
}

// keysByWord tells several renamed values apart, as "db" and "cache" do in the names of two Secrets.
func keysByWord(o generated.Origin, at place) []any {
	var keys []any
	for _, word := range wordsOf(at.Object.Name + " " + at.Path) {
		keys = append(keys, is(o.Owner, at.Object.Type(), isPayload(at), word)...)
	}
	return keys
}

// matching is the state of a match.
type matching struct {
	unpaired []*sighting
	unused   []*stored
	pairs    map[*sighting]*stored
	used     map[*stored]*sighting
}

// match gives each sighting its stored value, if it has one.
func match(sightings []*sighting, values []*stored) map[*sighting]*stored {
	m := matching{slices.Clone(sightings), slices.Clone(values), map[*sighting]*stored{}, map[*stored]*sighting{}}
	for _, r := range rules {
		// A value that is live goes before one that was dropped from the same place.
		m.apply(r, func(s *stored) bool { return !s.Dropped })
		m.apply(r, func(*stored) bool { return true })
		m.share(values)
	}
	return m.pairs
}

// group is the sightings and the values that share a key.
type group struct {
	sightings []*sighting
	values    []*stored
}

type groupKey struct {
	family generated.Family
	key    any
}

func (m *matching) groupsOf(r rule, counts func(*stored) bool) map[groupKey]*group {
	groups := map[groupKey]*group{}
	for _, value := range m.unused {
		if !counts(value) || r.applies != nil && !r.applies(value) || r.followsRename && !value.mayHaveMoved {
			continue
		}
		for _, key := range r.keys(value.Family, value.Origin, value.Places) {
			groups[key] = cmp.Or(groups[key], &group{})
			groups[key].values = append(groups[key].values, value)
		}
	}
	if len(groups) == 0 {
		return nil
	}
	for _, s := range m.unpaired {
		for _, key := range r.keys(s.family, s.origin, s.places) {
			if g := groups[key]; g != nil {
				g.sightings = append(g.sightings, s)
			}
		}
	}
	return groups
}

// keys has no key twice. What has no place is known only by its site.
func (r rule) keys(family generated.Family, origin generated.Origin, places []place) []groupKey {
	keys := sets.New[groupKey]()
	for _, at := range places {
		for _, key := range r.keysOf(origin, at) {
			keys.Insert(groupKey{family, key})
		}
	}
	if site := is(origin.Site); len(places) == 0 && slices.Equal(r.keysOf(origin, place{}), site) {
		keys.Insert(groupKey{family, site[0]})
	}
	return keys.UnsortedList()
}

func (m *matching) apply(r rule, counts func(*stored) bool) {
	if len(m.unpaired) == 0 {
		return
	}
	offers, askers := map[*sighting]sets.Set[*stored]{}, map[*stored]int{}
	for _, g := range m.groupsOf(r, counts) {
		if len(g.sightings) != len(g.values) || len(g.values) > 1 && !r.inOrder {
			continue
		}
		for i, s := range g.sightings {
			if value := g.values[i]; mayHave(s, value) && r.allows(value, s) && !offers[s].Has(value) {
				offers[s] = offers[s].Union(sets.New(value))
				askers[value]++
			}
		}
	}
	for _, s := range m.unpaired {
		value, _ := offers[s].Clone().PopAny()
		// A value that was shared goes to the first that asks. The others then get a copy.
		if len(offers[s]) == 1 && m.used[value] == nil && (askers[value] == 1 || holdsPlaceOf(value, s)) {
			m.pairs[s], m.used[value] = value, s
		}
	}
	m.unpaired = slices.DeleteFunc(m.unpaired, func(s *sighting) bool { return m.pairs[s] != nil })
	m.unused = slices.DeleteFunc(m.unused, func(value *stored) bool { return m.used[value] != nil })
}

// allows lets a dropped value follow a rename only for the very call that drew it.
func (r rule) allows(value *stored, s *sighting) bool {
	isOtherDraw := value.Origin.Draw != "" && s.origin.Draw != "" && value.Origin.Draw != s.origin.Draw
	isOtherCall := value.Origin.Switch != s.origin.Switch
	return (!r.needsSameDraw || !isOtherDraw) && (!r.followsRename || !value.Dropped || !isOtherCall)
}

func holdsPlaceOf(value *stored, s *sighting) bool {
	return slices.ContainsFunc(s.places, func(at place) bool { return slices.Contains(value.Places, at) })
}

// share copies a value that stood in several places, where a changed template draws one for each.
func (m *matching) share(values []*stored) {
	vacated := map[place]*stored{}
	for _, value := range values {
		for _, at := range value.Places {
			if user := m.used[value]; user != nil && value.mayHaveMoved && holdsPlaceOf(value, user) && !slices.Contains(user.places, at) && anyIndex(at) == at.Path {
				vacated[at] = value
			}
		}
	}
	m.unpaired = slices.DeleteFunc(m.unpaired, func(s *sighting) bool {
		for _, at := range s.places {
			if value := vacated[at]; value != nil && value.Family == s.family && slices.Equal(value.Origin.Owner, s.origin.Owner) && mayHave(s, value) {
				m.pairs[s] = &stored{Value: value.Value}
			}
		}
		return m.pairs[s] != nil
	})
}

// mayHave reports whether a value can be a sighting's. Loops and the names beside a value say whose it is.
func mayHave(s *sighting, value *stored) bool {
	own, others := sets.New(s.origin.Owner...), sets.New(value.Origin.Owner...)
	switch {
	case value.DrawnIn != "" && s.call == nil:
		return false // it is one of the draws that the token is made of
	case s.family.IsDerived() || s.family.IsCertificate():
		return true // it is made anew unless it fits
	case s.origin.Site != "" && s.origin.Site == value.Origin.Site:
		return true
	case len(own) > 0 && len(others) > 0:
		// An element that has kept one of its names, and its very place, has been renamed.
		isRenamed := len(own.Intersection(others)) > 0 && holdsPlaceOf(value, s) && !slices.ContainsFunc(s.places, isPositional)
		return own.IsSuperset(others) || others.IsSuperset(own) || isRenamed
	}
	names, otherNames := namesOf(s.places), namesOf(value.Places)
	return len(names) == 0 || len(otherNames) == 0 || len(names.Intersection(otherNames)) > 0
}

func namesOf(places []place) sets.Set[string] {
	names := sets.New[string]()
	for _, at := range places {
		names.Insert(at.Names)
	}
	return names.Delete("")
}
