// Package english words counts and lists for messages.
package english

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Count is "1 claim" or "2 claims".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string, most int) string {
	return SomeOf(names[:min(len(names), most)], len(names))
}

// SomeOf lists the names that are shown, and counts the rest of a total.
func SomeOf(shown []string, total int) string {
	if total <= len(shown) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
}

// Printable spells out the characters that a terminal would act on, apart from line ends and tabs.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, IsUnprintable) {
		return text
	}
	var out strings.Builder
	for _, r := range text { // a byte that is no UTF-8 becomes the replacement character
		if IsUnprintable(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// IsUnprintable reports whether a character can move the cursor, begin an escape sequence or reorder a line.
func IsUnprintable(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// OneLine keeps someone else's text from passing for lines of ours.
func OneLine(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", " ") }

// Reworded is an error with another text, which is made printable.
func Reworded(err error, text string) error { return reworded{err, Printable(text)} }

type reworded struct {
	cause error
	text  string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }
