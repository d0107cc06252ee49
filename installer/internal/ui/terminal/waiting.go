package terminal

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"github.com/davit/davit/installer/internal/english"
)

// This file shows what a command waits for. A terminal gets a few lines that are redrawn, and a log gets each change and a heartbeat.

const (
	eraseLine = "\r\x1b[K"
	lineUp    = "\x1b[A"
	// heartbeat is the longest that a log stays silent during a wait.
	heartbeat     = 30 * time.Second
	mostWaitLines = 14
)

// waiting is what has been said of the waits so far.
type waiting struct {
	// drawn counts the lines that stand above and at the cursor.
	drawn int
	// head is the first line that a log has got last, and logged are all the others.
	head   string
	logged map[string]bool
	pulse  *time.Timer
	since  time.Time
}

// write takes any lines of progress away first.
func (t *Terminal) write(to io.Writer, text string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase()
	_, err := io.WriteString(to, text)
	return err
}

func (t *Terminal) erase() {
	if t.wait.drawn > 0 {
		fmt.Fprint(t.errOut, eraseLine+strings.Repeat(lineUp+eraseLine, t.wait.drawn-1))
	}
	t.wait.drawn = 0
}

// Waiting says what the command waits for, and in further lines why.
func (t *Terminal) Waiting(message string) {
	lines := strings.Split(english.Printable(message), "\n")
	if t.live {
		t.draw(lines)
	} else if news := t.noteNews(lines); len(news) > 0 {
		t.Log.Info(strings.Join(news, "\n"))
	}
}

func (t *Terminal) draw(lines []string) {
	width, height, _ := term.GetSize(int(t.errOut.(*os.File).Fd()))
	lines = lines[:min(len(lines), mostWaitLines, max(1, cmp.Or(height, mostWaitLines)-1))]
	for i, line := range lines {
		// A line that wraps could not be taken away again.
		lines[i] = runewidth.Truncate(strings.ReplaceAll(line, "\t", " "), cmp.Or(width, 80)-1, "")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase()
	fmt.Fprint(t.errOut, strings.Join(lines, "\n"))
	t.wait.drawn = len(lines)
}

// noteNews is the lines that a log has not got yet.
func (t *Terminal) noteNews(lines []string) (news []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := &t.wait
	if w.pulse == nil {
		w.logged, w.since, w.pulse = map[string]bool{}, time.Now(), time.AfterFunc(heartbeat, t.beat)
	}
	if lines[0] != w.head {
		w.head, news = lines[0], []string{lines[0]}
	}
	for _, line := range lines[1:] {
		if !w.logged[line] {
			w.logged[line], news = true, append(news, line)
		}
	}
	if len(news) > 0 {
		w.pulse.Reset(heartbeat)
	}
	return news
}

func (t *Terminal) beat() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.wait; w.head != "" {
		fmt.Fprintf(t.errOut, "%s (%s so far)\n", w.head, time.Since(w.since).Round(time.Second))
		w.pulse.Reset(heartbeat)
	}
}

// Close takes away the last lines of progress.
func (t *Terminal) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.erase()
	t.wait.head = ""
}
