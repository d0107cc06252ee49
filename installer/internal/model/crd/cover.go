package crd

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file compares the versions and fields of two definitions, whatever else they say of them.

// Lacks names the versions and fields of a wanted definition that another does not have.
func Lacks(other, wanted object.Object) []string {
	var lacking []string
	if other.Str("spec", "scope") != wanted.Str("spec", "scope") && wanted.Str("spec", "scope") != "" {
		lacking = append(lacking, "the scope "+wanted.Str("spec", "scope"))
	}
	for _, version := range Versions(wanted) {
		switch {
		case !Serves(wanted, version):
		case !Serves(other, version):
			lacking = append(lacking, "version "+version)
		default:
			lacking = append(lacking, fieldsLacking("", SchemaOf(other, version), SchemaOf(wanted, version))...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(lacking)))
}

func fieldsLacking(path string, other, wanted object.Object) []string {
	var lacking []string
	takesAny := other["x-kubernetes-preserve-unknown-fields"] == true || other["additionalProperties"] != nil
	for name := range wanted.Map("properties") {
		isAlwaysThere := path == "" && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)
		switch theirs := other.Map("properties", name); {
		case isAlwaysThere:
		case theirs != nil:
			lacking = append(lacking, fieldsLacking(join(path, name), theirs, wanted.Map("properties", name))...)
		case !takesAny:
			lacking = append(lacking, join(path, name))
		}
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if wanted.Map(keyword) != nil && other.Map(keyword) != nil {
			lacking = append(lacking, fieldsLacking(path+"[]", other.Map(keyword), wanted.Map(keyword))...)
		}
	}
	return lacking
}

// Within is a definition without the versions and fields that another lacks.
func Within(def, other object.Object) object.Object {
	if def.List("spec", "versions") == nil {
		return def
	}
	versions := []any{}
	for _, version := range def.Maps("spec", "versions") {
		if name := version.Str("name"); slices.Contains(Versions(other), name) {
			if schema := version.Map("schema", "openAPIV3Schema"); schema != nil {
				version = version.With(schemaWithin(schema, SchemaOf(other, name)).Get(), "schema", "openAPIV3Schema")
			}
			versions = append(versions, version.Get())
		}
	}
	return def.With(versions, "spec", "versions")
}

func schemaWithin(schema, other object.Object) object.Object {
	schema = maps.Clone(schema)
	if schema.Map("properties") != nil {
		properties := map[string]any{}
		for name := range schema.Map("properties") {
			if theirs := other.Map("properties", name); theirs != nil {
				properties[name] = schemaWithin(schema.Map("properties", name), theirs).Get()
			}
		}
		schema["properties"] = properties
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if schema.Map(keyword) != nil && other.Map(keyword) != nil {
			schema[keyword] = schemaWithin(schema.Map(keyword), other.Map(keyword)).Get()
		}
	}
	return schema
}
