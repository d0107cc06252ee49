package object

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
)

// AsMap is v as a mapping, or nil if it is something else.
func AsMap(v any) Object {
	switch m := v.(type) {
	case map[string]any:
		return m
	case Object:
		return m
	}
	return nil
}

// AsList is v as a list, or nil if it is something else.
func AsList(v any) []any {
	l, _ := v.([]any)
	return l
}

// Equal compares two JSON values.
func Equal(a, b any) bool {
	switch x := a.(type) {
	case Object:
		return Equal(x.Get(), b)
	case map[string]any:
		y := AsMap(b)
		// Objects share their unchanged parts, which need no comparing.
		isShared := reflect.ValueOf(x).UnsafePointer() == reflect.ValueOf(y).UnsafePointer()
		return y != nil && (isShared || maps.EqualFunc(x, y, Equal))
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case nil:
		y, isObject := b.(Object)
		return b == nil || isObject && y == nil
	}
	return a == b
}

// Clone returns a deep copy.
func (o Object) Clone() Object { return AsMap(Copy(o)) }

// Copy returns a deep copy of a JSON value.
func Copy(v any) any { return MapLeaves(v, func(leaf any) any { return leaf }) }

// NestsPast reports whether v has more than limit levels below it. It ends also on a value that holds itself.
func NestsPast(v any, limit int) bool {
	if mappings, ok := v.([]map[string]any); ok {
		return slices.ContainsFunc(mappings, func(m map[string]any) bool { return NestsPast(m, limit) })
	}
	deeper := func(child any) bool { return limit == 0 || NestsPast(child, limit-1) }
	for _, child := range AsMap(v) {
		if deeper(child) {
			return true
		}
	}
	return slices.ContainsFunc(AsList(v), deeper)
}

// MapLeaves returns a deep copy of v in which change has replaced every scalar.
func MapLeaves(v any, change func(any) any) any {
	switch x := v.(type) {
	case Object:
		return MapLeaves(x.Get(), change)
	case map[string]any:
		out := make(map[string]any, len(x))
		for key, value := range x {
			out[key] = MapLeaves(value, change)
		}
		return out
	case []any:
		out := make([]any, len(x))
		for i, value := range x {
			out[i] = MapLeaves(value, change)
		}
		return out
	}
	return change(v)
}

// Number gives a whole number the type it has after a trip through JSON.
func Number(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		return int64(f)
	}
	return f
}

// Keys is the sorted union of the keys of some mappings.
func Keys(mappings ...Object) []string {
	var keys []string
	for _, m := range mappings {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// JSON is v on one line, with keys sorted.
func JSON(v any) []byte {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Sprintf("not a JSON value: %v", err))
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// Patched is the object after a JSON merge patch.
func (o Object) Patched(patch Object) Object {
	out := Object{}
	maps.Copy(out, o)
	for key, value := range patch {
		switch {
		case value == nil:
			delete(out, key)
		case patch.Map(key) != nil:
			out[key] = o.Map(key).Patched(patch.Map(key)).Get()
		default:
			out[key] = value
		}
	}
	return out
}
