package installer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// Edit is a place where the live object and the bundle differ. A nil value is an absent one.
type Edit struct {
	Path   string `json:"path"`
	Live   any    `json:"live"`
	Bundle any    `json:"bundle"`
	// Base is, for a conflict, what the bundle said before.
	Base any `json:"base,omitempty"`
	// Editor is the field manager that made the edit, if that is known.
	Editor string `json:"editor,omitempty"`
}

func describeEdits(edits []merge.Edit, secrets secrecy) []Edit {
	var described []Edit
	for _, e := range edits {
		show := func(v any) any { return secrets.show(e.Path, v) }
		described = append(described, Edit{Path: e.Path, Live: show(e.Live), Bundle: show(e.Bundle), Base: show(e.Base), Editor: e.Editor})
	}
	return described
}

// String describes a kept edit on one line.
func (e Edit) String() string {
	live, bundled := shorten(oneLine(e.Live, "removed")), shorten(oneLine(e.Bundle, "not set"))
	if areTexts(e.Bundle, e.Live) || areLong(e.Bundle, e.Live) {
		diff := compareValues(e.Bundle, e.Live)
		live, bundled = shorten(strings.Join(diff.lines(), " ")), countLines(e.Bundle)
	}
	if e.Editor != "" {
		bundled += ", edited by " + e.Editor
	}
	return fmt.Sprintf("%s: %s (bundle: %s)", e.Path, live, bundled)
}

func (e Edit) conflictReport() string {
	base, bundled, live := oneLine(e.Base, "not set"), oneLine(e.Bundle, "not set"), oneLine(e.Live, "removed")
	// Three copies of a long value would hide the lines that matter.
	if isLong(e.Base) || isLong(e.Bundle) || isLong(e.Live) {
		base, bundled, live = e.conflictAsDiffs()
	}
	if e.Editor != "" {
		live += " (edited by " + e.Editor + ")"
	}
	return fmt.Sprintf("%s\n    before: %s\n    bundle: %s\n    live:   %s", cmp.Or(e.Path, "the object"), base, bundled, live)
}

func oneLine(v any, absent string) string {
	text, isText := v.(string)
	switch {
	case v == nil:
		return absent
	case !isText:
		return string(object.JSON(v))
	case text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, unicode.IsControl):
		return strconv.Quote(text)
	}
	return text
}

// lineLimit is how many characters of a value a kept line shows. JSON output has it whole.
const lineLimit = 200

func shorten(text string) string {
	if utf8.RuneCountInString(text) > lineLimit {
		return fmt.Sprintf("%.*s...", lineLimit, text)
	}
	return text
}
