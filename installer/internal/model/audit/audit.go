// Package audit finds the operator's edits that a merge's result no longer holds.
//
// It is the merge's second opinion, so it shares none of the logic by which the merge aligns lists
// and settles changes. It asks one thing of each edit (a field, a list element, a line of text):
// is it still there?
package audit

import (
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Input is one object in all its states, each normalised.
type Input struct {
	// Base is the manifest that the live object came from, and Edited is that with the operator's edits.
	Base, Edited object.Object
	// New is the manifest now. OldValues is the same version with the previous values, or New.
	New, OldValues object.Object
	// After is what the live object is to become.
	After object.Object
	Shape *shape.Shape
}

// Loss is an edit that the result does not hold.
type Loss struct {
	Path string
	// Value is what the operator had put there. It is nil if they had removed it.
	Value any
	// Lines is, for a text, the lines concerned: after "+" those that were added, after "-" those removed.
	Lines []string
	// ByValue is set if a value that the operator has changed sets exactly this place.
	ByValue bool
}

// Losses lists the edits that After does not hold.
func Losses(in Input) []Loss {
	return place{shape: in.Shape}.losses(states{in.Base.Get(), in.Edited.Get(), in.New.Get(), in.OldValues.Get(), in.After.Get()})
}

// states is one value in each state of the object. A nil is an absent value.
type states struct{ base, edited, next, oldValues, after any }

func (s states) field(key string) states {
	of := func(v any) any { return object.AsMap(v)[key] }
	return states{of(s.base), of(s.edited), of(s.next), of(s.oldValues), of(s.after)}
}

func (s states) changedByValue() bool { return !object.Equal(s.oldValues, s.next) }

// place is a position in an object.
type place struct {
	path  string
	shape *shape.Shape
}

func (at place) field(key string) place {
	next := place{path: at.path + "." + key, shape: at.shape.Field(key)}
	if strings.ContainsAny(key, "./ ") {
		next.path = at.path + "[" + key + "]"
	}
	next.path = strings.TrimPrefix(next.path, ".")
	return next
}

func (at place) losses(s states) []Loss {
	if object.Equal(s.base, s.edited) || object.Equal(s.edited, s.after) {
		return nil
	}
	var found []Loss
	switch {
	case hasParts(s, isMap):
		for _, key := range object.Keys(object.AsMap(s.base), object.AsMap(s.edited)) {
			found = append(found, at.field(key).losses(s.field(key))...)
		}
	case hasParts(s, isList):
		found = at.listLosses(s)
	case isEditedText(s):
		found = at.textLosses(s)
	default:
		found = []Loss{{Path: at.path, Value: s.edited, ByValue: s.changedByValue()}}
	}
	return found
}

func isMap(v any) bool  { return object.AsMap(v) != nil }
func isList(v any) bool { return object.AsList(v) != nil }

// hasParts reports whether the edit lies in the parts of a mapping or a list. An empty one that
// was added or removed has no parts, and is an edit in itself.
func hasParts(s states, is func(any) bool) bool {
	for _, v := range []any{s.base, s.edited} {
		if v != nil && !is(v) {
			return false
		}
	}
	return size(s.base)+size(s.edited) > 0 || is(s.edited) && is(s.after)
}

func size(v any) int { return len(object.AsMap(v)) + len(object.AsList(v)) }

// KeyPath is the path by which a loss names a key of a Secret or a ConfigMap.
func KeyPath(key string) string { return place{}.field("data").field(key).path }
