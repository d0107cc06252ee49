package terminal

import (
	"testing"
)

func TestColour(t *testing.T) {
	got := colour("--- a\n+++ b\n@@ -1 +1 @@\n same\n--- item\n+new\n")
	want := "\x1b[1m--- a\x1b[0m\n\x1b[1m+++ b\x1b[0m\n\x1b[36m@@ -1 +1 @@\x1b[0m\n same\n\x1b[31m--- item\x1b[0m\n\x1b[32m+new\x1b[0m\n"
	if got != want {
		t.Errorf("got %q", got)
	}
}
