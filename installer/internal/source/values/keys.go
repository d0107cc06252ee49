package values

import (
	"regexp"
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

// NotCovered is those of the remembered values that the given ones leave as they are.
func NotCovered(remembered, given object.Object) object.Object {
	rest := object.Object{}
	for name, value := range remembered {
		if _, isGiven := given[name]; !isGiven {
			rest[name] = value
			continue
		}
		if below := NotCovered(remembered.Map(name), given.Map(name)); len(below) > 0 && given.Map(name) != nil {
			rest[name] = below.Get()
		}
	}
	return rest
}

// Covers reports whether some values set a key, or what it is part of. A null counts.
func Covers(given object.Object, key Key) bool {
	value, isSet := given[key[0]]
	if !isSet || len(key) == 1 || object.AsMap(value) == nil {
		return isSet
	}
	return Covers(object.AsMap(value), key[1:])
}

// Agree reports whether two sets of values say the same of a key.
func Agree(a, b object.Object, key Key) bool {
	return Covers(a, key) == Covers(b, key) && object.Equal(a.Get(key...), b.Get(key...))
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

var (
	readSwitch = regexp.MustCompile(`\.Values((?:\)?\.\w+)*\)?\.enabled)\b`)
	dugSwitch  = regexp.MustCompile(`\bdig((?:\s+"[\w-]+")*\s+"enabled")\s+\S+\s+\(?\$?\.Values((?:\.\w+)*)`)
)

// SwitchesIn lists the keys named "enabled" that a template's text reads.
func SwitchesIn(template string) []Key {
	var keys []Key
	for _, parts := range readSwitch.FindAllStringSubmatch(template, -1) {
		keys = append(keys, strings.FieldsFunc(parts[1], func(r rune) bool { return r == '.' || r == ')' }))
	}
	for _, parts := range dugSwitch.FindAllStringSubmatch(template, -1) {
		path := strings.TrimSuffix(parts[2], ".AsMap") + parts[1]
		keys = append(keys, strings.Fields(strings.NewReplacer(".", " ", `"`, " ").Replace(path)))
	}
	return keys
}
