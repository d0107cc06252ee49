package request

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// Drop says what is done with an object that is no longer wanted.
type Drop string

// The choices.
const (
	Unasked Drop = ""
	Delete  Drop = "delete"
	Keep    Drop = "keep"
)

// OnDropOf is what the request says of one object by name. The longest name that fits counts.
func (r Request) OnDropOf(id object.ID) Drop {
	best, choice := "", Unasked
	for _, ref := range slices.Sorted(maps.Keys(r.OnDropFor)) {
		if id.Is(ref) && len(ref) > len(best) {
			best, choice = ref, r.OnDropFor[ref]
		}
	}
	return choice
}
