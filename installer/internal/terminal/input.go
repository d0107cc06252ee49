package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/davit/davit/installer/internal/document"
)

// ReadFile reads a file, or standard input for "-".
func (t *Terminal) ReadFile(name string) ([]byte, error) {
	if name == "-" {
		return t.stdin()
	}
	return os.ReadFile(name)
}

// ReadPassword reads a password from standard input, less its line end.
func (t *Terminal) ReadPassword() (string, error) {
	read := t.stdin
	if isTerminal(t.in) {
		_ = t.write(t.errOut, "Registry password: ")
		defer fmt.Fprintln(t.errOut)
		read = func() ([]byte, error) { return term.ReadPassword(int(t.in.(*os.File).Fd())) }
	}
	data, err := read()
	if err != nil {
		return "", err
	}
	text, err := document.Text("standard input", data)
	if text = strings.TrimRight(text, "\n"); err == nil && (text == "" || strings.Contains(text, "\n")) {
		err = errors.New("standard input must hold the registry password on one line, and nothing else")
	}
	return text, err
}

// Interactive reports whether there is someone to ask.
func (t *Terminal) Interactive() bool { return isTerminal(t.in) && isTerminal(t.errOut) }

// Confirm states what is about to happen, and returns nil if the answer is yes.
func (t *Terminal) Confirm(ctx context.Context, statement string) error {
	if !t.Interactive() {
		return fmt.Errorf("nothing was changed, because there is no terminal to ask. %s Pass -y to go on", statement)
	}
	_ = t.write(t.errOut, statement+" Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(t.in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("cancelled; nothing was changed")
}
