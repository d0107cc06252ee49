// Package english words counts for messages.
package english

import "fmt"

// Count is "1 claim" or "2 claims".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
