package merge

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// mergeText merges a file by line. Where changes touch, the policy picks a side for those
// lines alone; with no policy, the text is left to conflict as a whole.
func (m *merger) mergeText(at place, s sides) (string, bool) {
	base, okBase := s.base.(string)
	next, okNext := s.next.(string)
	theirs, okTheirs := s.theirs.(string)
	if !at.text || !okBase || !okNext || !okTheirs || !strings.Contains(base+next+theirs, "\n") {
		return "", false
	}
	policy := m.policy
	if prior, ok := s.prior.(string); ok && prior != next {
		// A changed value wins its own lines, and does not excuse a conflict with the new version.
		if theirs, ok = mergeLines(base, prior, theirs, policy); !ok {
			return "", false
		}
		base, policy = prior, Overwrite
	}
	return mergeLines(base, next, theirs, policy)
}

// hunk replaces base lines start to end.
type hunk struct {
	start, end int
	lines      []string
	theirs     bool
}

func mergeLines(base, next, theirs string, policy Policy) (string, bool) {
	lines := splitLines(base)
	hunks := append(hunksOf(lines, next, false), hunksOf(lines, theirs, true)...)
	slices.SortStableFunc(hunks, func(a, b hunk) int { return a.start - b.start })
	var out []string
	done := 0
	for len(hunks) > 0 {
		start, end, n := hunks[0].start, hunks[0].end, 1
		for ; n < len(hunks) && hunks[n].start <= end; n++ {
			end = max(end, hunks[n].end)
		}
		was := lines[start:end]
		ours, yours := applyHunks(lines, start, end, hunks[:n], false), applyHunks(lines, start, end, hunks[:n], true)
		switch {
		case slices.Equal(yours, was), slices.Equal(ours, yours):
		case slices.Equal(ours, was), policy == Keep, policy == KeepExceptImages:
			ours = yours
		case policy != Overwrite:
			return "", false
		}
		out = append(append(out, lines[done:start]...), ours...)
		done, hunks = end, hunks[n:]
	}
	text := strings.Join(append(out, lines[done:]...), "\n")
	// The last line's newline merges by itself, so that appending does not touch the line before.
	ends := func(s string) bool { return strings.HasSuffix(s, "\n") }
	if ends(base) && ends(next) && ends(theirs) || !ends(base) && (ends(next) || ends(theirs)) {
		text += "\n"
	}
	return text, true
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func hunksOf(base []string, changed string, theirs bool) []hunk {
	lines := splitLines(changed)
	var hunks []hunk
	for _, d := range lcs.DiffLines(base, lines) {
		hunks = append(hunks, hunk{d.Start, d.End, lines[d.ReplStart:d.ReplEnd], theirs})
	}
	return hunks
}

// applyHunks is base lines start to end as one side has them.
func applyHunks(base []string, start, end int, hunks []hunk, theirs bool) []string {
	var out []string
	for _, h := range hunks {
		if h.theirs == theirs {
			out = append(append(out, base[start:h.start]...), h.lines...)
			start = h.end
		}
	}
	return append(out, base[start:end]...)
}
