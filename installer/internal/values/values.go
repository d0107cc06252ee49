// Package values layers the settings that templates see, and checks them against a schema.
package values

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/davit/davit/installer/internal/document"
	"github.com/davit/davit/installer/internal/object"
)

// Overlay lays over on top of under, mapping by mapping. A null stays, so that it can
// still remove a default later.
func Overlay(under, over object.Object) object.Object {
	out := object.Object{}
	maps.Copy(out, under)
	for key, value := range over {
		if under.Map(key) != nil && over.Map(key) != nil {
			value = Overlay(under.Map(key), over.Map(key)).Get()
		}
		out[key] = value
	}
	return out
}

// Resolve is Overlay in which a null removes its key. It is also a JSON merge patch.
func Resolve(defaults, given object.Object) object.Object {
	out := object.Object{}
	maps.Copy(out, defaults)
	for key, value := range given {
		switch {
		case value == nil:
			delete(out, key)
		case given.Map(key) != nil:
			out[key] = Resolve(defaults.Map(key), given.Map(key)).Get()
		default:
			out[key] = value
		}
	}
	return out
}

// Stored returns a value as it will read back from the record, so that the first run
// renders what later ones do.
func Stored(v any) (any, error) {
	data, err := json.Marshal(map[string]any{"v": v})
	if err != nil {
		return nil, err
	}
	decoded, err := object.Decode(data)
	return decoded["v"], err
}

// Flags are the values given on a command line.
type Flags struct {
	Files, Set, SetString, SetFile []string
}

// Read combines the flags in Helm's order. read returns a file's bytes.
func (f Flags) Read(read func(name string) ([]byte, error)) (object.Object, error) {
	given := object.Object{}
	for _, name := range f.Files {
		data, err := read(name)
		if err != nil {
			return nil, err
		}
		layer, err := document.Mapping(name, data)
		if err != nil {
			return nil, err
		}
		given = Overlay(given, layer)
	}
	content := func(name []rune) (any, error) {
		data, err := read(string(name))
		if err == nil && !utf8.Valid(data) {
			err = fmt.Errorf("%s is not UTF-8 text; save it as UTF-8, or give binary data as base64", string(name))
		}
		return string(data), err
	}
	for _, flag := range []struct {
		name  string
		given []string
		parse func(string, map[string]any) error
	}{
		{"--set", f.Set, strvals.ParseInto},
		{"--set-string", f.SetString, strvals.ParseIntoString},
		{"--set-file", f.SetFile, func(s string, dest map[string]any) error { return strvals.ParseIntoFile(s, dest, content) }},
	} {
		for _, assignment := range flag.given {
			if err := flag.parse(assignment, given); err != nil {
				return nil, flagError(flag.name, assignment, err)
			}
		}
	}
	return given, nil
}

// flagError names the key alone: the library quotes the text after a comma, which may be part of a password.
func flagError(flag, assignment string, err error) error {
	key, _, _ := strings.Cut(assignment, "=")
	if strings.Contains(err.Error(), "has no value") {
		return fmt.Errorf(`%s %s: expected KEY=VALUE; write a comma in a value as \,`, flag, key)
	}
	return fmt.Errorf("%s %s: %w", flag, key, err)
}
