package valueflags

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/source/document"
)

// maxElements bounds the lists that flags create. An index creates every element before it, so a
// short flag could otherwise ask for gigabytes.
const maxElements = 100_000

var (
	// assignedKey matches one KEY=VALUE of a flag, and captures the key.
	assignedKey = regexp.MustCompile(`(?s)((?:\\.|[^=,\\])*)(?:\\.|[^,\\])*`)
	listIndex   = regexp.MustCompile(`\[\+?(\d+)\]`)
)

// listSizes counts the elements that the indexes in flags create, before any is allocated.
type listSizes struct {
	byKey map[string]int
	total int
}

// add counts the indexes of one flag, and refuses one that passes a limit.
func (l *listSizes) add(flag, assignments string) error {
	for _, assignment := range assignedKey.FindAllStringSubmatch(assignments, -1) {
		key := strings.ReplaceAll(assignment[1], `\`, "")
		name, _, _ := strings.Cut(key, "[")
		indexes := listIndex.FindAllStringSubmatchIndex(key, -1)
		if len(indexes) > document.MaxDepth {
			return fmt.Errorf("%s %s: nesting is deeper than the limit of %d", flag, name, document.MaxDepth)
		}
		for _, at := range indexes {
			index, _ := strconv.Atoi(key[at[2]:at[3]]) // a number out of range reads as the largest
			l.grow(key[:at[0]], min(index, maxElements)+1)
		}
		if l.total > maxElements {
			return fmt.Errorf("%s %s: the indexes would create more than %d list elements; number a list's elements from 0, or give it in a file with -f", flag, name, maxElements)
		}
	}
	return nil
}

func (l *listSizes) grow(list string, size int) {
	if added := size - l.byKey[list]; added > 0 {
		l.byKey[list] = size
		l.total += added
	}
}
