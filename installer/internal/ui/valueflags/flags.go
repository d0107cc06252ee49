// Package valueflags reads the values that are given on a command line.
package valueflags

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// Flags are the values given on a command line.
type Flags struct {
	Files, SetJSON, Set, SetString, SetFile, SetLiteral []string
}

// Add adds the flags.
func (f *Flags) Add(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Files, "values", "f", nil, `A YAML file of values, or "-" for standard input`)
	flags.StringArrayVar(&f.Set, "set", nil, "Set values: KEY=VALUE[,KEY=VALUE]")
	flags.StringArrayVar(&f.SetString, "set-string", nil, "Set values that stay text even if they look like numbers")
	flags.StringArrayVar(&f.SetFile, "set-file", nil, "Set a value to a file's text: KEY=FILE")
	flags.StringArrayVar(&f.SetJSON, "set-json", nil, "Set values from JSON: KEY=JSON[,KEY=JSON], or one JSON object")
	flags.StringArrayVar(&f.SetLiteral, "set-literal", nil, "Set one value to a text as it stands, commas and all: KEY=TEXT")
}

func parseJSON(assignment string, into map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(assignment), "{") {
		return strvals.ParseJSON(assignment, into)
	}
	var layer map[string]any
	err := json.Unmarshal([]byte(assignment), &layer)
	maps.Copy(into, values.Overlay(into, layer))
	return err
}

// flagError names the key alone: the library quotes the text after a comma, which may be part of a password.
func flagError(flag, assignment string, err error) error {
	key, _, _ := strings.Cut(assignment, "=")
	if strings.HasPrefix(strings.TrimSpace(key), "{") {
		key = "{...}"
	}
	if strings.Contains(err.Error(), "has no value") {
		return fmt.Errorf(`%s %s: expected KEY=VALUE; write a comma in a value as \,`, flag, key)
	}
	return fmt.Errorf("%s %s: %w", flag, key, err)
}

// Given is the values of a command line, by where they come from.
type Given struct {
	// Files are in their order. Their numbers are floats, as in Helm.
	Files []File
	// Set holds the keys that the other flags set. A list of which they set an element is there whole.
	Set object.Object
	// All is what those amount to.
	All object.Object
}

// File is one file of values, under the name that it is remembered by.
type File struct {
	Name   string
	Values map[string]any
}

// Read combines the flags in Helm's order, and with Helm's types of number. read returns a file's bytes. forChart has the files read as Helm does.
func (f *Flags) Read(read func(name string) ([]byte, error), forChart bool) (Given, error) {
	parse := document.Mapping
	if forChart {
		parse = values.ReadAsHelm
	}
	var given Given
	for _, name := range f.Files {
		data, err := read(name)
		if err != nil {
			return given, err
		}
		layer, err := parse(name, data)
		if err != nil {
			return given, err
		}
		given.Files = append(given.Files, File{Name: Remembered(name), Values: values.AsHelmHasThem(layer, nil)})
		given.All = values.Overlay(given.All, layer)
	}
	given.All, given.Set = values.AsHelmHasThem(given.All, nil), object.Object{}
	var contents memo.Map[string, []byte] // a pipe can be read only once
	readOnce := func(name string) ([]byte, error) {
		return contents.Get(name, func() ([]byte, error) { return read(name) })
	}
	for _, into := range []object.Object{given.All, given.Set} {
		if err := f.setIn(into, readOnce); err != nil {
			return given, err
		}
	}
	given.Set = withListsOf(given.All, given.Set)
	return given, nil
}

// withListsOf is the keys of set with their values in all.
func withListsOf(all, set object.Object) object.Object {
	whole := object.Object{}
	for key := range set {
		whole[key] = all[key]
		if set.Map(key) != nil && all.Map(key) != nil {
			whole[key] = withListsOf(all.Map(key), set.Map(key)).Get()
		}
	}
	return whole
}

// Remembered is the name by which an installation remembers a file. It is "" for a pipe.
func Remembered(file string) string {
	info, err := os.Stat(file)
	isDescriptor := strings.HasPrefix(file, "/dev/fd/") || file == "/dev/stdin" || strings.HasPrefix(file, "/proc/")
	if file == "-" || isDescriptor || err == nil && !info.Mode().IsRegular() {
		return ""
	}
	return file
}

func (f *Flags) setIn(given object.Object, read func(name string) ([]byte, error)) error {
	content := func(name []rune) (any, error) {
		data, err := read(string(name))
		if err == nil && !utf8.Valid(data) {
			err = fmt.Errorf("%s is not UTF-8 text; save it as UTF-8, or give binary data as base64", string(name))
		}
		return string(data), err
	}
	lists := listSizes{byKey: map[string]int{}}
	for _, flag := range []struct {
		name  string
		given []string
		parse func(string, map[string]any) error
	}{
		{"--set-json", f.SetJSON, parseJSON},
		{"--set", f.Set, strvals.ParseInto},
		{"--set-string", f.SetString, strvals.ParseIntoString},
		{"--set-file", f.SetFile, func(s string, dest map[string]any) error { return strvals.ParseIntoFile(s, dest, content) }},
		{"--set-literal", f.SetLiteral, strvals.ParseLiteralInto},
	} {
		for _, assignment := range flag.given {
			if err := lists.add(flag.name, assignment); err != nil {
				return err
			}
			if err := flag.parse(assignment, given); err != nil {
				return flagError(flag.name, assignment, err)
			}
		}
	}
	return nil
}
