package merge

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/object"
)

// slot is one element of a list, followed through the versions of that list.
type slot struct {
	sides
	// The element's index in each version, or -1.
	inBase, inNext, inTheirs int
}

func (m *merger) mergeLists(at place, s sides) any {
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
	out := []any{}
	for _, e := range order(slots) {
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
	}
	return m.resolve(at, s)
}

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
	for j, i := range at.align(base, next, true) {
		var e *slot
		if i >= 0 {
			e = slots[i]
		} else {
			e = add()
			added, additions = append(added, e), append(additions, next[j])
		}
		e.next, e.inNext, e.prior = next[j], j, itemAt(prior, inPrior[j])
	}
	for j, i := range at.align(base, prior, true) {
		if i >= 0 && slots[i].next == nil {
			slots[i].prior = prior[j]
		}
	}

	var own []int
	var ownItems []any
	for j, i := range at.align(base, theirs, true) {
		if i >= 0 {
			slots[i].theirs, slots[i].inTheirs = theirs[j], j
		} else {
			own, ownItems = append(own, j), append(ownItems, theirs[j])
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

func itemAt(items []any, i int) any {
	if i < 0 {
		return nil
	}
	return items[i]
}

// order follows the operator's order, unless the bundle has changed its own. An element that
// only the other side has goes after all that came before it there, so that an argument
// follows its subcommand and a variable those it refers to.
func order(slots []*slot) []*slot {
	next := sortedBy(slots, func(e *slot) int { return e.inNext })
	theirs := sortedBy(slots, func(e *slot) int { return e.inTheirs })
	lead, other := theirs, next
	if reordered(next) || !slices.ContainsFunc(theirs, func(e *slot) bool { return e.inBase < 0 }) && !reordered(theirs) {
		lead, other = next, theirs
	}
	position := make(map[*slot]int, len(lead))
	for i, e := range lead {
		position[e] = i + 1
	}
	after := make([][]*slot, len(lead)+1)
	last := 0
	for _, e := range other {
		if p, shared := position[e]; shared {
			last = max(last, p)
		} else {
			after[last] = append(after[last], e)
		}
	}
	out := after[0]
	for i, e := range lead {
		out = append(append(out, e), after[i+1]...)
	}
	return out
}

func sortedBy(slots []*slot, index func(*slot) int) []*slot {
	present := slices.DeleteFunc(slices.Clone(slots), func(e *slot) bool { return index(e) < 0 })
	slices.SortFunc(present, func(a, b *slot) int { return index(a) - index(b) })
	return present
}

// reordered reports whether the elements that the base had stand in another order.
func reordered(slots []*slot) bool {
	last := -1
	for _, e := range slots {
		if e.inBase >= 0 && e.inBase < last {
			return true
		}
		last = max(last, e.inBase)
	}
	return false
}

// items is a list's elements. On a command line, a flag and the word after it are one item.
func (at place) items(v any) []any {
	list := object.AsList(v)
	if !at.commandLine() {
		return list
	}
	var items []any
	for i := 0; i < len(list); i++ {
		word, isText := list[i].(string)
		if isText && strings.HasPrefix(word, "-") && word != "--" && !strings.Contains(word, "=") && i+1 < len(list) {
			if value, ok := list[i+1].(string); ok && !strings.HasPrefix(value, "-") {
				items = append(items, []any{word, value})
				i++
				continue
			}
		}
		items = append(items, list[i])
	}
	return items
}

func (at place) appendItem(list []any, item any) []any {
	if words := object.AsList(item); at.commandLine() && len(words) == 2 && flagName(item) != "" {
		return append(list, words...)
	}
	return append(list, item)
}

func (at place) commandLine() bool { return commandLines[at.field] }

// flagName is "--port" for "--port=80" and for the item "--port", "80".
func flagName(item any) string {
	if words := object.AsList(item); len(words) > 0 {
		item = words[0]
	}
	word, _ := item.(string)
	if !strings.HasPrefix(word, "-") {
		return ""
	}
	name, _, _ := strings.Cut(word, "=")
	return name
}
