package terminal

import (
	"crypto/rand"
	"io"
	"strings"
	"testing"
)

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := New(t.Context(), rand.Reader, io.Discard, io.Discard, nil).ReadFile("-"); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}
