package merge

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"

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
	keys := at.keys()
	if keys == nil {
		al.byCommonSubsequence()
	}
	anchors := slices.Clone(al.match)
	for _, k := range keys {
		al.byKey(func(v any) string { return k.of(at, v) })
	}
	al.byKey(func(v any) string { return string(object.JSON(v)) })
	if keys == nil {
		al.byKey(flagName)
	} else {
		anchors = slices.Clone(al.match)
	}
	if subjects := subjectsOf[at.field]; byPlace && subjects != nil {
		al.bySubject(subjects)
	} else if byPlace && (keys == nil || rekeyed[at.field]) {
		al.byPlace(anchors, keys != nil)
	}
	return al.match
}

func (al *alignment) pair(i, j int) { al.match[j], al.taken[i] = i, true }

// byKey matches elements with one key. Where a key is used twice, equal elements go first.
func (al *alignment) byKey(keyOf func(any) string) {
	candidates := map[string][]int{}
	for i, v := range al.a {
		if !al.taken[i] {
			candidates[keyOf(v)] = append(candidates[keyOf(v)], i)
		}
	}
	delete(candidates, "")
	for _, mustEqual := range []bool{true, false} {
		for j, v := range al.b {
			if al.match[j] >= 0 {
				continue
			}
			for _, i := range candidates[keyOf(v)] {
				if !al.taken[i] && (!mustEqual || object.Equal(al.a[i], v)) {
					al.pair(i, j)
					break
				}
			}
		}
	}
}

func (al *alignment) byCommonSubsequence() {
	spell := func(list []any) []string {
		out := make([]string, len(list))
		for i, v := range list {
			out[i] = string(object.JSON(v))
		}
		return out
	}
	i, j := 0, 0
	end := lcs.Diff{Start: len(al.a), End: len(al.a)}
	for _, d := range append(lcs.DiffLines(spell(al.a), spell(al.b)), end) {
		for ; i < d.Start; i, j = i+1, j+1 {
			al.pair(i, j)
		}
		i, j = d.End, d.ReplEnd
	}
}

// byPlace matches the elements left over between the same two anchors, the most alike first.
func (al *alignment) byPlace(anchors []int, namesDecide bool) {
	var candidates []candidate
	anchored := make([]bool, len(al.a))
	for _, i := range anchors {
		if i >= 0 {
			anchored[i] = true
		}
	}
	previous := -1
	for j, v := range al.b {
		if anchors[j] >= 0 {
			previous = anchors[j]
		}
		for i := previous + 1; al.match[j] < 0 && i < len(al.a) && !anchored[i]; i++ {
			named := namesDecide && object.AsMap(al.a[i])["name"] != nil && object.AsMap(v)["name"] != nil
			if !al.taken[i] && !named && flagName(al.a[i]) == flagName(v) {
				candidates = append(candidates, candidate{i, j, likeness(al.a[i], v)})
			}
		}
	}
	al.pairBest(candidates)
}

// bySubject matches elements that are about the same thing, wherever they stand.
func (al *alignment) bySubject(fields []string) {
	var candidates []candidate
	for j, b := range al.b {
		for i, a := range al.a {
			if al.match[j] < 0 && !al.taken[i] && sameSubject(fields, object.AsMap(a), object.AsMap(b)) {
				candidates = append(candidates, candidate{i, j, likeness(a, b)})
			}
		}
	}
	al.pairBest(candidates)
}

// sameSubject also holds for two elements that name no subject, and so are about everything.
func sameSubject(fields []string, a, b object.Object) bool {
	named := slices.ContainsFunc(fields, func(name string) bool { return a[name] != nil || b[name] != nil })
	return !named || slices.ContainsFunc(fields, func(name string) bool { return a[name] != nil && likeness(a[name], b[name]) > 0 })
}

type candidate struct{ i, j, likeness int }

func (al *alignment) pairBest(candidates []candidate) {
	slices.SortStableFunc(candidates, func(x, y candidate) int { return y.likeness - x.likeness })
	for _, c := range candidates {
		if !al.taken[c.i] && al.match[c.j] < 0 {
			al.pair(c.i, c.j)
		}
	}
}

// likeness counts the scalars that two values share.
func likeness(a, b any) int {
	n := 0
	switch x := a.(type) {
	case map[string]any:
		for key, v := range x {
			n += likeness(v, object.AsMap(b)[key])
		}
	case []any:
		for _, v := range x {
			best := 0
			for _, w := range object.AsList(b) {
				best = max(best, likeness(v, w))
			}
			n += best
		}
	default:
		if object.Equal(a, b) {
			n = 1
		}
	}
	return n
}
