package installer

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/linediff"
	"github.com/davit/davit/installer/internal/source/document"
)

const (
	// diffLimit is how many lines of each side's diff a conflict shows. JSON output has the values whole.
	diffLimit = 12
	// leadIn is how many bytes of a long line are shown before its first difference.
	leadIn = 40
	// diffIndent starts a diff's lines under its first one.
	diffIndent = "\n            "
)

func isLong(v any) bool { return utf8.RuneCountInString(oneLine(v, "")) > lineLimit }

// areLong reports whether both values are there, and one is too long for a line.
func areLong(a, b any) bool { return a != nil && b != nil && (isLong(a) || isLong(b)) }

// areTexts reports whether two values are versions of a text of several lines.
func areTexts(a, b any) bool {
	from, _ := a.(string)
	to, _ := b.(string)
	return from != "" && to != "" && strings.Contains(from+to, "\n")
}

// conflictAsDiffs shows what each side has changed, where it meets the other's changes.
func (e Edit) conflictAsDiffs() (base, bundled, live string) {
	base, bundled, live = summarize(e.Base, "not set"), summarize(e.Bundle, "not set"), summarize(e.Live, "removed")
	if e.Base == nil {
		if e.Bundle != nil && e.Live != nil {
			live = compareValues(e.Bundle, e.Live).excerpt()
		}
		return base, bundled, live
	}
	ours, theirs := compareValues(e.Base, e.Bundle), compareValues(e.Base, e.Live)
	if e.Bundle != nil {
		bundled = ours.meeting(theirs).excerpt()
	}
	if e.Live != nil {
		live = theirs.meeting(ours).excerpt()
	}
	return base, bundled, live
}

func summarize(v any, absent string) string {
	if isLong(v) {
		return countLines(v)
	}
	return oneLine(v, absent)
}

func countLines(v any) string { return english.Count(len(linediff.Lines(valueText(v))), "line") }

// valueText is a text as it is, and any other value as YAML.
func valueText(v any) string {
	if text, isText := v.(string); isText || v == nil {
		return text
	}
	return document.YAML(v)
}

// valueDiff is the changes between two values, by line.
type valueDiff struct {
	was, is []string
	changes []linediff.Change
}

func compareValues(from, to any) valueDiff {
	was, is := strings.Split(valueText(from), "\n"), strings.Split(valueText(to), "\n")
	return valueDiff{was, is, linediff.Changes(was, is)}
}

// meeting narrows a diff to the changes that touch a different change in another diff of the same value, if any do.
func (d valueDiff) meeting(other valueDiff) valueDiff {
	var met []linediff.Change
	for _, c := range d.changes {
		clashes := func(o linediff.Change) bool {
			if touches := o.Start <= c.End && c.Start <= o.End; !touches {
				return false
			}
			sameLines := o.Start == c.Start && o.End == c.End
			return !sameLines || !slices.Equal(d.is[c.NewStart:c.NewEnd], other.is[o.NewStart:o.NewEnd])
		}
		if slices.ContainsFunc(other.changes, clashes) {
			met = append(met, c)
		}
	}
	if met != nil {
		d.changes = met
	}
	return d
}

func (d valueDiff) lines() []string {
	var lines []string
	for _, c := range d.changes {
		removed, added := d.was[c.Start:c.End], d.is[c.NewStart:c.NewEnd]
		lines = append(append(lines, markLines("-", removed, added)...), markLines("+", added, removed)...)
	}
	return lines
}

func (d valueDiff) excerpt() string {
	lines := d.lines()
	if len(lines) > diffLimit {
		lines = append(lines[:diffLimit], "and "+english.Count(len(lines)-diffLimit, "more line"))
	}
	return strings.Join(lines, diffIndent)
}

// markLines quotes each line after a mark. A long one is shown from where it differs from its counterpart.
func markLines(mark string, lines, counterparts []string) []string {
	marked := make([]string, len(lines))
	for i, line := range lines {
		if i < len(counterparts) && max(len(line), len(counterparts[i])) > lineLimit {
			line = fromFirstDifference(line, counterparts[i])
		}
		marked[i] = mark + strconv.Quote(shorten(line))
	}
	return marked
}

func fromFirstDifference(line, other string) string {
	same := 0
	for same < min(len(line), len(other)) && line[same] == other[same] {
		same++
	}
	if same <= leadIn {
		return line
	}
	return "..." + strings.ToValidUTF8(line[same-leadIn:], "")
}
