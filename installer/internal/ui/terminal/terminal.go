// Package terminal is how commands talk to whoever runs them: results on standard output, all
// else on standard error, and prompts, colour and live progress only where there is a terminal.
package terminal

import (
	"context"
	"io"
	"os"
	"sync"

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

	mu    sync.Mutex
	wait  waiting
	stdin func() ([]byte, error)
	// piped is set once standard input has been read as a file.
	piped bool
}

// New wraps the streams. A nil logger is one that writes plain lines to errOut.
func New(ctx context.Context, in io.Reader, out, errOut io.Writer, logger logrus.FieldLogger) *Terminal {
	t := &Terminal{Log: Log{logger}, ctx: ctx, in: in, out: out, errOut: errOut, stdin: sync.OnceValues(func() ([]byte, error) { return readAll("standard input", in) })}
	if logger == nil {
		t.Log.to = &logrus.Logger{Out: logWriter{t}, Formatter: plainLines{}, Level: logrus.InfoLevel}
		t.live = isConsole(errOut)
	}
	return t
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// isConsole reports whether a stream takes escape sequences.
func isConsole(stream any) bool {
	return isTerminal(stream) && os.Getenv("TERM") != "dumb" && takesEscapes(stream.(*os.File))
}

// IsReadByAPerson reports whether the results go to a terminal.
func (t *Terminal) IsReadByAPerson() bool { return isTerminal(t.out) }
