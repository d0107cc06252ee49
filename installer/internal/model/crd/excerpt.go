package crd

import (
	"bytes"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Excerpt is a definition that a server accepts as new only if it would accept next in place of live,
// and that is far cheaper for it to judge: the parts of the schemas that it has accepted already, or that are
// repeated, are left out. The converse does not hold, so a refusal proves nothing. It is nil if more than the schemas' content
// changes, since a server has further rules for such an update. live is nil for a new definition.
func Excerpt(live, next object.Object) object.Object {
	sameButSchemas := object.Equal(live.Map("spec").With(nil, "versions"), next.Map("spec").With(nil, "versions")) && slices.Equal(Versions(live), Versions(next))
	if live != nil && !sameButSchemas {
		return nil
	}
	seen := repeats{}
	return next.Rewrite([]string{"spec", "versions", object.Each}, func(v any) any {
		version := object.AsMap(v)
		after := version.Map("schema", "openAPIV3Schema")
		// CEL rules share one budget, and what a rule costs depends on the schema around it.
		if after == nil || bytes.Contains(object.JSON(after), []byte(`"x-kubernetes-validations"`)) {
			return v
		}
		part := changedPart(shape.Schema(live, version.Str("name")), after)
		return version.With(seen.without(part, true), "schema", "openAPIV3Schema").Get()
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
			holdsSchema := keyword != "description" && keyword != "required"
			comesOrGoes := (object.AsMap(before[keyword]) == nil) != (object.AsMap(after[keyword]) == nil)
			standsBesideProperties := keyword == "additionalProperties" && after["properties"] != nil
			return holdsSchema && comesOrGoes || standsBesideProperties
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

// repeats holds the schemas of the properties that an excerpt has, by their names.
type repeats map[string][]object.Object

// without drops each property that nests and is the same as an earlier one. A server judges
// those alike wherever they stand, but for the fields that every resource has.
func (seen repeats) without(schema object.Object, isRoot bool) object.Object {
	if slices.ContainsFunc(spanning, func(keyword string) bool { return schema[keyword] != nil }) || schema["x-kubernetes-embedded-resource"] != nil {
		return schema
	}
	part := schema
	for _, keyword := range []string{"items", "additionalProperties"} {
		if schema.Map(keyword) != nil {
			part = part.With(seen.without(schema.Map(keyword), false), keyword)
		}
	}
	for _, name := range object.Keys(schema.Map("properties")) {
		property := schema.Map("properties", name)
		nests := property["properties"] != nil || property["items"] != nil
		mayHaveOwnRules := isRoot && name != "spec" && name != "status"
		switch {
		case !nests || mayHaveOwnRules:
		case !isRoot && slices.ContainsFunc(seen[name], func(earlier object.Object) bool { return object.Equal(earlier, property) }):
			// An empty one stays, because "properties" excludes other keywords only while it has any.
			part = part.With(object.Object{"type": "object"}, "properties", name)
		default:
			seen[name] = append(seen[name], property)
			part = part.With(seen.without(property, false), "properties", name)
		}
	}
	return part
}
