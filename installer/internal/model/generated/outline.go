package generated

import (
	"regexp"
	"sort"
	"strings"
	"unicode"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file says where in a text a value stands, in a way that other lines coming and going do not change.

// outline is a text by its lines. A list of mappings that JSON has put in one line counts as a line for each.
type outline []*line

type line struct {
	start, indent int
	text          string
	// parent is the line that this one is indented under, or else its [section]. It may be nil.
	parent   *line
	children []*line
	// names caches what the lines of an element of a list call it.
	names *string
}

func outlineOf(text string) outline {
	var all outline
	var open *line
	start := 0
	for whole := range strings.Lines(text) {
		indent := len(whole) - len(strings.TrimLeft(whole, " \t"))
		for part := range strings.SplitAfterSeq(whole, "},") {
			l := &line{start: start, indent: indent, text: strings.TrimSuffix(part, "\n")}
			all, start = append(all, l), start+len(part)
			if l.words() == "" {
				continue
			}
			if l.isSection() {
				l.indent = -1
			}
			for open != nil && open.indent >= l.indent {
				open = open.parent
			}
			if open != nil {
				l.parent, open.children = open, append(open.children, l)
			}
			open = l
		}
	}
	return all
}

func (o outline) lineAt(offset int) *line {
	return o[sort.Search(len(o), func(i int) bool { return o[i].start > offset })-1]
}

func (l *line) words() string { return strings.TrimSpace(l.text) }

func (l *line) isSection() bool {
	return strings.HasPrefix(l.text, "[") && strings.HasSuffix(l.words(), "]")
}

func (l *line) beginsElement() bool {
	words := l.words()
	return words == "{" || words == "-" || strings.HasPrefix(words, "- ") || l.isSection()
}

// headings are the lines above this one, the innermost first.
func (l *line) headings() string {
	var headings []string
	for child := l; child.parent != nil; child = child.parent {
		words := child.parent.words()
		if first := child.parent.children[0]; (words == "{" || words == "-") && first != child {
			words += first.words() // an element of a list is known by its first field
		}
		headings = append(headings, words)
	}
	return strings.Join(headings, "\n")
}

var naming = regexp.MustCompile(`(?i)(?:^|[\s{,"'])(?:user_?name|name|user|login|id|client_?id|email)["']?\s*[:=]\s*["']?([^\s"',;}]+)`)

// namesOfElement are the names that the line gives, or else the element of a list that it is part of.
func (l *line) namesOfElement() string {
	element := l
	for element != nil && !element.beginsElement() {
		element = element.parent
	}
	if own := namesIn(l.text); own != "" || element == nil {
		return own
	}
	if element.names == nil {
		names := namesIn(element.text)
		for _, child := range element.children {
			names += namesIn(child.text)
		}
		element.names = &names
	}
	return *element.names
}

func namesIn(text string) string {
	names := ""
	for _, match := range naming.FindAllStringSubmatch(text, -1) {
		names += match[1] + " "
	}
	return names
}

// labelOf is the last word of a lead, with what follows it, such as `password="`.
func labelOf(lead string) string {
	end := strings.LastIndexFunc(lead, isWordPart)
	start := strings.LastIndexFunc(lead[:end+1], func(r rune) bool { return !isWordPart(r) })
	return lead[start+1:]
}

func isWordPart(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.", r)
}

// hole stands for a generated value in the context of others.
const hole = "\x00"

// withHoles is a text with a hole for each hit, and the offset of each.
func withHoles(text string, hits []Hit) (string, []int) {
	offsets, removed := make([]int, len(hits)), 0
	for i, hit := range hits {
		offsets[i] = hit.Start - removed
		removed += hit.End - hit.Start - len(hole)
	}
	return replaceHits(text, hits, func(Hit) string { return hole }), offsets
}

// PlacesOf is the place of each generated value in a field's text. The hits are in order, and do not overlap.
func PlacesOf(at object.Place, text string, hits []Hit) []Place {
	digest := func(words string) string {
		words = strings.TrimSpace(words)
		if words == "" {
			return ""
		}
		return object.Digest(words)[:12]
	}
	text, offsets := withHoles(text, hits)
	lines, places := outlineOf(text), make([]Place, len(hits))
	for i, offset := range offsets {
		l := lines.lineAt(offset)
		lead := text[l.start:offset]
		// A line may hold a whole list, whose earlier elements come and go.
		ownLead := lead[strings.LastIndexAny(lead, "{"+hole)+1:]
		names := l.namesOfElement()
		if trail := text[offset+len(hole) : l.start+len(l.text)]; names == "" && !strings.ContainsFunc(lead, unicode.IsLetter) {
			names = strings.TrimFunc(trail, func(r rune) bool { return !isWordPart(r) }) // as in "PASSWORD,alice"
		}
		places[i] = Place{Place: at, Headings: digest(l.headings()), Lead: digest(ownLead), Label: digest(labelOf(lead)), Names: digest(names)}
	}
	return places
}
