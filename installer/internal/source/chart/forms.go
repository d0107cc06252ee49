package chart

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file follows a drawn text through the functions that change it, as in: randAlphaNum 16 | lower | trunc 8

// changers are those functions, each with the position of the text among its arguments.
var changers = map[string]int{
	"lower": 0, "upper": 0, "title": 0, "untitle": 0, "swapcase": 0, "nospace": 0, "trim": 0, "b64enc": 0, "b64dec": 0, "b32enc": 0,
	"sha1sum": 0, "sha256sum": 0, "sha512sum": 0, "adler32sum": 0,
	"trunc": 1, "abbrev": 1, "trimAll": 1, "trimPrefix": 1, "trimSuffix": 1, "regexFind": 1, "regexReplaceAll": 1, "regexReplaceAllLiteral": 1,
	"substr": 2, "replace": 2,
}

// change is one call of a changer.
type change struct {
	function, text string
	// apply makes the same call for any text.
	apply func(string) string
}

func (c change) isHash() bool { return strings.HasSuffix(c.function, "sum") }

// changerStandIn has the signature of the real function.
func changerStandIn(name string, answer func(change) string) any {
	original, at := reflect.ValueOf(sprigFunctions()[name]), changers[name]
	return reflect.MakeFunc(original.Type(), func(given []reflect.Value) []reflect.Value {
		args := slices.Clone(given)
		apply := func(text string) string {
			args[at] = reflect.ValueOf(text)
			return original.Call(args)[0].String()
		}
		return []reflect.Value{reflect.ValueOf(answer(change{name, given[at].String(), apply}))}
	}).Interface()
}

// shortestFollowed is the length below which a text is too likely to be met by chance.
const shortestFollowed = 4

// form is a generated text of a trace: a call's result, what changers have made of that, or a token.
type form struct {
	text string
	// call is nil for a token, which is a text that depends on draws in a way that could not be followed, as one built digit by digit does.
	call *traced
	// other is what a token was with other draws.
	other string
	// step leads from the parent to this form. Both are nil for a call's own result.
	parent *form
	step   func(string) string
	// idle are the changers that this text has passed unchanged, and that another might not.
	idle []func(string) string

	isFound bool
	places  []place
	// isHidden is set if it is only the argument of a call, such as the password of a hash, and has that call's places.
	isHidden bool
}

// of is the same form of another draw.
func (f *form) of(draw string) string {
	if f.parent != nil {
		draw = f.step(f.parent.of(draw))
	}
	for _, step := range f.idle {
		draw = step(draw)
	}
	return draw
}

// follows reports whether the form is made from one that stands in the objects itself.
func (f *form) follows() bool { return f.parent != nil && (f.parent.isFound || f.parent.follows()) }

// follow notes the form that a changer makes.
func (t *trace) follow(c change) string {
	made, parent := c.apply(c.text), t.forms[c.text]
	if c.isHash() && len(made) >= generated.MinLength {
		t.hashes[made[:generated.MinLength]] = strings.ContainsAny(c.text, "\n{")
	}
	switch {
	case parent == nil || !parent.call.isCheap():
	case made == c.text:
		parent.idle = append(parent.idle, c.apply)
	case t.forms[made] == nil && len(made) >= shortestFollowed && utf8.ValidString(made):
		t.add(&form{text: made, call: parent.call, parent: parent, step: c.apply})
	}
	return made
}

func (t *trace) add(f *form) {
	f.call.forms = append(f.call.forms, f)
	if len(f.text) >= shortestFollowed {
		t.forms[f.text] = f
	}
}

// isChecksum reports whether a text is the hash of a file, or stands where such hashes do. It has to follow all that it covers, so it is never kept.
func (t *trace) isChecksum(at object.Place, text string) bool {
	for word := range strings.FieldsFuncSeq(text, generated.IsSign) {
		if isOfFile, isHash := t.hashes[word[:min(len(word), generated.MinLength)]]; isHash && (isOfFile || at.IsAnnotation()) {
			return true
		}
	}
	return false
}
