package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file tells which values a version takes.

// Defaults is the version's default values: its own, over those of its chart, and those of each component in its place.
func (s *Source) Defaults() object.Object {
	all := s.defaults
	if s.Chart != nil {
		all = values.Overlay(s.Chart.Defaults(), s.defaults)
	}
	if len(s.components) == 0 {
		return all
	}
	for _, c := range s.Version.Components {
		own := map[string]any{"enabled": c.Enabled, "namespace": cmp.Or(c.Namespace, s.Version.Bundle.Namespace), "values": values.Overlay(s.components[c.Name].Defaults(), nil).Get()}
		all = values.Overlay(all, object.Object{product.Key: map[string]any{c.Name: own}})
	}
	if switches := object.AsMap(s.switches); switches != nil {
		all = values.Overlay(all, object.Object{product.Key: switches.Get()})
	}
	return all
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
	s, err := withValuesOnly(v)
	if err != nil {
		return nil, err
	}
	return values.Overlay(s.Defaults(), nil), nil
}

func withValuesOnly(v *bundle.Version) (*Source, error) {
	files, err := v.Files()
	if err != nil {
		return nil, err
	}
	s := &Source{Version: v, Files: files}
	return s, parallel.All(s.parseValues, s.loadChart, func() error { return s.loadComponents(withValuesOnly) })
}

// UnnamedKeys lists the given keys that neither the version's defaults, nor its schema, nor its templates name.
func (s *Source) UnnamedKeys(given object.Object) []values.Key {
	undeclared := values.Undeclared(given, s.Defaults())
	if len(undeclared) == 0 {
		return nil
	}
	var text strings.Builder
	for _, one := range s.Folders() {
		for _, name := range slices.Concat(one.Files.Templated, one.Files.Helpers, []string{one.Files.Notes, one.Files.Schema}) {
			content, _ := s.Version.Bundle.ReadText(name) // one that is missing names nothing
			text.WriteString(content)
		}
		if one.Chart != nil {
			text.WriteString(one.Chart.Text())
		}
	}
	return slices.DeleteFunc(undeclared, func(key values.Key) bool {
		isOfOtherVersion := key[0] == product.Key && len(key) <= 2 && len(s.WithoutSwitches(given).Map(product.Key)) == 0
		return isOfOtherVersion || mentions(text.String(), key)
	})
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
