package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// alignment matches the elements of list b with those of list a.
type alignment struct {
	a, b  []any
	match []int // for each element of b, its index in a, or -1
	taken []bool
}

// align returns, for each element of b, the index of the same element in a, or -1.
// If b is a changed copy of a, byPlace also matches what has taken another element's place.
func (at place) align(a, b []any, byPlace bool) []int {
	al := alignment{a: a, b: b, match: slices.Repeat([]int{-1}, len(b)), taken: make([]bool, len(a))}
	if len(a) == 0 || len(b) == 0 {
		return al.match
	}
	if object.Equal(a, b) {
		for i := range a {
			al.pair(i, i)
		}
		return al.match
	}
	keys := at.keys()
	if keys == nil {
		al.byCommonSubsequence()
	}
	anchors := slices.Clone(al.match)
	for _, k := range keys {
		al.byKey(func(v any) string { return k.of(at, v) })
	}
	if optionalKeys[at.field] {
		al.byKey(at.keyless)
	}
	al.inOrder(spell)
	if keys == nil {
		al.byKey(flagName)
	} else {
		anchors = slices.Clone(al.match)
	}
	switch {
	case !byPlace:
	case subjectsOf[at.field] != nil:
		al.bySubject(subjectsOf[at.field])
	case keys == nil, rekeyed[at.field]:
		al.byPlace(anchors, keys != nil)
	case at.followsRenames():
		al.byOnlyKey(at.withoutName)
	}
	return al.match
}

// keyless is a key that all the elements that have none share.
func (at place) keyless(v any) string {
	if at.label(v) != "" {
		return ""
	}
	return "none"
}

// unmatched lists the indexes below count that an alignment does not hold.
func unmatched(match []int, count int) []int {
	matched := make([]bool, count)
	for _, i := range match {
		if i >= 0 {
			matched[i] = true
		}
	}
	var left []int
	for i := range count {
		if !matched[i] {
			left = append(left, i)
		}
	}
	return left
}

func spell(v any) string { return string(object.JSON(v)) }

func (al *alignment) pair(i, j int) { al.match[j], al.taken[i] = i, true }

// group is some elements of each list, by index.
type group struct{ a, b []int }

// groups sorts the elements that are still free by a key. It leaves out those whose key is "".
func (al *alignment) groups(keyOf func(any) string) map[string]group {
	groups := map[string]group{}
	for i, v := range al.a {
		if !al.taken[i] {
			key := keyOf(v)
			groups[key] = group{a: append(groups[key].a, i)}
		}
	}
	for j, v := range al.b {
		if al.match[j] < 0 && len(groups) > 0 {
			key := keyOf(v)
			groups[key] = group{groups[key].a, append(groups[key].b, j)}
		}
	}
	delete(groups, "")
	return groups
}

// free is the part of a group that is not matched yet.
func (al *alignment) free(g group) group {
	return group{
		slices.DeleteFunc(slices.Clone(g.a), func(i int) bool { return al.taken[i] }),
		slices.DeleteFunc(slices.Clone(g.b), func(j int) bool { return al.match[j] >= 0 }),
	}
}

func (al *alignment) pairInOrder(g group) {
	for n := range min(len(g.a), len(g.b)) {
		al.pair(g.a[n], g.b[n])
	}
}

// inOrder matches elements with one key: the first with the first, and so on.
func (al *alignment) inOrder(keyOf func(any) string) {
	for _, g := range al.groups(keyOf) {
		al.pairInOrder(g)
	}
}

// byKey matches elements with one key. Where a key is used twice, equal elements go first.
func (al *alignment) byKey(keyOf func(any) string) {
	al.byOnlyKey(keyOf)
	al.inOrder(func(v any) string {
		if keyOf(v) == "" {
			return ""
		}
		return spell(v)
	})
	al.inOrder(keyOf)
}

// byOnlyKey matches elements whose key no other free element has.
func (al *alignment) byOnlyKey(keyOf func(any) string) {
	for _, g := range al.groups(keyOf) {
		if len(g.a) == 1 && len(g.b) == 1 {
			al.pairInOrder(g)
		}
	}
}

func (al *alignment) byCommonSubsequence() {
	spellAll := func(list []any) []string {
		out := make([]string, len(list))
		for i, v := range list {
			out[i] = spell(v)
		}
		return out
	}
	for _, same := range unchangedLines(spellAll(al.a), spellAll(al.b)) {
		al.pair(same.was, same.is)
	}
}

// byPlace matches the elements left over between the same two anchors, the most alike first.
func (al *alignment) byPlace(anchors []int, namesDecide bool) {
	// A gap is known by the index in a of the anchor before it.
	gaps := map[int]group{}
	gap, previous := -1, -1
	for _, i := range unmatched(anchors, len(al.a)) {
		if i-1 != previous {
			gap = i - 1
		}
		gaps[gap], previous = group{a: append(gaps[gap].a, i)}, i
	}
	gap = -1
	for j, anchor := range anchors {
		if anchor >= 0 {
			gap = anchor
		} else {
			gaps[gap] = group{gaps[gap].a, append(gaps[gap].b, j)}
		}
	}
	for _, g := range gaps {
		al.pairAlike(g, func(a, b any) bool {
			bothNamed := object.AsMap(a)["name"] != nil && object.AsMap(b)["name"] != nil
			return (!namesDecide || !bothNamed) && flagName(a) == flagName(b)
		})
	}
}

// bySubject matches elements that are about the same thing, wherever they stand.
func (al *alignment) bySubject(fields []string) {
	for _, all := range al.groups(func(any) string { return "all" }) {
		al.pairAlike(all, func(a, b any) bool { return sameSubject(fields, object.AsMap(a), object.AsMap(b)) })
	}
}

// sameSubject also holds for two elements that name no subject, and so are about everything.
func sameSubject(fields []string, a, b object.Object) bool {
	named := slices.ContainsFunc(fields, func(name string) bool { return a[name] != nil || b[name] != nil })
	return !named || slices.ContainsFunc(fields, func(name string) bool { return leavesOf(a[name]).sharedWith(leavesOf(b[name])) > 0 })
}
