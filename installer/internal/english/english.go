// Package english words counts and lists for messages.
package english

import (
	"fmt"
	"strings"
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
