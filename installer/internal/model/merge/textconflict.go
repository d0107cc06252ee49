package merge

import (
	"slices"
	"strings"
)

// settleFor gives the winner the lines that conflict, and keeps the region's other changes.
// Those are the lines that both have changed or, if there are none, the lines that touch.
func (r region) settleFor(winner author, base []string) []hunk {
	parts := r.byLine(base, false)
	if !slices.ContainsFunc(parts, func(part region) bool { return part.conflicts(base) }) {
		return settleNeighbours(parts, winner, base)
	}
	var chosen []hunk
	for _, part := range parts {
		if part.conflicts(base) {
			chosen = append(chosen, part.asIn(winner, base))
		} else {
			chosen = append(chosen, part.agreed(base))
		}
	}
	return chosen
}

// settleNeighbours drops each change of the loser that stands next to one of the winner.
func settleNeighbours(parts []region, winner author, base []string) []hunk {
	var chosen []hunk
	for i, part := range parts {
		nearby := parts[max(0, i-1):min(len(parts), i+2)]
		if slices.ContainsFunc(nearby, func(near region) bool { return near.changedBy(winner, base) }) {
			chosen = append(chosen, part.asIn(winner, base))
		} else {
			chosen = append(chosen, part.agreed(base))
		}
	}
	return chosen
}

// settleForValue gives a changed value its own lines, and keeps every edit beside them.
func (r region) settleForValue(base []string) []hunk {
	var chosen []hunk
	for _, part := range r.byLine(base, true) {
		if !part.conflicts(base) {
			chosen = append(chosen, part.agreed(base))
			continue
		}
		value := part.asIn(bundle, base)
		if bothAdd := part.start == part.end; bothAdd {
			value.lines = append(value.lines, otherSettings(part.asIn(operator, base).lines, value.lines)...)
		}
		chosen = append(chosen, value)
	}
	return chosen
}

// otherSettings is the lines that set something that none of the given lines sets.
func otherSettings(lines, given []string) []string {
	isGiven := map[string]bool{}
	for _, line := range given {
		isGiven[settingOf(line)] = true
	}
	return slices.DeleteFunc(lines, func(line string) bool { return isGiven[settingOf(line)] })
}

// settingOf is what stands before a line's "=" or ":", or else the whole line.
func settingOf(line string) string {
	if i := strings.IndexAny(line, "=:"); i > 0 {
		return strings.TrimRight(line[:i], " \t")
	}
	return line
}

// byLine divides a region into the smallest parts that can be decided one by one.
// A passage that was rewritten past recognition stays one part, unless everyLine is set.
func (r region) byLine(base []string, everyLine bool) []region {
	var pieces []hunk
	for _, h := range r.hunks {
		for _, piece := range h.splitAt(similarLines(base[h.start:h.end], h.lines)) {
			if lineForLine := piece.end-piece.start == len(piece.lines); lineForLine || everyLine {
				pieces = append(pieces, piece.splitInOrder()...)
			} else {
				pieces = append(pieces, piece)
			}
		}
	}
	return regions(pieces, overlaps)
}

// splitAt makes a hunk of each pair of an old and a new line, and one of whatever lies between two pairs.
func (h hunk) splitAt(pairs []linePair) []hunk {
	var pieces []hunk
	var done linePair
	cutAt := func(to linePair) {
		if to != done {
			pieces = append(pieces, hunk{h.start + done.was, h.start + to.was, h.lines[done.is:to.is], h.newStart + done.is, h.by})
		}
		done = to
	}
	for _, pair := range pairs {
		cutAt(pair)
		cutAt(linePair{pair.was + 1, pair.is + 1})
	}
	cutAt(linePair{h.end - h.start, len(h.lines)})
	return pieces
}

// splitInOrder takes each new line for a change of the old line in its place. Lines are removed one by one.
func (h hunk) splitInOrder() []hunk {
	var pieces []hunk
	rest := h.lines
	for i := h.start; i < h.end; i++ {
		n := min(1, len(rest))
		pieces, rest = append(pieces, hunk{start: i, end: i + 1, lines: rest[:n], by: h.by}), rest[n:]
	}
	if len(rest) > 0 {
		pieces = append(pieces, hunk{start: h.end, end: h.end, lines: rest, by: h.by})
	}
	return pieces
}
