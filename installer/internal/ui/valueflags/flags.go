// Package valueflags reads the values that are given on a command line.
package valueflags

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"helm.sh/helm/v4/pkg/strvals"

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

// Read combines the flags in Helm's order, and with Helm's types of number. read returns a file's bytes.
func (f *Flags) Read(read func(name string) ([]byte, error)) (object.Object, error) {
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
		given = values.Overlay(given, layer)
	}
	given = values.AsHelmHasThem(given, nil)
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
				return nil, err
			}
			if err := flag.parse(assignment, given); err != nil {
				return nil, flagError(flag.name, assignment, err)
			}
		}
	}
	return given, nil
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
