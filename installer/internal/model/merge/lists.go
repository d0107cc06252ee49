package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// slot is one element of a list, followed through the versions of that list.
type slot struct {
	sides
	// The element's index in each version, or -1.
	inBase, inNext, inTheirs int
}

func (m *merger) mergeLists(at place, s sides) any {
	at = at.reading(s.base, s.next, s.theirs, s.prior)
	slots := matchSlots(at, at.items(s.base), at.items(s.next), at.items(s.theirs), at.items(s.prior))
	keyed := at.keys() != nil
	merged := make(map[*slot]any, len(slots))
	for _, e := range slots {
		if keyed {
			merged[e] = m.merge(at.element(firstSet(e.next, e.theirs, e.base)), e.sides)
		} else {
			merged[e] = m.mergeWhole(at, e.sides)
		}
	}
	ordered := order(slots)
	if at.field.name == "env" {
		ordered = afterReferences(ordered, merged)
	}
	out := []any{}
	for _, e := range ordered {
		if merged[e] != nil {
			out = at.appendItem(out, merged[e])
		}
	}
	return at.collapse(out, len(out), s.wanted())
}

// mergeWhole merges an element of a sequence, which has no identity beyond its content.
func (m *merger) mergeWhole(at place, s sides) any {
	switch {
	case object.Equal(s.base, s.next) && !s.forced(), object.Equal(s.next, s.theirs):
		return s.theirs
	case object.Equal(s.base, s.theirs):
		return s.next
	case s.forced() && allPresentMaps(s.base, s.next, s.theirs, s.prior):
		return m.mergeValueInto(at, s)
	}
	return m.resolve(at, s)
}

// mergeValueInto lets a changed value set its own fields of an edited element, and no others.
// The value and the edit are both the operator's, so even what grants may hold both.
func (m *merger) mergeValueInto(list place, s sides) any {
	withValue := func(v any) any {
		values := merger{policy: Keep}
		return values.merge(list.element(v), sides{base: s.prior, next: s.next, theirs: v, prior: s.prior})
	}
	if onlyItsFieldsEdited := object.Equal(withValue(s.theirs), withValue(s.base)); onlyItsFieldsEdited {
		return s.next
	}
	return withValue(m.mergeWhole(list, sides{base: s.base, next: s.prior, theirs: s.theirs, prior: s.prior}))
}

func allPresentMaps(values ...any) bool { return allMaps(values...) && !slices.Contains(values, nil) }

func matchSlots(at place, base, next, theirs, prior []any) []*slot {
	slots := make([]*slot, len(base))
	for i, v := range base {
		slots[i] = &slot{sides: sides{base: v}, inBase: i, inNext: -1, inTheirs: -1}
	}
	add := func() *slot {
		slots = append(slots, &slot{inBase: -1, inNext: -1, inTheirs: -1})
		return slots[len(slots)-1]
	}

	var added []*slot
	var additions []any
	inPrior := at.align(prior, next, true)
	for j, i := range at.alignChanged(base, next, theirs) {
		var e *slot
		if i >= 0 {
			e = slots[i]
		} else {
			e = add()
			added, additions = append(added, e), append(additions, next[j])
		}
		e.next, e.inNext, e.prior = next[j], j, itemAt(prior, inPrior[j])
	}
	if valuesChanged := !object.Equal(prior, next); valuesChanged {
		for j, i := range at.align(base, prior, true) {
			if i >= 0 && slots[i].next == nil {
				slots[i].prior = prior[j]
			}
		}
	}

	var own []int
	var ownItems []any
	asBundleSpells := at.spelling(additions)
	for j, i := range at.alignChanged(base, theirs, next) {
		if i >= 0 {
			slots[i].theirs, slots[i].inTheirs = theirs[j], j
		} else {
			own, ownItems = append(own, j), append(ownItems, asBundleSpells(theirs[j]))
		}
	}
	// Two additions are the same element only if their keys say so.
	for k, i := range at.align(additions, ownItems, false) {
		var e *slot
		if i >= 0 {
			e = added[i]
		} else {
			e = add()
		}
		e.theirs, e.inTheirs = ownItems[k], own[k]
	}
	return slots
}

// spelling returns a function that gives the item of a sequence which differs from v in defaults alone, else v.
func (at place) spelling(items []any) func(v any) any {
	if at.keys() != nil {
		return func(v any) any { return v }
	}
	essence := func(v any) string { return spell(at.element(v).withoutDefaults(v)) }
	byEssence := map[string]any{}
	for _, item := range slices.Backward(items) {
		byEssence[essence(item)] = item
	}
	return func(v any) any { return firstSet(byEssence[essence(v)], v) }
}

func itemAt(items []any, i int) any {
	if i < 0 {
		return nil
	}
	return items[i]
}
