package merge

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// order follows the bundle's order, unless only the operator has changed theirs. An element that only
// the other side has goes after all that came before it there, so that an argument follows its subcommand.
// Where both add at one place, the bundle's additions come first.
func order(slots []*slot) []*slot {
	lead := sortedBy(slots, func(e *slot) int { return e.inNext })
	other := sortedBy(slots, func(e *slot) int { return e.inTheirs })
	bundleLeads := reordered(lead) || !reordered(other)
	if !bundleLeads {
		lead, other = other, lead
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
			continue
		}
		for bundleLeads && last < len(lead) && lead[last].inTheirs < 0 {
			last++
		}
		after[last] = append(after[last], e)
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

// afterReferences moves a variable behind those that it refers to as $(NAME), where the side that its value came from had it so.
func afterReferences(ordered []*slot, merged map[*slot]any) []*slot {
	byName := map[string][]*slot{}
	for _, e := range ordered {
		name := object.AsMap(merged[e]).Str("name")
		byName[name] = append(byName[name], e)
	}
	stoodBehind := func(e, other *slot) bool {
		from, to := e.inNext, other.inNext
		if !object.Equal(merged[e], e.next) {
			from, to = e.inTheirs, other.inTheirs
		}
		return 0 <= to && to < from
	}
	var out []*slot
	placed := map[*slot]bool{}
	var place func(e *slot)
	place = func(e *slot) {
		if placed[e] {
			return
		}
		placed[e] = true
		for _, name := range references(object.AsMap(merged[e]).Str("value")) {
			for _, other := range byName[name] {
				if stoodBehind(e, other) {
					place(other)
				}
			}
		}
		out = append(out, e)
	}
	for _, e := range ordered {
		place(e)
	}
	return out
}

// references lists each NAME that a value has as $(NAME).
func references(value string) []string {
	var names []string
	for _, rest := range strings.Split(value, "$(")[1:] {
		if name, _, closed := strings.Cut(rest, ")"); closed {
			names = append(names, name)
		}
	}
	return names
}
