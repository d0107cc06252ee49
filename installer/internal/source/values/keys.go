package values

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// Key is the path of a value.
type Key []string

// String is the key as --set spells it.
func (k Key) String() string { return strings.Join(k, ".") }

// Leaves lists the keys of all values that are no mapping with keys of its own. A list is one value.
func Leaves(values object.Object) []Key {
	var leaves []Key
	for _, name := range object.Keys(values) {
		if len(values.Map(name)) == 0 {
			leaves = append(leaves, Key{name})
		}
		for _, below := range Leaves(values.Map(name)) {
			leaves = append(leaves, slices.Concat(Key{name}, below))
		}
	}
	return leaves
}

// NotCovered lists the remembered keys that the given values leave as they are.
func NotCovered(remembered, given object.Object) []string {
	var keys []string
	for _, key := range Leaves(remembered) {
		if remembered.Get(key...) != nil && !covers(given, key) {
			keys = append(keys, key.String())
		}
	}
	return keys
}

func covers(given object.Object, key Key) bool {
	value, set := given[key[0]]
	if !set || len(key) == 1 || object.AsMap(value) == nil {
		return set
	}
	return covers(object.AsMap(value), key[1:])
}

// Undeclared lists the topmost keys that the defaults lack. Below an empty or null default, any key is welcome.
func Undeclared(given, defaults object.Object) []Key {
	var keys []Key
	for _, name := range object.Keys(given) {
		_, declared := defaults[name]
		if !declared && given[name] != nil {
			keys = append(keys, Key{name})
		}
		if len(defaults.Map(name)) == 0 {
			continue
		}
		for _, below := range Undeclared(given.Map(name), defaults.Map(name)) {
			keys = append(keys, slices.Concat(Key{name}, below))
		}
	}
	return keys
}
