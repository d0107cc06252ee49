package scaffold

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAChartIsNamedAndAllOtherTextStays(t *testing.T) {
	const entry = "  1.2.0:\n    chart: c.tgz\n"
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	oldMac := func(text string) string { return strings.ReplaceAll(text, "\n", "\r") }
	for _, c := range []struct{ before, after string }{
		{"name: a # Größe\n# versions:\n", "name: a # Größe\n# versions:\nversions:\n" + entry},
		{"name: a", "name: a\nversions:\n" + entry},
		{"---\nname: a\n...\n", "---\nname: a\nversions:\n" + entry + "...\n"},
		{"versions: # none\nname: a\n", "versions: # none\n" + entry + "name: a\n"},
		{
			"versions:\n    1.0.0:\n        upgradeNotes: |\n            # Read\n\n            me\n\n# Who\nname: a\n",
			"versions:\n    1.0.0:\n        upgradeNotes: |\n            # Read\n\n            me\n    1.2.0:\n      chart: c.tgz\n\n# Who\nname: a\n",
		},
		{"versions:\n  v1.2:\n    images:\n    - a:1\n  2.0.0: {}\n", "versions:\n  v1.2:\n    images:\n    - a:1\n    chart: c.tgz\n  2.0.0: {}\n"},
		{"versions:\n  1.2.0:\n    chart: 'old.tgz' # ours\n", "versions:\n  1.2.0:\n    chart: c.tgz # ours\n"},
		{"versions:\n  1.2.0:\n    chart:\n", "versions:\n" + entry},
		{"versions: {}\n", "versions: {1.2.0: {chart: c.tgz}}\n"},
		{"versions: ~ # yet\n", "versions: {1.2.0: {chart: c.tgz}} # yet\n"},
		{"{description: ö, versions: {1.0.0: {}}}", "{description: ö, versions: {1.2.0: {chart: c.tgz}, 1.0.0: {}}}"},
	} {
		for _, saved := range []func(string) string{strings.Clone, windows, oldMac, utf16} {
			if !strings.Contains(c.before, "\n") && strings.Contains(saved(c.after), "\r") {
				continue // a file of one line does not show its line ends
			}
			got, err := withField("bundle.yaml", []byte(saved(c.before)), "1.2.0", []string{"chart"}, "c.tgz")
			if string(got) != saved(c.after) {
				t.Errorf("got %q, %v\nwant %q", got, err, saved(c.after))
			}
		}
	}
}

func TestAVersionThatLooksLikeANumberIsQuoted(t *testing.T) {
	if got, err := withField("bundle.yaml", []byte("name: a\n"), "1.10", []string{"chart"}, "c.tgz"); !strings.Contains(string(got), `"1.10":`) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	const shared = "versions:\n  1.2.0: &all\n    kubeVersion: '>=1.25'\n  1.3.0: *all\n"
	if got, err := withField("bundle.yaml", []byte(shared), "1.2.0", []string{"chart"}, "c.tgz"); !errors.Is(err, errNotEditable) {
		t.Errorf("got %q, %v", got, err)
	}
}
