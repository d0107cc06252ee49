package request

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file remembers values by the file that gave them.

// ValuesOf is the values that some origins amount to.
func ValuesOf(o settings.Origins) object.Object {
	all := object.Object{}
	for _, file := range o.ValueFiles {
		all = values.Overlay(all, file.Values)
	}
	return values.Overlay(all, o.Set)
}

func (o *overlay) layValues(given settings.Origins) {
	before, now := o.Origins, ValuesOf(given)
	isGiven := func(f settings.ValueFile) bool {
		return slices.ContainsFunc(given.ValueFiles, func(other settings.ValueFile) bool { return other.Name == f.Name })
	}
	// What is given now beats what was set by key, and takes over from a file whose name is not known.
	o.Origins.Set = values.Overlay(values.NotCovered(before.Set, now), given.Set)
	o.Origins.ValueFiles = nil
	for _, file := range interleaved(before.ValueFiles, given.ValueFiles, func(f settings.ValueFile) settings.FileName { return f.Name }) {
		if file.Name == settings.Unknown && !isGiven(file) {
			if file.Values = values.NotCovered(file.Values, now); len(file.Values) == 0 {
				continue
			}
		}
		o.Origins.ValueFiles = append(o.Origins.ValueFiles, file)
	}
	o.Values = ValuesOf(o.Origins)
	if len(given.ValueFiles) == 0 {
		return
	}

	onlyGiven := o.Origins
	onlyGiven.ValueFiles = given.ValueFiles
	without := ValuesOf(onlyGiven)
	o.Origins.ValueFiles = slices.DeleteFunc(o.Origins.ValueFiles, func(file settings.ValueFile) bool {
		if isGiven(file) {
			return false
		}
		stillSet := keysWhere(file.Values, func(key values.Key) bool { return !values.Agree(o.Values, without, key) })
		if len(stillSet) > 0 {
			o.LeftOut = append(o.LeftOut, FileKeys{File: file.Name, Keys: stillSet})
		}
		return len(stillSet) == 0
	})
	for _, file := range before.ValueFiles {
		if gone := keysWhere(file.Values, func(key values.Key) bool { return !values.Covers(o.Values, key) }); len(gone) > 0 {
			o.Removed = append(o.Removed, FileKeys{File: file.Name, Keys: gone})
		}
	}
}

func keysWhere(given object.Object, holds func(values.Key) bool) []string {
	var keys []string
	for _, key := range values.Leaves(given) {
		if holds(key) {
			keys = append(keys, key.String())
		}
	}
	return keys
}
