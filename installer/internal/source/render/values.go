package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file tells which values a version takes.

// Defaults is the version's default values.
func (s *Source) Defaults() object.Object { return s.defaults }

// OlderDefaults is the default values of each older version of the bundle that can be read.
func (s *Source) OlderDefaults() []object.Object {
	var all []object.Object
	for _, v := range s.Version.Bundle.Versions {
		if v.Number.LessThan(s.Version.Number) {
			all = append(all, defaultsOf(v))
		}
	}
	return all
}

func defaultsOf(v *bundle.Version) object.Object {
	files, err := v.Files()
	older := &Source{Version: v, Files: files}
	if err != nil || older.parseValues() != nil {
		return nil
	}
	return older.Defaults()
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
