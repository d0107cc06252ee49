package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file tells which values a version takes.

// Defaults is the version's default values: its own, over those of its chart.
func (s *Source) Defaults() object.Object {
	if s.Chart == nil {
		return s.defaults
	}
	return values.Overlay(s.Chart.Defaults(), s.defaults)
}

// OlderDefaults is the default values of each older version of the bundle that can be read.
func (s *Source) OlderDefaults() []object.Object {
	var all []object.Object
	for _, v := range s.Version.Bundle.Versions {
		if v.Number.LessThan(s.Version.Number) {
			defaults, _ := DefaultsOf(v)
			all = append(all, defaults)
		}
	}
	return all
}

// DefaultsOf reads a version's default values, and none of its manifests.
func DefaultsOf(v *bundle.Version) (object.Object, error) {
	files, err := v.Files()
	if err != nil {
		return nil, err
	}
	s := &Source{Version: v, Files: files}
	if err := parallel.All(s.parseValues, s.loadChart); err != nil {
		return nil, err
	}
	return values.Overlay(s.Defaults(), nil), nil
}

// UnnamedKeys lists the given keys that neither the version's defaults, nor its schema, nor its templates name.
func (s *Source) UnnamedKeys(given object.Object) []values.Key {
	undeclared := values.Undeclared(given, s.Defaults())
	if len(undeclared) == 0 {
		return nil
	}
	var text strings.Builder
	for _, name := range slices.Concat(s.Files.Templated, s.Files.Helpers, []string{s.Files.Notes, s.Files.Schema}) {
		content, _ := s.Version.Bundle.ReadText(name) // one that is missing names nothing
		text.WriteString(content)
	}
	if s.Chart != nil {
		text.WriteString(s.Chart.Text())
	}
	return slices.DeleteFunc(undeclared, func(key values.Key) bool { return mentions(text.String(), key) })
}

// mentions looks for a key's last name in quotes, as index and a schema have it, or as a field.
// Below the top level it may follow "with", and so stand without the names before it.
func mentions(text string, key values.Key) bool {
	name := key[len(key)-1]
	field := "." + name
	if len(key) == 1 {
		field = "Values" + field
	}
	return strings.Contains(text, `"`+name+`"`) || regexp.MustCompile(regexp.QuoteMeta(field)+`\b`).MatchString(text)
}
