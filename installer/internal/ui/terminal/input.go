package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/davit/davit/installer/internal/source/document"
)

// Await runs work that changes nothing and cannot be cancelled, and gives it up when the command is interrupted.
func Await[T any](t *Terminal, work func() (T, error)) (none T, err error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err = <-done:
	case <-t.ctx.Done():
	}
	// An interrupt also ends the program that was piping, and what it wrote is then not all.
	if err = cmp.Or(context.Cause(t.ctx), err); err != nil {
		return none, err
	}
	return result, nil
}

// ReadFile reads a file, or standard input for "-".
func (t *Terminal) ReadFile(name string) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return readAll(name, file)
	}
	t.piped = true
	return Await(t, t.stdin)
}

func readAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, document.MaxBytes+1))
	if len(data) > document.MaxBytes {
		return nil, fmt.Errorf("%s exceeds the limit of %d MiB", name, document.MaxBytes>>20)
	}
	return data, err
}

// ReadPassword reads a password from standard input, less its line end.
func (t *Terminal) ReadPassword() (string, error) {
	if t.piped {
		return "", errors.New(`standard input cannot hold both the registry password and a file; name the file in place of "-"`)
	}
	read := t.stdin
	if isTerminal(t.in) {
		fd := int(t.in.(*os.File).Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() { _, _ = term.Restore(fd, state), t.write(t.errOut, "\n") }()
		_ = t.write(t.errOut, "Registry password: ")
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	data, err := Await(t, read)
	if err != nil {
		return "", err
	}
	text, err := document.Text("standard input", data)
	text = strings.TrimRight(text, "\n")
	if err == nil && (text == "" || strings.Contains(text, "\n")) {
		err = errors.New("standard input must hold the registry password on one line, and nothing else")
	}
	return text, err
}

// Interactive reports whether there is someone to ask.
func (t *Terminal) Interactive() bool { return isTerminal(t.in) && isTerminal(t.errOut) }

// Confirm states what is about to happen, and returns nil if the answer is yes.
func (t *Terminal) Confirm(statement string) error {
	if !t.Interactive() {
		return fmt.Errorf("nothing was changed, because there is no terminal to ask. %s Pass -y to go on", statement)
	}
	_ = t.write(t.errOut, statement+" Go on? [y/N] ")
	line, _ := Await(t, func() (string, error) { return bufio.NewReader(t.in).ReadString('\n') })
	if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
		return errors.New("cancelled; nothing was changed")
	}
	return nil
}
