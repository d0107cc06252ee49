package merge

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// reading learns from all versions of a list how its elements are told apart.
func (at place) reading(versions ...any) place {
	switch {
	case at.commandLine():
		at.alone = wordsAlone(versions...)
	case at.declaredKeys() == nil:
		at.names = at.inferNames(versions)
	}
	return at
}

// inferNames finds the fields that name every element of a list with no declared key, in every version.
func (at place) inferNames(versions []any) []key {
	if !slices.ContainsFunc(versions, func(version any) bool { return len(object.AsList(version)) > 0 }) {
		return nil
	}
	for _, names := range nameFields {
		fails := func(version any) bool { return !namesEach(names, object.AsList(version)) }
		if !slices.ContainsFunc(versions, fails) && !at.grantsOrSelects(versions) {
			return names
		}
	}
	return nil
}

// namesEach reports whether each element has one of the fields, with a value that no other has there.
func namesEach(names []key, elements []any) bool {
	seen := map[leaf]bool{}
	for _, element := range elements {
		name, ok := nameOf(names, object.AsMap(element))
		if !ok || seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

func nameOf(names []key, element object.Object) (leaf, bool) {
	for _, k := range names {
		switch value := element[k[0]]; value.(type) {
		case string, int64:
			return leaf{k[0], value}, value != ""
		}
	}
	return leaf{}, false
}

// grantsOrSelects reports whether a mixture of two versions of an element could allow what nobody wrote.
func (at place) grantsOrSelects(versions []any) bool {
	if grantingLists[field{"", at.field.name}] {
		return true
	}
	for _, version := range versions {
		for _, element := range object.AsList(version) {
			if slices.ContainsFunc(grantingFields, func(name string) bool { return object.AsMap(element)[name] != nil }) {
				return true
			}
		}
	}
	return false
}

// followsRenames reports whether an element stays the same one when only its name changes.
func (at place) followsRenames() bool { return at.names != nil || labels[at.field] != nil }

// withoutName spells all of an element but its name, or is "" if there is no more to it.
func (at place) withoutName(v any) string {
	rest := maps.Clone(object.AsMap(v))
	for _, k := range at.labelKeys() {
		delete(rest, k[0])
	}
	if len(rest) == 0 {
		return ""
	}
	return spell(rest)
}

// alignChanged aligns one side with the base. An element that takes a name which the other side
// uses too counts as a new one, so that the two meet and the result has that name once.
func (at place) alignChanged(base, side, other []any) []int {
	match := at.align(base, side, true)
	if !at.followsRenames() {
		return match
	}
	used := make(map[string]bool, len(other))
	for _, v := range other {
		used[at.label(v)] = true
	}
	for j, i := range match {
		if name := at.label(side[j]); i >= 0 && used[name] && name != at.label(base[i]) {
			match[j] = -1
		}
	}
	return match
}
