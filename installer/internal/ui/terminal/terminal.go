// Package terminal is how commands talk to whoever runs them: results on standard output, all
// else on standard error, and prompts, colour and live progress only where there is a terminal.
package terminal

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/davit/davit/installer/internal/english"
	"github.com/sirupsen/logrus"
	"golang.org/x/term"
)

// Terminal is a command's three streams. It is safe for concurrent use.
type Terminal struct {
	Log Log

	// ctx is the command's, and ends a wait for input.
	ctx         context.Context
	in          io.Reader
	out, errOut io.Writer
	// live is set if progress is redrawn in place.
	live bool

	mu sync.Mutex
	// showing is set while a line of progress stands at the cursor.
	showing bool
	stdin   func() ([]byte, error)
	// piped is set once standard input has been read as a file.
	piped bool
}

// New wraps the streams. A nil logger is one that writes plain lines to errOut.
func New(ctx context.Context, in io.Reader, out, errOut io.Writer, logger logrus.FieldLogger) *Terminal {
	t := &Terminal{Log: Log{logger}, ctx: ctx, in: in, out: out, errOut: errOut, stdin: sync.OnceValues(func() ([]byte, error) { return readAll("standard input", in) })}
	if logger == nil {
		t.Log.to = &logrus.Logger{Out: logWriter{t}, Formatter: plainLines{}, Level: logrus.InfoLevel}
		t.live = isTerminal(errOut) && os.Getenv("TERM") != "dumb"
	}
	return t
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

const eraseLine = "\r\x1b[K"

// write takes any line of progress away first.
func (t *Terminal) write(to io.Writer, text string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.showing {
		fmt.Fprint(t.errOut, eraseLine)
	}
	t.showing = strings.HasPrefix(text, eraseLine)
	_, err := io.WriteString(to, text)
	return err
}

// Waiting says what the command waits for. On a terminal, each wait takes the place of the last.
func (t *Terminal) Waiting(message string) {
	if !t.live {
		t.Log.Info(message)
		return
	}
	width, _, _ := term.GetSize(int(t.errOut.(*os.File).Fd()))
	_ = t.write(t.errOut, fmt.Sprintf("%s%.*s", eraseLine, cmp.Or(width, 80)-1, english.OneLine(english.Printable(message))))
}

// Close takes away the last line of progress.
func (t *Terminal) Close() { _ = t.write(t.errOut, "") }
