package render

import (
	"strings"
	"testing"
)

func TestAResultPastTheLimitsIsRefused(t *testing.T) {
	const tooMany, tooLarge = "limit of 1000000 items", "limit of 64 MiB"
	for text, want := range map[string]string{
		`{{ until 1000001 }}`:                                          tooMany,
		`{{ until -999999999999 }}`:                                    tooMany,
		`{{ untilStep 0 999999999999 2 }}`:                             tooMany,
		`{{ seq 999999999999 }}`:                                       tooMany,
		`{{ splitList "" (repeat 1000001 "x") }}`:                      tooMany,
		`{{ repeat 9000000000000000000 "xx" }}`:                        tooLarge,
		`{{ nindent 999999999999 "x" }}`:                               tooLarge,
		`{{ indent 1000000 (repeat 1000000 "\n") }}`:                   tooLarge,
		`{{ randAlphaNum 999999999999 }}`:                              tooLarge,
		`{{ $_ := replace "x" (repeat 70 "y") (repeat 1000000 "x") }}`: tooLarge,
	} {
		if _, err := renderFiles(Request{}, "a.yaml.tmpl", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAResultAtTheLimitRenders(t *testing.T) {
	r, err := renderFiles(Request{}, "a.yaml.tmpl", configMap(`k: {{ len (until 1000000) }} {{ len (untilStep 0 5000000 5) }} {{ seq 3 }}`))
	expect(t, r, err, `data: {k: 1000000 1000000 1 2 3}`)
}
