package terminal

import (
	"fmt"
	"log/slog"

	"github.com/sirupsen/logrus"

	"github.com/davit/davit/installer/internal/english"
)

// Log takes progress, warnings and summaries. It passes on no control characters, whatever the logger would do with them.
type Log struct{ to logrus.FieldLogger }

// With is a log whose entries have more fields. The plain log shows none.
func (l Log) With(fields logrus.Fields) Log { return Log{l.to.WithFields(fields)} }

// Debug logs what only a host's logger may ask for.
func (l Log) Debug(message any) { l.to.Debug(english.Printable(fmt.Sprint(message))) }

// Info logs progress or a summary.
func (l Log) Info(message any) { l.to.Info(english.Printable(fmt.Sprint(message))) }

// Infof is Info with a format.
func (l Log) Infof(format string, args ...any) { l.Info(fmt.Sprintf(format, args...)) }

// Warn logs what the operator may have to act on.
func (l Log) Warn(message any) { l.to.Warn(english.Printable(fmt.Sprint(message))) }

// Warnf is Warn with a format.
func (l Log) Warnf(format string, args ...any) { l.Warn(fmt.Sprintf(format, args...)) }

type plainLines struct{}

func (plainLines) Format(e *logrus.Entry) ([]byte, error) {
	if e.Level == logrus.WarnLevel {
		return []byte("Warning: " + e.Message + "\n"), nil
	}
	return []byte(e.Message + "\n"), nil
}

type logWriter struct{ t *Terminal }

func (w logWriter) Write(p []byte) (int, error) { return len(p), w.t.write(w.t.errOut, string(p)) }

// SilenceLibraries keeps what libraries log by themselves, as Helm's do, out of a program's output.
func SilenceLibraries() { slog.SetDefault(slog.New(slog.DiscardHandler)) }
