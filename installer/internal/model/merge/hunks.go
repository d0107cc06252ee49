package merge

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/model/linediff"
)

// author is who made a change.
type author int

const (
	bundle author = iota
	operator
)

// hunk replaces the base's lines start to end with lines, which stand at newStart in their author's text.
type hunk struct {
	start, end int
	lines      []string
	newStart   int
	by         author
}

func hunksOf(base, changed []string, by author) []hunk {
	var hunks []hunk
	for _, c := range linediff.Changes(base, changed) {
		hunks = append(hunks, hunk{c.Start, c.End, changed[c.NewStart:c.NewEnd], c.NewStart, by})
	}
	return hunks
}

// applyHunks is the base's lines start to end, with the hunks in place.
func applyHunks(base []string, start, end int, hunks []hunk) []string {
	var out []string
	for _, h := range hunks {
		out = append(append(out, base[start:h.start]...), h.lines...)
		start = h.end
	}
	return append(out, base[start:end]...)
}

// region is a stretch of the base, with the hunks that meet in it.
type region struct {
	start, end int
	hunks      []hunk
}

// touches holds for a hunk that no unchanged line parts from the region.
func touches(r region, h hunk) bool { return h.start <= r.end }

// overlaps holds for a hunk that changes a line of the region, or adds lines where the region does.
func overlaps(r region, h hunk) bool { return h.start < r.end || h.end == r.start }

func regions(hunks []hunk, joins func(region, hunk) bool) []region {
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var all []region
	for _, h := range hunks {
		if len(all) == 0 || !joins(all[len(all)-1], h) {
			all = append(all, region{start: h.start})
		}
		r := &all[len(all)-1]
		r.end, r.hunks = max(r.end, h.end), append(r.hunks, h)
	}
	return all
}

func (r region) of(by author) []hunk {
	return slices.DeleteFunc(slices.Clone(r.hunks), func(h hunk) bool { return h.by != by })
}

// asIn is the whole region as one author has it.
func (r region) asIn(by author, base []string) hunk {
	return hunk{start: r.start, end: r.end, lines: applyHunks(base, r.start, r.end, r.of(by)), by: by}
}

func (r region) changedBy(by author, base []string) bool {
	return !slices.Equal(r.asIn(by, base).lines, base[r.start:r.end])
}

func (r region) conflicts(base []string) bool {
	bothChanged := r.changedBy(bundle, base) && r.changedBy(operator, base)
	return bothChanged && !slices.Equal(r.asIn(bundle, base).lines, r.asIn(operator, base).lines)
}

// agreed is the outcome of a region that does not conflict.
func (r region) agreed(base []string) hunk {
	if r.changedBy(bundle, base) {
		return r.asIn(bundle, base)
	}
	return r.asIn(operator, base)
}
