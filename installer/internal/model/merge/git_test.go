package merge

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// writer makes texts in which a share of the lines, in percent, comes from a few that repeat.
type writer struct {
	*rand.Rand
	repeated, few int
}

func (w writer) lines(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		if w.IntN(100) < w.repeated {
			lines[i] = fmt.Sprintln("common", w.IntN(w.few))
		} else {
			lines[i] = fmt.Sprintln("line", w.Int64())
		}
	}
	return lines
}

// change adds, removes, replaces or copies a few lines.
func (w writer) change(block []string) []string {
	at := w.IntN(len(block) + 1)
	end := min(len(block), at+w.IntN(4))
	switch w.IntN(8) {
	case 0, 1:
		return slices.Concat(block[:end], block[at:])
	case 2:
		return slices.Concat(block[:at], w.lines(w.IntN(30)), block[end:])
	}
	return slices.Concat(block[:at], w.lines(w.IntN(4)), block[end:])
}

// versions changes a text block by block. Some blocks are left alone, so that large texts can merge cleanly too.
func (w writer) versions(size, blockSize int, spaced bool) (base, next, theirs string) {
	var texts [3][]string
	for n := 0; n*blockSize < size; n++ {
		block := w.lines(blockSize)
		changed := [3][]string{block, block, block}
		if !spaced || n%2 == 0 {
			side := 1 + w.IntN(2)
			for range 1 + w.IntN(3) {
				changed[side] = w.change(changed[side])
			}
			if w.IntN(10) == 0 && !spaced {
				changed[3-side] = changed[side]
			}
		}
		for i := range texts {
			texts[i] = append(texts[i], changed[i]...)
		}
	}
	join := func(lines []string) string {
		if w.IntN(10) == 0 {
			return strings.TrimSuffix(strings.Join(lines, ""), "\n")
		}
		return strings.Join(lines, "")
	}
	return join(texts[0]), join(texts[1]), join(texts[2])
}

func gitMerge(t *testing.T, dir, base, next, theirs string) (merged string, clean bool) {
	t.Helper()
	for name, text := range map[string]string{"base": base, "next": next, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("git", "merge-file", "-p", "next", "base", "theirs")
	git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := git.Output()
	if conflicts := git.ProcessState.ExitCode(); conflicts < 0 || conflicts > 127 {
		t.Fatalf("git merge-file: %v", err)
	}
	return string(out), err == nil
}

func TestTextMergesAsGitDoes(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	for n, c := range []struct {
		rounds, size, blockSize int
		spaced                  bool
	}{{400, 12, 4, false}, {250, 60, 15, false}, {60, 1000, 25, true}, {8, 20000, 12, true}, {8, 20000, 60, true}} {
		clean := 0
		for round := range c.rounds {
			w := writer{Rand: rand.New(rand.NewPCG(uint64(n), uint64(round)))}
			w.repeated, w.few = []int{0, 20, 70, 100}[round%4], []int{2, 5, 40}[w.IntN(3)]
			base, next, theirs := w.versions(c.size, c.blockSize, c.spaced)
			want, gitIsClean := gitMerge(t, dir, base, next, theirs)
			if !gitIsClean {
				// A policy settles whatever git cannot.
				if _, ok := (textMerge{policy: Keep}).merge(base, next, theirs); !ok {
					t.Errorf("%+v, round %d: keep leaves a conflict", c, round)
				}
				continue
			}
			clean++
			if got, ok := (textMerge{}).merge(base, next, theirs); !ok || got != want {
				t.Errorf("%+v, round %d: clean %v, same as git %v", c, round, ok, got == want)
			}
		}
		t.Logf("%+v: git merges %d cleanly", c, clean)
		if clean < c.rounds/4 {
			t.Errorf("%+v: too few clean merges to prove anything", c)
		}
	}
}
