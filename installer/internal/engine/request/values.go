package request

import (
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

var valueFiles = fileKind[settings.ValueFile]{
	nameOf: func(f settings.ValueFile) settings.FileName { return f.Name },
	keysOf: func(f settings.ValueFile) []string { return keysWhere(f.Values, func(values.Key) bool { return true }) },
}

func (o *overlay) layValues(given settings.Origins) {
	before, now := o.Origins, ValuesOf(given)
	// What is given now beats what was set by key, and takes over from a file whose name is not known.
	o.Origins.Set = values.Overlay(values.NotCovered(before.Set, now), given.Set)
	o.Origins.ValueFiles = nil
	layers := valueFiles.interleaved(before.ValueFiles, given.ValueFiles)
	for i, l := range layers {
		if l.file.Name == settings.Unknown && !l.isGiven {
			layers[i].file.Values = values.NotCovered(l.file.Values, now)
		}
		if l.file.Name != settings.Unknown || len(layers[i].file.Values) > 0 {
			o.Origins.ValueFiles = append(o.Origins.ValueFiles, layers[i].file)
		}
	}
	o.Values = ValuesOf(o.Origins)
	if len(given.ValueFiles) == 0 {
		return
	}

	o.Origins.ValueFiles = given.ValueFiles
	ofGivenFiles := ValuesOf(o.Origins)
	o.Origins.ValueFiles = nil
	for _, l := range layers {
		if !l.isGiven {
			stillSet := keysWhere(l.file.Values, func(key values.Key) bool { return !values.Agree(o.Values, ofGivenFiles, key) })
			if len(stillSet) == 0 {
				continue
			}
			o.LeftOut = append(o.LeftOut, FileKeys{File: l.file.Name, Keys: stillSet})
		}
		o.Origins.ValueFiles = append(o.Origins.ValueFiles, l.file)
	}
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
