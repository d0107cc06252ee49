package installer

import (
	"fmt"
	"strings"
	"testing"
)

func TestAConflictInALongValueIsAShortDiff(t *testing.T) {
	text := func(middle, last string) any {
		return strings.Repeat("same\n", 500) + middle + "\nsame\n" + last + "\n"
	}
	line := func(middle string) any { return strings.Repeat("x", 3000) + middle + strings.Repeat("y", 3000) }
	list := func(middle string) any {
		var all []any
		for i := range 500 {
			all = append(all, map[string]any{"n": fmt.Sprint("n", i)})
		}
		all[250] = map[string]any{"n": middle}
		return all
	}
	for name, e := range map[string]Edit{
		"text":          {Base: text("old", "a"), Bundle: text("vendor", "elsewhere"), Live: text("mine", "a")},
		"one line":      {Base: line("old"), Bundle: line("vendor"), Live: line("mine")},
		"list":          {Base: list("old"), Bundle: list("vendor"), Live: list("mine")},
		"added by both": {Bundle: list("vendor"), Live: list("mine")},
		"removed":       {Base: list("vendor"), Live: list("mine")},
	} {
		report := e.conflictReport()
		showsBoth := strings.Contains(report, "vendor") && strings.Contains(report, "mine")
		if !showsBoth || len(report) > 1000 || strings.Contains(report, "elsewhere") {
			t.Errorf("%s:\n%s", name, report)
		}
	}
}
