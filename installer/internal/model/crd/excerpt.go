package crd

import (
	"bytes"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Excerpt is a definition that a server accepts as new only if it would accept next in place of live,
// and that is far cheaper for it to judge: the parts of the schemas that it has accepted already are left
// out. The converse does not hold, so a refusal proves nothing. It is nil if more than the schemas' content
// changes, since a server has further rules for such an update.
func Excerpt(live, next object.Object) object.Object {
	if !object.Equal(live.Map("spec").With(nil, "versions"), next.Map("spec").With(nil, "versions")) || !slices.Equal(Versions(live), Versions(next)) {
		return nil
	}
	return next.Rewrite([]string{"spec", "versions", object.Each}, func(v any) any {
		version := object.AsMap(v)
		after := version.Map("schema", "openAPIV3Schema")
		// CEL rules share one budget, and what a rule costs depends on the schema around it.
		if after == nil || bytes.Contains(object.JSON(after), []byte(`"x-kubernetes-validations"`)) {
			return v
		}
		return version.With(changedPart(shape.Schema(live, version.Str("name")), after), "schema", "openAPIV3Schema").Get()
	})
}

// nesting keywords hold a schema for the parts of a value, or say nothing of those.
var nesting = []string{"properties", "items", "additionalProperties", "required", "description"}

// spanning keywords say something of the parts of a value, which must then all be there.
var spanning = []string{"default", "enum", "allOf", "anyOf", "oneOf", "not"}

func changedPart(before, after object.Object) object.Object {
	if slices.ContainsFunc(object.Keys(before, after), func(keyword string) bool {
		if slices.Contains(nesting, keyword) {
			// Some of them exclude each other, so one that comes or goes is judged with all the rest.
			return keyword != "description" && keyword != "required" && (object.AsMap(before[keyword]) == nil) != (object.AsMap(after[keyword]) == nil) ||
				keyword == "additionalProperties" && after["properties"] != nil
		}
		return slices.Contains(spanning, keyword) || !object.Equal(before[keyword], after[keyword])
	}) {
		return after
	}
	part := after
	for _, keyword := range []string{"items", "additionalProperties"} {
		if after.Map(keyword) != nil {
			part = part.With(changedPart(before.Map(keyword), after.Map(keyword)), keyword)
		}
	}
	for _, name := range object.Keys(after.Map("properties")) {
		was, is := before.Map("properties", name), after.Map("properties", name)
		// A list's keys are required or have a default, and the list needs them.
		mayBeKey := slices.Contains(after.Strings("required"), name) || is["default"] != nil
		if is != nil && !mayBeKey && object.Equal(was, is) {
			part = part.With(nil, "properties", name)
		} else if is != nil {
			part = part.With(changedPart(was, is), "properties", name)
		}
	}
	return part
}
