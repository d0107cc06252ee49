package linediff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/davit/davit/installer/internal/model/linediff"
)

func randomLines(r *rand.Rand, count, distinct int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprint(r.IntN(distinct))
	}
	return lines
}

func TestChangesTurnOneTextIntoTheOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 2000 {
		size, distinct := 20, 1+r.IntN(12)
		if round%100 == 0 {
			size = 4000
		}
		from, to := randomLines(r, r.IntN(size), distinct), randomLines(r, r.IntN(size), distinct)
		var got []string
		done := 0
		for _, c := range linediff.Changes(from, to) {
			got = append(append(got, from[done:c.Start]...), to[c.NewStart:c.NewEnd]...)
			done = c.End
		}
		got = append(got, from[done:]...)
		if !slices.Equal(got, to) {
			t.Fatalf("%q to %q gives %q", from, to, got)
		}
	}
}

func TestUnified(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"", "a\n", "@@ -0,0 +1 @@\n+a\n"},
		{"a\nb\n", "", "@@ -1,2 +0,0 @@\n-a\n-b\n"},
		{"a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
		{"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nc\n", "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+c\n"},
	} {
		if got := linediff.Unified("x", "y", c.from, c.to); got != "--- x\n+++ y\n"+c.want {
			t.Errorf("%q to %q:\n%s", c.from, c.to, got)
		}
	}
}

// Two unrelated texts of the same few lines are the hardest input.
func BenchmarkUnrelatedTextsOf20000Lines(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	from, to := randomLines(r, 20000, 500), randomLines(r, 20000, 500)
	for b.Loop() {
		linediff.Changes(from, to)
	}
}
