package object

import (
	"slices"
	"strings"
	"unicode"
)

// Context says where in a text a value stands, in a way that other lines coming and going do not change.
type Context struct {
	// Headings are the lines that the value's line is indented under, and its [section].
	Headings string
	// Lead is what stands before the value on its line.
	Lead string
}

// ContextAfter is the context of the value that follows a text.
func ContextAfter(before string) Context {
	lines := strings.Split(before, "\n")
	line := lines[len(lines)-1]
	var headings []string
	depth, firstChild := indentOf(line), ""
	for _, above := range slices.Backward(lines[:len(lines)-1]) {
		words := strings.TrimSpace(above)
		isSection := strings.HasPrefix(above, "[") && strings.HasSuffix(words, "]")
		switch {
		case words == "":
		case isSection:
			return Context{Headings: strings.Join(append(headings, words), "\n"), Lead: line}
		case indentOf(above) < depth:
			if words == "{" || words == "-" {
				words += firstChild // an element of a list is known by its first field
			}
			headings, depth, firstChild = append(headings, words), indentOf(above), ""
		case indentOf(above) == depth:
			firstChild = words
		}
	}
	return Context{Headings: strings.Join(headings, "\n"), Lead: line}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// Label is the last word of the lead, with what follows it, such as `password="`.
func (c Context) Label() string {
	end := strings.LastIndexFunc(c.Lead, isWordPart)
	start := strings.LastIndexFunc(c.Lead[:end+1], func(r rune) bool { return !isWordPart(r) })
	return c.Lead[start+1:]
}

func isWordPart(r rune) bool {
	return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.", r)
}
