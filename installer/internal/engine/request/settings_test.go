package request

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/document"
)

// asking is a request whose words are NAME={VALUES}, NAME.patch={SPEC}, set={VALUES} or reset.
func asking(t *testing.T, words string) Request {
	t.Helper()
	var r Request
	given := &r.Settings.Origins
	for word := range strings.SplitSeq(words, "; ") {
		name, text, _ := strings.Cut(word, "=")
		content, err := document.Mapping(name, []byte(text))
		switch {
		case err != nil:
			t.Fatal(err)
		case name == "":
		case name == "reset":
			r.ResetValues = true
		case name == "set":
			given.Set = content
		case strings.HasSuffix(name, ".patch"):
			patch := object.Object{"apiVersion": "v1", "kind": "Pod", "spec": content.Get()}.With("web", "metadata", "name")
			given.PatchFiles = append(given.PatchFiles, settings.PatchFile{Name: settings.FileName(name), Patches: []object.Object{patch}})
		default:
			given.ValueFiles = append(given.ValueFiles, settings.ValueFile{Name: settings.FileName(name), Values: content})
		}
	}
	r.Settings.Values, r.Settings.Patches = ValuesOf(*given), PatchesOf(*given)
	return r
}

func TestFilesAreTheTruth(t *testing.T) {
	const forgetNames = "by an earlier release"
	for name, test := range map[string]struct {
		runs                     []string
		want, leftOut, isRemoved string
	}{
		"no file":                        {[]string{"a={x: 1}; set={z: 3}", ""}, `{"x":1,"z":3}`, "", ""},
		"a key is removed":               {[]string{"a={x: 1, m: {k: 1, l: 2}}", "a={m: {k: 1}}"}, `{"m":{"k":1}}`, "", "a: m.l x"},
		"the file is emptied":            {[]string{"a={x: 1}", "a="}, `{}`, "", "a: x"},
		"a lower file shows again":       {[]string{"a={x: 1}; b={x: 2}", "a={x: 1}; b="}, `{"x":1}`, "", ""},
		"a file is left out":             {[]string{"a={x: 1}; b={z: 2}", "a={x: 1}"}, `{"x":1,"z":2}`, "b: z", ""},
		"an override is left out":        {[]string{"a={x: 1}; b={x: 2}", "a={x: 1}"}, `{"x":2}`, "b: x", ""},
		"a null is left out":             {[]string{"a={x: null}", "b={z: 1}"}, `{"x":null,"z":1}`, "a: x", ""},
		"one that is overridden is not":  {[]string{"a={x: 1}; b={x: 2}", "b={x: 3}"}, `{"x":3}`, "", ""},
		"a file is renamed":              {[]string{"a={x: 1}", "b={x: 1}", "b="}, `{}`, "", "b: x"},
		"two files have one name":        {[]string{"a={x: 1}; a={z: 2}", "a={x: 1}; a={w: 2}"}, `{"w":2,"x":1}`, "", "a: z"},
		"one of those is left out":       {[]string{"a={x: 1}; a={z: 2}", "a={z: 3}"}, `{"x":1,"z":3}`, "a: x", ""},
		"a pipe is empty":                {[]string{"-={x: 1}", "-="}, `{"x":1}`, "a pipe: x", ""},
		"the order changes":              {[]string{"a={x: 1}; b={x: 2}", "b={x: 2}; a={x: 1}"}, `{"x":1}`, "", ""},
		"a set value stays":              {[]string{"a={x: 1}; set={z: 3}", "a="}, `{"z":3}`, "", "a: x"},
		"a file beats an older set":      {[]string{"a={x: 1}", "set={x: 5}", "a={x: 1}", "a="}, `{}`, "", "a: x"},
		"a set stands in for a file":     {[]string{"a={x: 1}", "b=; set={x: 1}"}, `{"x":1}`, "", ""},
		"a reset":                        {[]string{"a={x: 1}; set={z: 3}", "reset; b={w: 1}"}, `{"w":1}`, "", ""},
		"no name is like a left-out one": {[]string{"a={x: 1, z: 2}", forgetNames, "a={x: 1}"}, `{"x":1,"z":2}`, "an earlier run: z", ""},
		"a file takes over from none":    {[]string{"a={x: 1}", forgetNames, "a={x: 1}", "a="}, `{}`, "", "a: x"},
		"values and patches count apart": {[]string{"p.patch={x: 1}", "a={z: 1}"}, `{"z":1} {"x":1}`, "", ""},
		"a field leaves a patch":         {[]string{"p.patch={x: 1, z: 2}", "p.patch={z: 2}"}, `{} {"z":2}`, "", "p.patch: spec.x"},
		"a patch is left out":            {[]string{"p.patch={x: 1}; q.patch={x: 2}", "p.patch={x: 1}"}, `{} {"x":1} {"x":2}`, "q.patch: spec.x", ""},
		"a patch file is renamed":        {[]string{"p.patch={x: 1}", "q.patch={x: 2}"}, `{} {"x":2}`, "", ""},
	} {
		var s settings.Settings
		var changes Changes
		for _, run := range test.runs {
			if run == forgetNames {
				s = s.OfUnknownOrigin()
				continue
			}
			r := asking(t, run)
			s, changes = r.Over(s), r.ChangesTo(s)
			if again := r.Over(s); !again.Equal(s) || !again.Origins.Equal(s.Origins) {
				t.Errorf("%s: %q changes the settings again, to %+v", name, run, again)
			}
		}
		got := string(object.JSON(s.Values))
		for _, patch := range s.Patches {
			got += " " + string(object.JSON(patch["spec"]))
		}
		if got != test.want || listed(changes.LeftOut) != test.leftOut || listed(changes.Removed) != test.isRemoved {
			t.Errorf("%s: got %s, left out %q, removed %q", name, got, listed(changes.LeftOut), listed(changes.Removed))
		}
	}
}

func listed(all []FileKeys) string {
	var lines []string
	for _, f := range all {
		lines = append(lines, fmt.Sprintf("%s: %s", f.File, strings.Join(f.Keys, " ")))
	}
	return strings.Join(lines, ", ")
}
