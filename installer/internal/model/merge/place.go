package merge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// field names a field of a built-in type, wherever that type is used. The owner of a
// custom resource's field is "". A key of a map has the map's field name as its owner.
type field struct{ owner, name string }

// place is a position in an object, with what the tables say of it.
type place struct {
	shape *shape.Shape
	path  string
	field field
	// site and text hold from a field down.
	site, text bool
	// alone holds the words of a command line that are no flag's value, and the flags that take none.
	alone map[string]bool
	// names are the fields that tell apart the elements of a list with no declared key.
	names []key
}

func (at place) child(key string) place {
	next := at
	next.shape, next.names = at.shape.Field(key), nil
	next.field = field{at.shape.Name, key}
	if at.shape.Form == shape.Map {
		next.field.owner = at.field.name
	}
	switch {
	case strings.ContainsAny(key, "./ "):
		next.path += "[" + key + "]"
	case at.path == "":
		next.path = key
	default:
		next.path += "." + key
	}
	next.site = at.site || siteFields[next.field]
	next.text = at.text || textFields[next.field]
	return next
}

// element is the place of a list element. Elements of a sequence share the list's path.
func (at place) element(v any) place {
	next := at
	next.shape, next.names = at.shape.Elem(), nil
	if label := at.label(v); label != "" {
		next.path += "[" + label + "]"
	}
	return next
}

// label is what a path calls an element of the list at this place, or "".
func (at place) label(v any) string {
	for _, k := range at.labelKeys() {
		if label := k.of(at, v); label != "" {
			return label
		}
	}
	return ""
}

func (at place) labelKeys() []key {
	if keys := labels[at.field]; keys != nil {
		return keys
	}
	return at.keys()
}

// container reports whether the value here only holds others, so that removing it says
// nothing about what someone else has put into it.
func (at place) container() bool {
	return at.shape.OmitsZero || at.shape.Form == shape.Map || at.shape.Form == shape.List
}

// collapse drops an empty value that the server would not store, or that is not wanted.
func (at place) collapse(v any, size int, wanted bool) any {
	if size == 0 && (at.shape.OmitsZero || !wanted) {
		return nil
	}
	return v
}

// isDefault reports whether the server fills in v here, given the mapping that holds it.
func (at place) isDefault(v any, parent object.Object) bool {
	if v == nil {
		return false
	}
	d := defaults[at.field]
	if derive, ok := d.(func(object.Object) any); ok {
		d = derive(parent)
	}
	return object.Equal(v, d) || object.Equal(v, at.shape.Default)
}

// withoutDefaults drops all that the server would fill in anyway.
func (at place) withoutDefaults(v any) any {
	if list := slices.Clone(object.AsList(v)); list != nil {
		for i := range list {
			list[i] = at.element(nil).withoutDefaults(list[i])
		}
		return list
	}
	m := object.AsMap(v)
	if m == nil {
		return v
	}
	out := map[string]any{}
	for key := range m {
		if value := at.significant(m, key); value != nil {
			out[key] = value
		}
	}
	// Unless the server would create the mapping too, that it is there says something.
	return at.collapse(out, len(out), defaults[at.field] == nil && at.shape.Default == nil)
}

// significant is one value of the mapping at this place, without defaults.
func (at place) significant(m object.Object, key string) any {
	if child := at.child(key); !child.isDefault(m[key], m) {
		return child.withoutDefaults(m[key])
	}
	return nil
}

func (at place) injected() bool { return injectedFields[at.field] || at.hasPrefixIn(injectedPrefixes) }

// key is one way to identify a list element: the paths of the fields that make it up.
// An empty key identifies a scalar by itself.
type key []string

func (at place) keys() []key {
	if at.names != nil {
		return at.names
	}
	return at.declaredKeys()
}

func (at place) declaredKeys() []key {
	switch {
	case listKeys[at.field] != nil:
		return listKeys[at.field]
	case at.shape.Keys != nil:
		return []key{at.shape.Keys}
	case at.shape.Set:
		return []key{{}}
	}
	return nil
}

// of is the element's value for this key, or "" if it has none.
func (k key) of(list place, element any) string {
	if len(k) == 0 {
		return string(bytes.Trim(object.JSON(element), `"`))
	}
	parts := make([]string, len(k))
	elem := list.shape.Elem()
	for i, name := range k {
		v := object.AsMap(element).Get(strings.Split(name, ".")...)
		if v == nil {
			v = firstSet(defaults[field{elem.Name, name}], elem.Field(name).Default)
		}
		if v == nil && i == 0 {
			return ""
		}
		parts[i] = fmt.Sprint(v)
	}
	return strings.Join(parts, "/")
}

func firstSet(values ...any) any {
	for _, v := range values {
		if v != nil {
			return v
		}
	}
	return nil
}

// allMaps reports whether each value is a mapping or absent.
func allMaps(values ...any) bool {
	return !slices.ContainsFunc(values, func(v any) bool { return v != nil && object.AsMap(v) == nil })
}

// allLists reports whether each value is a list or absent.
func allLists(values ...any) bool {
	return !slices.ContainsFunc(values, func(v any) bool { return v != nil && object.AsList(v) == nil })
}
