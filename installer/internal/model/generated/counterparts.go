package generated

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file reads generated values back from a live text, which has others in their places.

// Counterparts maps each sought text of a rendered field to what stands in its place in the live one, as far as that can be told.
func (s *Search) Counterparts(at object.Place, rendered, live string) map[string]string {
	hits, encoded := s.in(at, rendered), map[Hit]bool{}
	for _, hit := range encodedIn(rendered) {
		if len(s.TextsIn(at, hit.Text)) > 0 {
			hits, encoded[hit] = append(hits, hit), true
		}
	}
	hits = Apart(hits)
	found := map[string]string{}
	for i, counterpart := range align(rendered, live, hits) {
		switch hit := hits[i]; {
		case counterpart == "" || !utf8.ValidString(counterpart):
		case encoded[hit]:
			maps.Copy(found, s.Counterparts(at, hit.Text, object.Unbase64(counterpart)))
		case strings.HasPrefix(hit.Text, "-----BEGIN "):
			found[hit.Text] = lineBreak.ReplaceAllLiteralString(strings.TrimSpace(counterpart), "\n")
		default:
			found[hit.Text] = counterpart
		}
	}
	return found
}

// align is what stands in the live text for each hit, or "".
func align(rendered, live string, hits []Hit) []string {
	if len(hits) == 0 {
		return nil
	}
	pattern, offsets := withHoles(rendered, hits)
	if strings.TrimSpace(pattern) == hole {
		before, after, _ := strings.Cut(pattern, hole)
		return []string{strings.TrimSuffix(strings.TrimPrefix(live, before), after)}
	}
	originals := make([]string, len(hits))
	for i, hit := range hits {
		originals[i] = rendered[hit.Start:hit.End]
	}
	if found := fill(pattern, live, originals); found != nil {
		return found
	}
	return alignLines(pattern, offsets, live, originals)
}

// fill is what a text has in the holes of a pattern, or nil if the rest of it differs.
func fill(pattern, text string, originals []string) []string {
	literals := strings.Split(pattern, hole)
	text, begins := strings.CutPrefix(text, literals[0])
	if !begins || len(literals) != len(originals)+1 {
		return nil
	}
	var found []string
	for i, next := range literals[1:] {
		word := wordBefore(text, next, originals[i])
		rest, goesOn := strings.CutPrefix(text[len(word):], next)
		if word == "" || !goesOn {
			return nil
		}
		found, text = append(found, word), rest
	}
	if strings.TrimSpace(text) != "" {
		return nil
	}
	return found
}

// wordBefore is the value with which a text begins. It ends where the next literal begins, which a password of the usual length may itself hold.
func wordBefore(text, next, original string) string {
	if blocks := blocksIn(original); len(blocks) > 0 {
		if block := pemBlock.FindStringIndex(text); block != nil && block[0] == 0 {
			return text[:block[1]]
		}
		return ""
	}
	if length := len(original); length <= len(text) && !strings.Contains(text[:length], "\n") {
		endsThere := next != "" && strings.HasPrefix(text[length:], next) || length == len(text) && next == ""
		if endsThere {
			return text[:length]
		}
	}
	if end := strings.IndexAny(text, "\r\n"+next[:min(len(next), 1)]); end >= 0 {
		return text[:end]
	}
	return text
}

// alignLines finds each value by its label, in the one line that has the same headings and names or, failing that, the same names.
func alignLines(pattern string, offsets []int, live string, originals []string) []string {
	type context struct{ headings, names, label string }
	rendered, labels := outlineOf(pattern), make([]string, len(offsets))
	for i, offset := range offsets {
		labels[i] = labelOf(pattern[rendered.lineAt(offset).start:offset])
	}
	liveLines, found := outlineOf(live), make([]string, len(offsets))
	for _, headingsOf := range []func(*line) string{(*line).headings, func(*line) string { return "" }} {
		wanted := map[context][]int{}
		for i, offset := range offsets {
			l := rendered.lineAt(offset)
			c := context{headingsOf(l), l.namesOfElement(), labels[i]}
			wanted[c] = append(wanted[c], i)
		}
		starts := map[context][]int{}
		for _, start := range afterLabels(live, labels) {
			l := liveLines.lineAt(start - 1)
			c := context{headingsOf(l), l.namesOfElement(), labelOf(live[l.start:start])}
			starts[c] = append(starts[c], start)
		}
		for c, holes := range wanted {
			if i := holes[0]; len(holes) == 1 && len(starts[c]) == 1 && found[i] == "" {
				next := pattern[offsets[i]+len(hole):]
				found[i] = wordBefore(live[starts[c][0]:], next[:min(len(next), 1)], originals[i])
			}
		}
	}
	return found
}

// labelPattern matches a word with the punctuation after it, of which a label may take only the beginning.
var labelPattern = regexp.MustCompile(`([\pL\pN_.-]+)[^\pL\pN_.\n-]+`)

// afterLabels lists the offsets in a text that one of some labels leads up to.
func afterLabels(text string, labels []string) []int {
	const mostPunctuation = 40
	isLabel := sets.New(labels...)
	var offsets []int
	for _, at := range labelPattern.FindAllStringSubmatchIndex(text, -1) {
		for end := min(at[1], at[3]+mostPunctuation); end > at[3]; end-- {
			if isLabel.Has(text[at[0]:end]) {
				offsets = append(offsets, end)
			}
		}
	}
	return offsets
}

// ReadBack lists what other objects of the same names have in place of the sought texts that some objects hold.
// Where they disagree it lists each, a Secret's first.
func (s *Search) ReadBack(objects []object.Object, others map[object.ID]object.Object) []Replacement {
	type difference struct {
		at          object.Place
		text, other string
	}
	var differences []difference
	for _, o := range objects {
		if others[o.ID()] == nil {
			continue
		}
		otherFields := Fields(others[o.ID()])
		for at, text := range Fields(o) {
			if other := otherFields[at]; other != "" && other != text {
				differences = append(differences, difference{at, text, other})
			}
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return SecretsFirst(a.at, b.at) })
	var all []Replacement
	isRead := map[[2]string]bool{}
	for _, d := range differences {
		found, stillThere := s.Counterparts(d.at, d.text, d.other), sets.New(s.TextsIn(d.at, d.other)...)
		for _, old := range slices.Sorted(maps.Keys(found)) {
			if !isRead[[2]string{old, found[old]}] && !stillThere.Has(old) && found[old] != old {
				isRead[[2]string{old, found[old]}], all = true, append(all, Replacement{Old: old, New: found[old], At: []object.Place{d.at}})
			}
		}
	}
	return all
}

// HoldsInstead reports whether a field has the new text of a replacement, and not the old one.
func HoldsInstead(field string, r Replacement) bool {
	holds := func(text string) bool {
		return slices.ContainsFunc(Layers(field), func(layer string) bool {
			return strings.Contains(layer, text) || len(NewIndex([]string{text}).In(layer)) > 0
		})
	}
	return holds(r.New) && !holds(r.Old)
}
