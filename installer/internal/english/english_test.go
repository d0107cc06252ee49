package english

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"two\n\tlines, größer": "two\n\tlines, größer",
		"a\x1b]0;title\a\r":    `a\x1b]0;title\a\r`,
		"a\u009b2J\u202e":      `a\u009b2J\u202e`,
		"a\x9b2J":              "a\ufffd2J",
	} {
		if got := Printable(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
