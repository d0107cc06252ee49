package flagnames

import (
	"os"
	"regexp"
	"testing"

	"github.com/davit/davit/installer/internal/option"
)

func TestMentionsBecomeFlags(t *testing.T) {
	for message, want := range map[string]string{
		"pass " + option.Upgrade.String():            "pass --upgrade",
		option.Scope.Is("cluster"):                   "--scope cluster",
		option.Regenerate.Is("Secret/a"):             "--regenerate=Secret/a",
		option.Regenerate.String():                   "--regenerate",
		"containers[web.one].env and [Other.Option]": "containers[web.one].env and [Other.Option]",
	} {
		if got := In(message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestEveryOptionHasAFlagOfTheManual(t *testing.T) {
	source, err := os.ReadFile("../../option/option.go")
	reference, otherErr := os.ReadFile("../../../../docs/commands.md")
	declared := regexp.MustCompile(`Option = "(.*)"`).FindAllSubmatch(source, -1)
	if err != nil || otherErr != nil || len(declared) == 0 {
		t.Fatalf("%d options: %v, %v", len(declared), err, otherErr)
	}
	for _, match := range declared {
		flag := regexp.MustCompile(`--[a-z-]+`).FindString(flags[option.Option(match[1])])
		if flag == "" || !regexp.MustCompile(flag+`[ \[]`).Match(reference) {
			t.Errorf("%s has the flag %q", match[1], flag)
		}
	}
}
