package terminal

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/english"
)

// Format is the value of -o.
type Format string

// The formats.
const (
	Text Format = "text"
	YAML Format = "yaml"
	JSON Format = "json"
)

// Add adds -o, which takes one of the allowed formats. The first is the default.
func (f *Format) Add(flags *pflag.FlagSet, usual, other Format) {
	*f = usual
	flags.VarP(formatFlag{f, usual, other}, "output", "o", fmt.Sprintf("The output format: %s or %s", usual, other))
}

type formatFlag struct {
	value        *Format
	usual, other Format
}

func (f formatFlag) String() string { return string(*f.value) }
func (f formatFlag) Type() string   { return "string" }

func (f formatFlag) Set(text string) error {
	if *f.value = Format(text); *f.value != f.usual && *f.value != f.other {
		return fmt.Errorf("expected %s or %s", f.usual, f.other)
	}
	return nil
}

// Print writes a file's text as it is. Nothing that has come from a cluster may go through it.
func (t *Terminal) Print(text string) error { return t.write(t.out, text) }

// Println writes a line of a report. A reader that has gone is no reason to stop the work.
func (t *Terminal) Println(line any) { _ = t.Print(english.Printable(fmt.Sprintln(line))) }

// PrintJSON writes one JSON document.
func (t *Terminal) PrintJSON(v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// The encoder leaves some control characters as they are. They can only stand inside strings.
	var escaped strings.Builder
	for _, r := range text.String() {
		if english.IsUnprintable(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return t.Print(escaped.String())
}

// PrintTable writes rows in columns.
func (t *Terminal) PrintTable(rows [][]string) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, english.Printable(strings.Join(row, "\t")))
	}
	_ = table.Flush()
	for line := range strings.Lines(text.String()) {
		_ = t.Print(strings.TrimRight(line, " \n") + "\n")
	}
}
