// Package crd works out what a change to a CustomResourceDefinition does to stored objects.
// It is pure: the caller supplies the objects.
package crd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// Narrowing is one way in which a new schema may accept or keep less than the old one.
type Narrowing struct{ Path, Change string }

func (n Narrowing) String() string { return cmp.Or(n.Path, "the top level") + " " + n.Change }

const keepsUnknown = "x-kubernetes-preserve-unknown-fields"

// harmless keywords say nothing about what is accepted or kept.
var harmless = []string{"description", "title", "example", "externalDocs", "default", "x-kubernetes-map-type"}

// widens holds, for each keyword that is understood, whether a change accepts all that it did before.
// Taking away any keyword but those in permissive always widens.
var widens = map[string]func(before, after any) bool{
	"type":                     func(before, after any) bool { return before == "integer" && after == "number" },
	"enum":                     func(before, after any) bool { return before != nil && subset(before, after) },
	"maximum":                  raised,
	"maxLength":                raised,
	"maxItems":                 raised,
	"maxProperties":            raised,
	"minimum":                  lowered,
	"minLength":                lowered,
	"minItems":                 lowered,
	"minProperties":            lowered,
	"nullable":                 func(_, after any) bool { return after == true },
	keepsUnknown:               func(_, after any) bool { return after == true },
	"x-kubernetes-list-type":   func(_, after any) bool { return after == "atomic" },
	"x-kubernetes-validations": func(before, after any) bool { return subset(rules(after), rules(before)) },
}

// permissive keywords allow something while they are true.
var permissive = []string{"nullable", keepsUnknown, "x-kubernetes-int-or-string", "x-kubernetes-embedded-resource"}

func number(v any) float64 {
	if n, ok := v.(int64); ok {
		return float64(n)
	}
	f, _ := v.(float64)
	return f
}

func raised(before, after any) bool  { return before != nil && number(after) >= number(before) }
func lowered(before, after any) bool { return before != nil && number(after) <= number(before) }

func subset(some, all any) bool {
	return !slices.ContainsFunc(object.AsList(some), func(v any) bool {
		return !slices.ContainsFunc(object.AsList(all), func(w any) bool { return object.Equal(v, w) })
	})
}

func rules(validations any) any {
	var texts []any
	for _, v := range object.AsList(validations) {
		texts = append(texts, object.AsMap(v)["rule"])
	}
	return texts
}

// Compare lists how the schema after narrows the schema before. A change that is not understood counts.
func Compare(before, after object.Object) []Narrowing { return compare("", before, after, false) }

// relating keywords judge the parts of a value together, so that a default filled into one can break them.
var relating = []string{"x-kubernetes-validations", "allOf", "anyOf", "oneOf", "not", "maxProperties", "enum"}

const newDefault = "has a new default, which a rule around it may refuse"

// compare is told whether a schema above has a relating keyword.
func compare(path string, before, after object.Object, related bool) []Narrowing {
	var found []Narrowing
	if related && after["default"] != nil && !object.Equal(before["default"], after["default"]) {
		found = append(found, Narrowing{path, newDefault})
	}
	related = related || slices.ContainsFunc(relating, func(keyword string) bool { return after[keyword] != nil })
	for _, keyword := range object.Keys(before, after) {
		was, is := before[keyword], after[keyword]
		switch {
		case slices.Contains(harmless, keyword):
		case keyword == "properties":
			found = append(found, compareProperties(path, before, after, related)...)
		case keyword == "items" && was != nil && is != nil:
			found = append(found, compare(path+"[]", object.AsMap(was), object.AsMap(is), related)...)
		case keyword == "additionalProperties" && object.AsMap(was) != nil && object.AsMap(is) != nil:
			found = append(found, compare(path+".*", object.AsMap(was), object.AsMap(is), related)...)
		case keyword == "required":
			for _, name := range after.Strings(keyword) {
				if !slices.Contains(before.Strings(keyword), name) && after.Get("properties", name, "default") == nil {
					found = append(found, Narrowing{join(path, name), "is now required"})
				}
			}
		case object.Equal(was, is):
		case is == nil && (keyword == "additionalProperties" || keyword == "items" || was == true && slices.Contains(permissive, keyword)):
			found = append(found, Narrowing{path, "no longer has " + keyword})
		case is != nil && (widens[keyword] == nil || !widens[keyword](was, is)):
			found = append(found, Narrowing{path, "has a stricter or different " + keyword})
		}
	}
	return found
}

func compareProperties(path string, before, after object.Object, related bool) []Narrowing {
	var found []Narrowing
	for _, name := range object.Keys(before.Map("properties"), after.Map("properties")) {
		was, is := before.Map("properties", name), after.Map("properties", name)
		switch {
		case path == "" && slices.Contains([]string{"apiVersion", "kind"}, name), path == "" && name == "metadata" && is.Map("properties") == nil:
		case was == nil && (before[keepsUnknown] == true || before["additionalProperties"] != nil):
			found = append(found, Narrowing{join(path, name), "was free-form and now has a schema"})
		case was == nil && related && is["default"] != nil:
			found = append(found, Narrowing{join(path, name), newDefault})
		case was == nil:
		case is == nil && after[keepsUnknown] != true:
			found = append(found, Narrowing{join(path, name), "is removed"})
		case is != nil:
			found = append(found, compare(join(path, name), was, is, related)...)
		}
	}
	return found
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }
