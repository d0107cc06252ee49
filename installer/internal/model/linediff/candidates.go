package linediff

import "math/bits"

// candidates are the lines of a version that are worth looking for in the other one.
type candidates struct {
	of      version
	lines   []int
	indexes []int // where each stands in the version
}

func (c candidates) markChanged(start, end int) {
	for _, i := range c.indexes[start:end] {
		c.of.changed[i] = true
	}
}

const (
	// alwaysCommon is how often a line must occur to be common in a text of any length.
	alwaysCommon = 1024
	// neighbourhood is how many lines on each side say whether a line stands in a rewritten passage.
	neighbourhood = 100
)

// candidates leaves out the common head and tail, and marks as changed what needs no search: lines
// that the other version lacks, and common lines, such as blank ones, that are stranded among those.
func (v version) candidates(other version, head, tail int) candidates {
	occurrences := make([]int, len(v.lines)+len(other.lines))
	for _, line := range other.lines {
		occurrences[line]++
	}
	middle := v.lines[head : len(v.lines)-tail]
	matches := make([]int, len(middle))
	for i, line := range middle {
		matches[i] = occurrences[line]
	}
	common := min(roughRoot(len(v.lines)), alwaysCommon)
	c := candidates{of: v}
	for i, line := range middle {
		if matches[i] == 0 || matches[i] >= common && isStranded(matches, i, common) {
			v.changed[head+i] = true
		} else {
			c.lines, c.indexes = append(c.lines, line), append(c.indexes, head+i)
		}
	}
	return c
}

// isStranded reports whether line i has unmatched lines on both sides, and they outnumber the
// common ones by more than three to one. The passage ends at a line that is neither.
func isStranded(matches []int, i, common int) bool {
	allUnmatched, allCommon := 0, 0
	for _, step := range []int{-1, 1} {
		unmatched := 0
		allCommon++ // line i counts on each side
		first, last := max(0, i-neighbourhood), min(len(matches)-1, i+neighbourhood)
		for j := i + step; first <= j && j <= last; j += step {
			if matches[j] == 0 {
				unmatched++
			} else if matches[j] >= common {
				allCommon++
			} else {
				break
			}
		}
		if unmatched == 0 {
			return false
		}
		allUnmatched += unmatched
	}
	return allUnmatched > 3*allCommon
}

// roughRoot is the lowest power of two whose square exceeds n.
func roughRoot(n int) int { return 1 << ((bits.Len(uint(n)) + 1) / 2) }
