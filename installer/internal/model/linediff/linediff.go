// Package linediff finds the differences between two lists of lines, however many there are.
//
// Where lines repeat, several diffs are equally short, and a three-way merge depends on which is
// chosen. This package makes the choices that git makes, so that a merge comes out as git's does.
package linediff

import (
	"slices"
	"strings"
)

// Change replaces the lines old[Start:End] with new[NewStart:NewEnd].
type Change struct{ Start, End, NewStart, NewEnd int }

// Lines splits a text into lines, each with its newline.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// Changes lists what turns one list of lines into another, in order.
// At least one unchanged line stands between any two changes.
func Changes(from, to []string) []Change {
	numbers := make(map[string]int, len(from))
	a, b := newVersion(from, numbers), newVersion(to, numbers)
	head, tail := commonEnds(a.lines, b.lines)
	markChanges(a.candidates(b, head, tail), b.candidates(a, head, tail))
	a.slideRuns(b)
	b.slideRuns(a)

	var changes []Change
	for i, j := 0, 0; i < len(from) || j < len(to); i, j = i+1, j+1 {
		c := Change{i, a.endOfRun(i), j, b.endOfRun(j)}
		if c.End > i || c.NewEnd > j {
			changes = append(changes, c)
		}
		i, j = c.End, c.NewEnd
	}
	return changes
}

// version is one of the two texts. Equal lines have equal numbers.
type version struct {
	lines   []int
	changed []bool
}

func newVersion(lines []string, numbers map[string]int) version {
	v := version{lines: make([]int, len(lines)), changed: make([]bool, len(lines))}
	for i, line := range lines {
		number, seen := numbers[line]
		if !seen {
			number = len(numbers)
			numbers[line] = number
		}
		v.lines[i] = number
	}
	return v
}

// endOfRun is the first unchanged line at or after i.
func (v version) endOfRun(i int) int {
	for i < len(v.changed) && v.changed[i] {
		i++
	}
	return i
}

// startOfRun is the first of the changed lines that stand just before i, or i.
func (v version) startOfRun(i int) int {
	for i > 0 && v.changed[i-1] {
		i--
	}
	return i
}

// commonEnds counts the lines that a and b start with, and those of the rest that they end with.
func commonEnds(a, b []int) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}
