package generated

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file reads and writes the fields of objects as texts, and sees through base64.

// Fields maps each plain value of some objects to its text. It leaves out the schemas of CRDs, which are large and hold no generated values.
func Fields(objects ...object.Object) map[object.Place]string {
	fields := map[object.Place]string{}
	for _, o := range objects {
		for at, leaf := range withoutBulk(o).Leaves() {
			fields[at] = textOf(leaf)
		}
	}
	return fields
}

func withoutBulk(o object.Object) object.Object {
	if o.Type() == object.CRD {
		o = o.With(nil, "spec", "versions")
	}
	return o.With(nil, "metadata", "managedFields").With(nil, "status").WithAnnotation(object.LastAppliedAnnotation, "")
}

func textOf(leaf any) string {
	switch v := leaf.(type) {
	case string:
		return v
	case int, int64, float64:
		return string(object.JSON(v))
	}
	return ""
}

// likeLeaf is a text as a number, if it takes the place of one.
func likeLeaf(leaf any, text string) any {
	_, wasText := leaf.(string)
	if number, err := strconv.ParseInt(text, 10, 64); !wasText && err == nil {
		return number
	}
	return text
}

// Hit is a stretch of a text.
type Hit struct {
	Start, End int
	// Text is what was sought there or, for base64, what it decodes to.
	Text string
}

// encodedIn finds the text that stands in base64 in another: as all of it, or as a long word such as a login.
func encodedIn(text string) []Hit {
	const shortestWord = 12
	var hits []Hit
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isBase64(text[end]) {
			end++
		}
		for end < len(text) && end > start && text[end] == '=' && (end-start)%4 != 0 {
			end++
		}
		if length := end - start; length%4 == 0 && (length >= shortestWord || length == len(text)) {
			if plain := object.Unbase64(text[start:end]); isText(plain) {
				hits = append(hits, Hit{start, end, plain})
			}
		}
		start = end
	}
	return hits
}

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isText(plain string) bool {
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	return plain != "" && utf8.ValidString(plain) && !strings.ContainsFunc(plain, isBinary)
}

// Layers lists a text, and all that stands in it in base64, also more than once.
func Layers(text string) []string {
	layers := []string{text}
	for _, encoded := range encodedIn(text) {
		layers = append(layers, Layers(encoded.Text)...)
	}
	return layers
}

// rewriteLayers applies a change to a text, and to all that stands in it in base64.
func rewriteLayers(text string, change func(string) string) string {
	text = change(text)
	return replaceHits(text, encodedIn(text), func(encoded Hit) string {
		if changed := rewriteLayers(encoded.Text, change); changed != encoded.Text {
			return object.Base64(changed)
		}
		return text[encoded.Start:encoded.End]
	})
}

// replaceHits takes hits that are in order, and do not overlap.
func replaceHits(text string, hits []Hit, with func(Hit) string) string {
	if len(hits) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, hit := range hits {
		out.WriteString(text[done:hit.Start])
		out.WriteString(with(hit))
		done = hit.End
	}
	return out.String() + text[done:]
}

// Apart puts hits in order, and leaves out each one that overlaps an earlier or a longer one.
func Apart(hits []Hit) []Hit {
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	done := 0
	return slices.DeleteFunc(hits, func(hit Hit) bool {
		overlaps := hit.Start < done
		if !overlaps {
			done = hit.End
		}
		return overlaps
	})
}
