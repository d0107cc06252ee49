package object

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"iter"
	"strconv"
	"strings"
)

// Place names one plain value of an object. It is part of the record's format.
type Place struct {
	Object ID `json:"object,omitzero"`
	// Path names a list's element by its name, if it has one. A Secret's stringData counts as its data.
	Path string `json:"path"`
}

// IsAnnotation reports whether the place is an annotation, of the object or of a template in it.
func (p Place) IsAnnotation() bool { return strings.Contains(p.Path, "/metadata/annotations/") }

// Leaves yields each plain value of the object with its place, in no order.
func (o Object) Leaves() iter.Seq2[Place, any] {
	return func(yield func(Place, any) bool) {
		wanted := true
		o.WithLeaves(func(at Place, value any) any {
			wanted = wanted && yield(at, value)
			return value
		})
	}
}

// WithLeaves returns a copy in which each plain value is what change makes of it.
// change sees a Secret's stringData as the server will store it, in base64.
func (o Object) WithLeaves(change func(Place, any) any) Object {
	id := o.ID()
	return AsMap(withLeaves(o.Get(), "", func(path string, value any) any {
		key, isStringData := strings.CutPrefix(path, "/stringData/")
		text, isText := value.(string)
		if !isStringData || !isText || !id.Traits().HoldsSecrets {
			return change(Place{id, path}, value)
		}
		changed, _ := change(Place{id, "/data/" + key}, Base64(text)).(string)
		return Unbase64(changed)
	}))
}

func withLeaves(v any, path string, change func(path string, value any) any) any {
	if mapping := AsMap(v); mapping != nil {
		twin := make(map[string]any, len(mapping))
		for key, value := range mapping {
			twin[key] = withLeaves(value, path+"/"+key, change)
		}
		return twin
	}
	if list := AsList(v); list != nil {
		twin := make([]any, len(list))
		for i, element := range list {
			name := AsMap(element).Str("name")
			if name == "" {
				name = strconv.Itoa(i)
			}
			twin[i] = withLeaves(element, path+"/"+name, change)
		}
		return twin
	}
	return change(path, v)
}

// Base64 encodes a text as a Secret does.
func Base64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// Unbase64 decodes a text, and gives "" for one that is not base64.
func Unbase64(text string) string {
	plain, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(plain)
}

// DecodedWith finds a word in a text that may be in base64, also more than once. It returns the text that holds it.
func DecodedWith(text, word string) (plain string, found bool) {
	for ; len(text) >= len(word) && text != ""; text = Unbase64(text) {
		if strings.Contains(text, word) {
			return text, true
		}
	}
	return "", false
}

// Digest is the SHA-256 of some values' JSON, in hex.
func Digest(values ...any) string {
	sum := sha256.Sum256(JSON(values))
	return hex.EncodeToString(sum[:])
}
