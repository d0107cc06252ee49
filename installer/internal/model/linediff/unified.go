package linediff

import (
	"fmt"
	"strings"
)

// contextLines is how many unchanged lines stand on each side of a change.
const contextLines = 3

// Unified is a diff of two texts as diff -u prints it, or "" if they are equal.
func Unified(fromName, toName, from, to string) string {
	a, b := Lines(from), Lines(to)
	changes := Changes(a, b)
	if len(changes) == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", fromName, toName)
	for len(changes) > 0 {
		n := 1
		for n < len(changes) && changes[n].Start-changes[n-1].End <= 2*contextLines {
			n++
		}
		writeHunk(&out, a, b, changes[:n])
		changes = changes[n:]
	}
	return out.String()
}

func writeHunk(out *strings.Builder, a, b []string, changes []Change) {
	first, last := changes[0], changes[len(changes)-1]
	before, after := min(contextLines, first.Start), min(contextLines, len(a)-last.End)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", lineRange(first.Start-before, last.End+after), lineRange(first.NewStart-before, last.NewEnd+after))
	done := first.Start - before
	for _, c := range changes {
		writeLines(out, " ", a[done:c.Start])
		writeLines(out, "-", a[c.Start:c.End])
		writeLines(out, "+", b[c.NewStart:c.NewEnd])
		done = c.End
	}
	writeLines(out, " ", a[done:done+after])
}

func lineRange(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func writeLines(out *strings.Builder, mark string, lines []string) {
	for _, line := range lines {
		out.WriteString(mark + line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
