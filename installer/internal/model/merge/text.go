package merge

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/linediff"
)

// isText reports whether both sides hold a file of several lines, which merges by line.
func (at place) isText(s sides) bool {
	base, _ := s.base.(string)
	next, nextIsText := s.next.(string)
	theirs, theirsIsText := s.theirs.(string)
	return at.text && nextIsText && theirsIsText && strings.Contains(base+next+theirs, "\n")
}

// valueSetsLines reports whether a changed value alters a text that the version has with or without it.
// It then wins those lines, and not the whole text.
func (at place) valueSetsLines(s sides) bool {
	_, priorIsText := s.prior.(string)
	return at.isText(s) && priorIsText && s.forced()
}

// mergeText merges a file by line. It fails if lines conflict and the policy does not pick a side.
func (m *merger) mergeText(at place, s sides) (string, bool) {
	if !at.isText(s) {
		return "", false
	}
	base, hasBase := s.base.(string)
	next, theirs := s.next.(string), s.theirs.(string)
	if !at.valueSetsLines(s) {
		if !hasBase {
			return "", false
		}
		return textMerge{policy: m.policy}.merge(base, next, theirs)
	}

	// The version's changes come first, because a value excuses no conflict on lines that it does not set.
	prior := s.prior.(string)
	upgraded, ok := textMerge{policy: m.policy, byValue: changedLines(prior, next)}.merge(base, prior, theirs)
	if !ok {
		return "", false
	}
	return textMerge{allByValue: true}.merge(prior, next, upgraded)
}

// changedLines holds the indexes of the lines of a text that its other version does not have.
func changedLines(text, other string) map[int]bool {
	changed := map[int]bool{}
	for _, c := range linediff.Changes(splitLines(text), splitLines(other)) {
		for i := c.Start; i < c.End; i++ {
			changed[i] = true
		}
	}
	return changed
}

// textMerge says who wins where two changes to a text meet.
type textMerge struct {
	policy Policy
	// byValue holds the lines of the bundle's text that a changed value sets.
	byValue map[int]bool
	// allByValue is set if changed values are the cause of all the bundle's changes.
	allByValue bool
}

func (t textMerge) merge(base, next, theirs string) (string, bool) {
	ends := func(text string) bool { return strings.HasSuffix(text, "\n") }
	// To git, a last line with no newline differs from the same line with one.
	if lines, clean := (textMerge{}).mergeLines(linediff.Lines(base), linediff.Lines(next), linediff.Lines(theirs)); clean {
		return strings.Join(lines, ""), true
	}
	// Here that newline merges by itself, so that appending does not touch the line before.
	lines, ok := t.mergeLines(splitLines(base), splitLines(next), splitLines(theirs))
	endsInNewline := ends(next)
	if ends(next) == ends(base) {
		endsInNewline = ends(theirs)
	}
	if endsInNewline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), ok
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func (t textMerge) mergeLines(base, next, theirs []string) ([]string, bool) {
	var chosen []hunk
	for _, r := range regions(slices.Concat(hunksOf(base, next, bundle), hunksOf(base, theirs, operator)), touches) {
		switch {
		case !r.conflicts(base):
			chosen = append(chosen, r.agreed(base))
		case t.setByValue(r):
			chosen = append(chosen, r.settleForValue(base)...)
		case t.policy == Overwrite:
			chosen = append(chosen, r.settleFor(bundle, base)...)
		case t.policy == Keep, t.policy == KeepExceptImages:
			chosen = append(chosen, r.settleFor(operator, base)...)
		default:
			return nil, false
		}
	}
	return applyHunks(base, 0, len(base), chosen), true
}

// setByValue reports whether changed values set every line that the bundle changes in a region.
func (t textMerge) setByValue(r region) bool {
	if t.allByValue {
		return true
	}
	for _, h := range r.of(bundle) {
		if len(h.lines) == 0 {
			return false
		}
		for i := range h.lines {
			if !t.byValue[h.newStart+i] {
				return false
			}
		}
	}
	return true
}
