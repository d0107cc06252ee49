package object

import (
	"maps"
)

// Get is the value at a path of keys, or nil.
func (o Object) Get(path ...string) any {
	if o == nil {
		return nil
	}
	var v any = map[string]any(o)
	for _, key := range path {
		v = AsMap(v)[key]
	}
	return v
}

// Str is the string at a path, or "".
func (o Object) Str(path ...string) string {
	s, _ := o.Get(path...).(string)
	return s
}

// Int is the whole number at a path, or 0.
func (o Object) Int(path ...string) int64 {
	n, _ := o.Get(path...).(int64)
	return n
}

// Map is the mapping at a path, or nil.
func (o Object) Map(path ...string) Object { return AsMap(o.Get(path...)) }

// List is the list at a path, or nil.
func (o Object) List(path ...string) []any { return AsList(o.Get(path...)) }

// Maps is the mappings in the list at a path.
func (o Object) Maps(path ...string) []Object {
	var found []Object
	for _, v := range o.List(path...) {
		if m := AsMap(v); m != nil {
			found = append(found, m)
		}
	}
	return found
}

// Strings is the strings in the list at a path.
func (o Object) Strings(path ...string) []string {
	var found []string
	for _, v := range o.List(path...) {
		if s, ok := v.(string); ok {
			found = append(found, s)
		}
	}
	return found
}

// With returns a copy that holds value at path, or lacks the path if value is nil.
// Only the mappings along the path are copied.
func (o Object) With(value any, path ...string) Object {
	if m, ok := value.(Object); ok {
		value = m.Get()
	}
	if value == nil && o.Get(path...) == nil {
		return o
	}
	out := make(Object, len(o)+1)
	maps.Copy(out, o)
	switch key := path[0]; {
	case len(path) > 1:
		out[key] = map[string]any(o.Map(key).With(value, path[1:]...))
	case value == nil:
		delete(out, key)
	default:
		out[key] = value
	}
	return out
}

// WithAnnotation returns a copy with the annotation set, or removed if value is "".
func (o Object) WithAnnotation(key, value string) Object {
	if value != "" {
		return o.With(value, "metadata", "annotations", key)
	}
	o = o.With(nil, "metadata", "annotations", key)
	if len(o.Map("metadata", "annotations")) == 0 {
		o = o.With(nil, "metadata", "annotations")
	}
	return o
}

// Each is the path element that stands for every element of a list.
const Each = "[]"

// Rewrite returns a copy in which change has replaced every value found at path.
func (o Object) Rewrite(path []string, change func(any) any) Object {
	return AsMap(rewrite(o.Get(), path, change))
}

func rewrite(v any, path []string, change func(any) any) any {
	switch {
	case v == nil:
		return nil
	case len(path) == 0:
		return change(v)
	case path[0] == Each && AsList(v) != nil:
		out := make([]any, len(AsList(v)))
		for i, element := range AsList(v) {
			out[i] = rewrite(element, path[1:], change)
		}
		return out
	case AsMap(v)[path[0]] != nil:
		m := AsMap(v)
		return m.With(rewrite(m[path[0]], path[1:], change), path[0]).Get()
	}
	return v
}
