package terminal

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/english"
)

// Colour is the parameter of an escape sequence.
type Colour string

// The colours.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

func (c Colour) paint(text string) string {
	if c == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (t *Terminal) hasColour() bool {
	return os.Getenv("NO_COLOR") == "" && isConsole(t.out)
}

// PrintOutcome writes an object's lines. On a terminal the word after its quoted name is in colour.
func (t *Terminal) PrintOutcome(lines fmt.Stringer, word string, c Colour) {
	text := english.Printable(lines.String())
	if t.hasColour() {
		text = strings.Replace(text, "' "+word, "' "+c.paint(word), 1)
	}
	_ = t.Print(text + "\n") // a reader that has gone is no reason to stop the work
}

// PrintDiff writes a unified diff, in colour on a terminal unless NO_COLOR is set.
func (t *Terminal) PrintDiff(diff string) {
	diff = english.Printable(diff)
	if t.hasColour() {
		diff = colour(diff)
	}
	_ = t.Print(diff)
}

func colour(diff string) string {
	var text strings.Builder
	for i, line := range slices.Collect(strings.Lines(diff)) {
		c := map[byte]Colour{'-': Red, '+': Green, '@': Cyan}[line[0]]
		if i < 2 {
			c = Bold
		}
		if c != "" {
			line = c.paint(strings.TrimSuffix(line, "\n")) + "\n"
		}
		text.WriteString(line)
	}
	return text.String()
}
