package object

import (
	"cmp"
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

// Leaves yields each plain value of the object with its place, in no order. A Secret's stringData comes as the server will store it, in base64.
func (o Object) Leaves() iter.Seq2[Place, any] {
	return func(yield func(Place, any) bool) {
		id := o.ID()
		eachLeaf(o.Get(), "", func(path string, value any) bool {
			if key, text, isStringData := stringDataAt(id, path, value); isStringData {
				return yield(Place{id, "/data/" + key}, Base64(text))
			}
			return yield(Place{id, path}, value)
		})
	}
}

func stringDataAt(id ID, path string, value any) (key, text string, isStringData bool) {
	key, isStringData = strings.CutPrefix(path, "/stringData/")
	text, isText := value.(string)
	return key, text, isStringData && isText && id.Traits().HoldsSecrets
}

func eachLeaf(v any, path string, yield func(path string, value any) bool) bool {
	mapping, list := AsMap(v), AsList(v)
	if mapping == nil && list == nil {
		return yield(path, v)
	}
	for key, value := range mapping {
		if !eachLeaf(value, path+"/"+key, yield) {
			return false
		}
	}
	for i, element := range list {
		if !eachLeaf(element, path+"/"+elementName(element, i), yield) {
			return false
		}
	}
	return true
}

func elementName(element any, index int) string {
	return cmp.Or(AsMap(element).Str("name"), strconv.Itoa(index))
}

// WithLeaves returns a copy in which each plain value is what change makes of it.
// change sees a Secret's stringData as the server will store it, in base64.
func (o Object) WithLeaves(change func(Place, any) any) Object {
	id := o.ID()
	return AsMap(withLeaves(o.Get(), "", func(path string, value any) any {
		key, text, isStringData := stringDataAt(id, path, value)
		if !isStringData {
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
			twin[i] = withLeaves(element, path+"/"+elementName(element, i), change)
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

// Digest is the SHA-256 of some values' JSON, in hex.
func Digest(values ...any) string {
	sum := sha256.Sum256(JSON(values))
	return hex.EncodeToString(sum[:])
}

// Dotted is the place's path as messages write it.
func (p Place) Dotted() string { return strings.ReplaceAll(strings.TrimPrefix(p.Path, "/"), "/", ".") }
