package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// editorIndex finds who made an edit among many, by its path.
type editorIndex struct {
	byPath map[string]string
	paths  []string // sorted
}

func indexEditors(byPath map[string]string) editorIndex {
	return editorIndex{byPath, slices.Sorted(maps.Keys(byPath))}
}

// near is the editor of path, else of something above or below it.
func (e editorIndex) near(path string) string {
	if editor, ok := e.byPath[path]; ok {
		return editor
	}
	for end, letter := range path {
		if letter != '.' && letter != '[' {
			continue
		}
		if editor, ok := e.byPath[path[:end]]; ok {
			return editor
		}
	}
	for _, below := range []string{path + ".", path + "["} {
		if i, _ := slices.BinarySearch(e.paths, below); i < len(e.paths) && strings.HasPrefix(e.paths[i], below) {
			return e.byPath[e.paths[i]]
		}
	}
	return ""
}

// elementOwners is the owners of a list, with each one's entries indexed by the key of their element.
type elementOwners struct {
	owners
	indexes []entryIndex
}

// entryIndex holds one manager's entries for the elements of a list.
type entryIndex struct {
	// keyFields are the sets of fields that the entries' keys are made of.
	keyFields [][]string
	byKey     map[string]object.Object
}

func (o owners) ofElements() elementOwners {
	all := elementOwners{owners: o}
	for _, w := range o.all {
		all.indexes = append(all.indexes, indexEntries(w.fields))
	}
	return all
}

func indexEntries(fields object.Object) entryIndex {
	index := entryIndex{byKey: map[string]object.Object{}}
	for _, entry := range object.Keys(fields) {
		spelled, isKeyed := strings.CutPrefix(entry, "k:")
		if !isKeyed {
			continue
		}
		key, err := object.Decode([]byte(spelled))
		if err != nil {
			continue
		}
		index.byKey[spell(key)] = fields.Map(entry)
		names := object.Keys(key)
		if !slices.ContainsFunc(index.keyFields, func(known []string) bool { return slices.Equal(known, names) }) {
			index.keyFields = append(index.keyFields, names)
		}
	}
	return index
}

func (index entryIndex) find(element object.Object) object.Object {
	for _, names := range index.keyFields {
		key := object.Object{}
		for _, name := range names {
			key[name] = element[name]
		}
		if entry := index.byKey[spell(key)]; entry != nil {
			return entry
		}
	}
	return nil
}

// of is the owners of one element. An owner with no finer entries owns them all.
func (e elementOwners) of(element any) owners {
	below := owners{tracked: e.tracked}
	for n, w := range e.all {
		if entry := e.indexes[n].find(object.AsMap(element)); entry != nil {
			w.fields = entry
		} else if len(w.fields) > 0 {
			w.fields = w.fields.Map("v:" + spell(element))
		}
		if w.fields != nil {
			below.all = append(below.all, w)
		}
	}
	return below
}
