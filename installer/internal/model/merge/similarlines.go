package merge

import (
	"strings"

	"github.com/davit/davit/installer/internal/model/linediff"
)

// linePair is the index of an old line, and that of the new line which it became.
type linePair struct{ was, is int }

// mostLinePairs is how many pairs of lines are worth comparing one by one.
const mostLinePairs = 250_000

// similarLines pairs old lines with the new lines that resemble them most, in order.
func similarLines(was, is []string) []linePair {
	if len(was)*len(is) > mostLinePairs {
		return sameSettings(was, is)
	}
	// best[i][j] is the most resemblance that was[i:] and is[j:] can have.
	best := make([][]int, len(was)+1)
	for i := range best {
		best[i] = make([]int, len(is)+1)
	}
	for i := len(was) - 1; i >= 0; i-- {
		for j := len(is) - 1; j >= 0; j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+resemblance(was[i], is[j]))
		}
	}
	var pairs []linePair
	for i, j := 0, 0; i < len(was) && j < len(is); {
		switch n := resemblance(was[i], is[j]); {
		case n > 0 && best[i][j] == best[i+1][j+1]+n:
			pairs = append(pairs, linePair{i, j})
			i, j = i+1, j+1
		case best[i][j] == best[i+1][j]:
			i++
		default:
			j++
		}
	}
	return pairs
}

// resemblance counts the characters with which two lines start and end alike. It is 0 for lines that
// set different things and share under half of the shorter one.
func resemblance(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	switch shared := head + tail; {
	case settingOf(a) == settingOf(b):
		return shared + shorter // which outranks any line that only looks alike
	case 2*shared >= shorter:
		return shared
	}
	return 0
}

// sameSettings pairs the lines that set the same thing, which is fast for any number of them.
func sameSettings(was, is []string) []linePair {
	settings := func(lines []string) []string {
		names := make([]string, len(lines))
		for i, line := range lines {
			names[i] = settingOf(line)
		}
		return names
	}
	return unchangedLines(settings(was), settings(is))
}

// unchangedLines pairs the lines that a diff leaves as they are.
func unchangedLines(was, is []string) []linePair {
	var pairs []linePair
	i, j := 0, 0
	for _, c := range append(linediff.Changes(was, is), linediff.Change{Start: len(was)}) {
		for ; i < c.Start; i, j = i+1, j+1 {
			pairs = append(pairs, linePair{i, j})
		}
		i, j = c.End, c.NewEnd
	}
	return pairs
}
