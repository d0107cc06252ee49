package audit

import (
	"maps"
	"strings"
)

// counts says how often each line stands in a text, or each element in a list.
type counts map[string]int

func count(items []string) counts {
	all := make(counts, len(items))
	for _, item := range items {
		all[item]++
	}
	return all
}

// without is the items that are left when each of others has cancelled one that equals it.
func without(items, others []string) []string {
	cancels := count(others)
	var left []string
	for _, item := range items {
		if cancels[item]--; cancels[item] < 0 {
			left = append(left, item)
		}
	}
	return left
}

// sequences is a text's lines, or a list's words, in each state.
type sequences struct{ base, edited, next, oldValues, after []string }

// undone lists the items that the operator added and the result lacks, and those that they
// removed and the result has again. What the bundle does to its own copies of an item is allowed for.
func (s sequences) undone() (added, removed []string) {
	base, edited, next, after := count(s.base), count(s.edited), count(s.next), count(s.after)
	for _, item := range without(s.edited, s.base) {
		droppedByBundle := max(0, base[item]-next[item])
		if after[item] < edited[item]-droppedByBundle {
			added = append(added, item)
			after[item]++
		}
	}
	for _, item := range without(s.base, s.edited) {
		addedByBundle := max(0, next[item]-base[item])
		if after[item] > edited[item]+addedByBundle {
			removed = append(removed, item)
			after[item]--
		}
	}
	return added, removed
}

// explainedByValues reports whether the changed values alter at least as many items as were lost.
func (s sequences) explainedByValues(added, removed []string) bool {
	altered := max(len(without(s.oldValues, s.next)), len(without(s.next, s.oldValues)))
	return max(len(added), len(removed)) <= altered
}

func linesOf(v any) []string {
	text, _ := v.(string)
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

// isEditedText reports whether the edit adds or removes lines of a text that the result still has.
func isEditedText(s states) bool {
	base, hadText := s.base.(string)
	edited, isText := s.edited.(string)
	after, staysText := s.after.(string)
	if !hadText || !isText || !staysText || !strings.Contains(base+edited+after, "\n") {
		return false
	}
	// An edit that only moves lines is lost if the result is the bundle's text and nothing else.
	onlyMoved := maps.Equal(count(linesOf(base)), count(linesOf(edited)))
	return !onlyMoved || s.after != s.next
}

func (at place) textLosses(s states) []Loss {
	lines := sequences{linesOf(s.base), linesOf(s.edited), linesOf(s.next), linesOf(s.oldValues), linesOf(s.after)}
	added, removed := lines.undone()
	if len(added)+len(removed) == 0 {
		return nil
	}
	loss := Loss{Path: at.path, Value: s.edited, ByValue: lines.explainedByValues(added, removed)}
	for _, line := range removed {
		loss.Lines = append(loss.Lines, "-"+line)
	}
	for _, line := range added {
		loss.Lines = append(loss.Lines, "+"+line)
	}
	return []Loss{loss}
}
