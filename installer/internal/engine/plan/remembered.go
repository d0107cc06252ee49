package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/values"
)

// rememberedOnly warns of settings that still apply, though the files that this run was given no longer hold them.
func rememberedOnly(p *draft) []finding.Finding {
	latest := p.History.Latest()
	if latest == nil || p.Request.ResetValues || p.Request.Command != request.Install {
		return nil
	}
	remedy := fmt.Sprintf("to forget all that is remembered, pass %s with every file and value that you want", option.ResetValues)
	var found []finding.Finding
	if keys := values.NotCovered(latest.Settings.Values, p.Request.Settings.Values); p.Request.ValuesFromFile && len(keys) > 0 {
		f := finding.Warning(code.OnlyRemembered, object.ID{}, "remembered values still apply that this run was not given: %s", english.Some(keys, finding.MaxKeys))
		f.Remedy = remedy
		found = append(found, f)
	}
	if len(p.Request.Settings.Patches) == 0 {
		return found
	}
	for _, patch := range latest.Settings.Patches {
		if fields := notPatchedAgain(p.Request, patch); len(fields) > 0 {
			f := finding.Warning(code.OnlyRemembered, patch.ID(), "a remembered patch still sets %s, which the patches of this run do not", english.Some(fields, finding.MaxKeys))
			f.Remedy = remedy
			found = append(found, f)
		}
	}
	return found
}

// notPatchedAgain lists the fields of a remembered patch that none of this run's sets in the same object.
func notPatchedAgain(r request.Request, remembered object.Object) []string {
	fields := patchedFields("", remembered.Get())
	for _, given := range r.Settings.Patches {
		if given.Type() == remembered.Type() && given.Name() == remembered.Name() {
			again := patchedFields("", given.Get())
			fields = slices.DeleteFunc(fields, func(field string) bool { return slices.Contains(again, field) })
		}
	}
	return slices.DeleteFunc(fields, func(field string) bool {
		return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, field)
	})
}

// patchedFields lists the paths that a patch sets. A list whose elements have no name counts as one.
func patchedFields(path string, v any) []string {
	var fields []string
	for _, key := range object.Keys(object.AsMap(v)) {
		child := key
		if path != "" {
			child = path + "." + key
		}
		fields = append(fields, patchedFields(child, object.AsMap(v)[key])...)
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
