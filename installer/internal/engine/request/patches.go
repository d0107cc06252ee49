package request

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// This file remembers patches by the file that gave them.

// PatchesOf is the patches of some origins, in order. One that is repeated counts where it stands last.
func PatchesOf(o settings.Origins) []object.Object {
	var all []object.Object
	for _, file := range o.PatchFiles {
		all = append(notAmong(all, file.Patches), file.Patches...)
	}
	return append(notAmong(all, o.Patches), o.Patches...)
}

func notAmong(patches, others []object.Object) []object.Object {
	if len(patches) == 0 || len(others) == 0 {
		return slices.Clone(patches)
	}
	isOther := map[string]bool{}
	for _, patch := range others {
		isOther[object.Digest(patch)] = true
	}
	return slices.DeleteFunc(slices.Clone(patches), func(patch object.Object) bool { return isOther[object.Digest(patch)] })
}

var patchFiles = fileKind[settings.PatchFile]{
	nameOf: func(f settings.PatchFile) settings.FileName { return f.Name },
	keysOf: func(f settings.PatchFile) (keys []string) {
		for _, fields := range fieldsNotIn(f.Name, f.Patches, nil) {
			for _, path := range fields.Keys {
				keys = append(keys, fields.Object.Ref()+" "+path)
			}
		}
		return keys
	},
}

func (o *overlay) layPatches(given settings.Origins) {
	before, now := o.Origins, PatchesOf(given)
	o.Origins.Patches = append(notAmong(before.Patches, now), given.Patches...)
	o.Origins.PatchFiles = nil
	givenLater := given.PatchFiles
	for _, l := range patchFiles.interleaved(before.PatchFiles, given.PatchFiles) {
		if l.isGiven {
			givenLater = givenLater[1:]
		} else if len(given.PatchFiles) > 0 {
			stillSet := fieldsNotIn(l.file.Name, notAmong(l.file.Patches, now), PatchesOf(settings.Origins{PatchFiles: givenLater}))
			if len(stillSet) == 0 {
				continue
			}
			o.LeftOut = append(o.LeftOut, stillSet...)
		}
		o.Origins.PatchFiles = append(o.Origins.PatchFiles, l.file)
	}
	o.Patches = PatchesOf(o.Origins)
	for _, file := range before.PatchFiles {
		o.Removed = append(o.Removed, fieldsNotIn(file.Name, notAmong(file.Patches, o.Patches), o.Patches)...)
	}
}

// fieldsNotIn lists the fields of a file's patches that none of some others sets in the same object.
func fieldsNotIn(file settings.FileName, patches, others []object.Object) []FileKeys {
	type field struct {
		kind       object.Type
		name, path string
	}
	isSet := map[field]bool{}
	for _, other := range others {
		for _, path := range patchedFields("", other.Get()) {
			isSet[field{other.Type(), other.Name(), path}] = true
		}
	}
	var found []FileKeys
	for _, patch := range patches {
		paths := slices.DeleteFunc(patchedFields("", patch.Get()), func(path string) bool {
			namesObject := slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, path)
			return namesObject || isSet[field{patch.Type(), patch.Name(), path}]
		})
		if len(paths) > 0 {
			found = append(found, FileKeys{File: file, Object: patch.ID(), Keys: paths})
		}
	}
	return found
}

// patchedFields lists the paths that a patch sets. A list whose elements have no name counts as one.
func patchedFields(path string, v any) []string {
	var fields []string
	for _, key := range object.Keys(object.AsMap(v)) {
		fields = append(fields, patchedFields(strings.TrimPrefix(path+"."+key, "."), object.AsMap(v)[key])...)
	}
	for _, element := range object.AsList(v) {
		if name := object.AsMap(element).Str("name"); name != "" {
			fields = append(fields, patchedFields(fmt.Sprintf("%s[%s]", path, name), element)...)
		}
	}
	if fields == nil {
		return []string{path}
	}
	return fields
}
