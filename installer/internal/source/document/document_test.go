package document

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/davit/davit/installer/internal/model/object"
)

const clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    Größe\n    déjà\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, err := ManifestsIn("f", []byte(clean))
	if err != nil || want[0].Object.Str("data", "text") != "Größe\ndéjà\n" {
		t.Fatalf("the clean file gives %v, %v", want, err)
	}
	for name, text := range map[string]string{
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"tight comments":   "---# first\n" + clean + "---# last",
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16":           utf16,
		"joined with cat":  "# first\n---\n\uFEFF" + clean,
		"empty documents":  "---\n# a comment\n---\n" + clean + "---\n...\n",
		"List":             "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(clean, "\n", "\n  "),
		"a server's list":  "apiVersion: v1\nkind: ConfigMapList\nitems:\n- " + strings.ReplaceAll(clean[strings.Index(clean, "metadata"):], "\n", "\n  "),
		"binary":           "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: !!binary R3LDtsOfZQpkw6lqw6AK}}",
		"anchors":          "apiVersion: v1\nkind: ConfigMap\nmetadata: {<<: &m {name: a}, <<: *m}\ndata: {text: \"Größe\\ndéjà\\n\"}",
		"JSON":             "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": {\"text\": \"Gr\\u00f6ße\\ndéjà\\n\"}}",
	} {
		if got, err := ManifestsIn("f", []byte(text)); err != nil || len(got) != 1 || !object.Equal(got[0].Object, want[0].Object) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	long := strings.Repeat(clean+"---\n", 1000) // parsed in several chunks
	for text, want := range map[string]string{
		clean + "kind: Secret\n":                                       `f:9: duplicate key "kind"`,
		`{"a": 1, "a": 2}`:                                             `duplicate key "a"`,
		"a: b\nc: *hunter2\n":                                          "f:2: invalid YAML: an alias names no anchor",
		"a: [" + strings.Repeat("1,", 3_000_000) + "]":                 "limit of 2000000",
		long + "a: b\nc: d: e\n":                                       "f:9002: invalid YAML",
		"a: b\nc: Gr\xf6\xdfe\n":                                       "f:2: the text is not UTF-8",
		"\uFEFF{\n\"c\": \"Gr\xf6\xdfe\"}":                             "f:2: the text is not UTF-8",
		"a: &x 1\n---\nb: *x\n":                                        "f:3: invalid YAML: an alias names no anchor of its document",
		"a: !!binary /w==":                                             "f:1: the !!binary value is not text",
		"{apiVersion: v1, kind: List, items: {kind: Secret}}":          "f:1: the items of a List must be a list",
		"{apiVersion: v1, kind: List, items: [{metadata: {name: a}}]}": "f:1: the object has no kind",
		strings.Repeat("--- {a: b}\n", MaxObjects+1):                   "limit of 20000 objects",
		"{}\n\n{\"a\": }":                                              "f:3: the object that starts here is not valid JSON",
		"{}\n{\"a\": 1,\n\"a\": 2}":                                    `f:3: duplicate key "a"`,
		strings.Repeat("{}", 2*MaxObjects):                             "limit of 20000 objects",
		"just text":                                                    "f:1: not a Kubernetes object",
		"apiVersion: v1\nkind: Pod\n":                                  "no metadata.name",
		"name: {{ .Values.name }}\n":                                   "name the file *.yaml.tmpl",
		strings.Repeat("[", 100_000):                                   "limit of 200",
		"a: &a [*a]":                                                   "limit",
		bomb:                                                           "aliases expand past the limit",
	} {
		if _, err := ManifestsIn("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnySeparatorEndsADocument(t *testing.T) {
	document := "--- # next\n" + clean + "    " + strings.Repeat(",", maxItems/10) + "\n"
	if got, err := Manifests("f", strings.Repeat(document, 11)); err != nil || len(got) != 11 || got[10].Line != 102 {
		t.Errorf("got %d manifests, %v", len(got), err)
	}
}

func TestAStreamOfJSONObjects(t *testing.T) {
	const one = `{"apiVersion": "v1", "kind": "ConfigMap",` + "\n" + `"metadata": {"name": "a"}}`
	for between, line := range map[string]int{"": 2, "\n\n": 4, "\n\uFEFF": 3, "\n---\n": 4} {
		if got, err := Manifests("f", one+between+one); err != nil || len(got) != 2 || got[1].Line != line {
			t.Errorf("%q: got %v, %v", between, got, err)
		}
	}
}

func TestFilesShareTheLimits(t *testing.T) {
	for want, text := range map[string]string{
		"limit of 4000000 values":       `{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "a": [` + strings.Repeat("1,", maxValues/10) + "1]}",
		"aliases expand past the limit": clean + "a: &a " + strings.Repeat("x", MaxBytes/1000) + "\nb: [" + strings.Repeat("*a,", 100) + "]",
	} {
		var budget Budget
		for file := 1; file <= 10; file++ {
			if _, err := budget.Manifests("f", text); (err != nil) != (file == 10) || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("file %d: got %v, want %q of the tenth", file, err, want)
			}
		}
	}
}

// FuzzRoundTrip holds that whatever parses is written so that it reads back the same: text stays text.
func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{clean, `{a: "yes", b: "1.10", c: "0o17", h: "0o+0", i: "0_o-7", d: "~", e: "2001-01-01", f: 1e3, g: "1_000", "y": "<<"}`, "a: &x [1]\nb: *x", `{"<<": {"a": " b\n"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ManifestsIn("f", data)
		first, err := Mapping("f", data)
		if err != nil {
			return
		}
		if again, err := Mapping("f", []byte(YAML(first.Get()))); err != nil || !object.Equal(first, again) {
			t.Errorf("%#v came back as %#v, %v", first, again, err)
		}
	})
}
