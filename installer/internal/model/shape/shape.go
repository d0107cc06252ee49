// Package shape describes the structure of a kind, from its Go type or its CRD, and brings
// objects into the form in which the API server stores them.
package shape

import (
	"github.com/davit/davit/installer/internal/model/object"
)

// Form is the sort of value that a Shape describes.
type Form int

// The forms. Nothing is known of an Unknown value.
const (
	Unknown Form = iota
	Struct       // fixed fields
	Map          // any keys
	List
	Text
	Scalar // a number or a boolean
	NumberOrText
	Quantity
	Bytes
)

// Shape describes a value. A nil Shape is an Unknown one.
type Shape struct {
	Form Form
	// Name is a built-in struct's Go type, such as "Container".
	Name string
	// OmitsZero is set where the server cannot tell a zero or empty value from an absent one.
	OmitsZero bool
	// Keys are the fields that identify a list's elements.
	Keys []string
	// Set marks a list of scalars whose order does not matter.
	Set bool
	// Default is the value that a CRD's schema fills in, with the defaults of its own fields.
	Default any

	fields map[string]*Shape
	elem   *Shape
}

// OrUnknown makes a nil Shape safe to read.
func (s *Shape) OrUnknown() *Shape {
	if s == nil {
		return unknown
	}
	return s
}

var unknown = &Shape{}

// Field is the shape of one key of a mapping.
func (s *Shape) Field(name string) *Shape {
	if s.OrUnknown().Form == Map {
		return s.Elem()
	}
	return s.OrUnknown().fields[name].OrUnknown()
}

// Elem is the shape of a list's elements.
func (s *Shape) Elem() *Shape { return s.OrUnknown().elem.OrUnknown() }

// Of is the shape of an object: a built-in kind's, or else that given by crd, which may be nil.
func Of(o, crd object.Object) *Shape {
	if s := builtIn(o.GVK()); s != nil {
		return s
	}
	root := &Shape{Form: Struct, fields: map[string]*Shape{}}
	for name, property := range Schema(crd, o.GVK().Version).Map("properties") {
		root.fields[name] = fromSchema(object.AsMap(property))
	}
	root.fields["metadata"] = metadata()
	return root
}

// Schema is the OpenAPI schema of one version of a CRD, or nil.
func Schema(crd object.Object, version string) object.Object {
	for _, v := range crd.Maps("spec", "versions") {
		if v["name"] == version && v["schema"] != nil {
			return v.Map("schema", "openAPIV3Schema")
		}
	}
	return crd.Map("spec", "validation", "openAPIV3Schema")
}

func fromSchema(schema object.Object) *Shape {
	s := &Shape{}
	switch {
	case schema["items"] != nil:
		s.Form, s.elem = List, fromSchema(schema.Map("items"))
		s.Keys = schema.Strings("x-kubernetes-list-map-keys")
		s.Set = schema["x-kubernetes-list-type"] == "set"
	case schema.Map("additionalProperties") != nil:
		s.Form, s.elem = Map, fromSchema(schema.Map("additionalProperties"))
	case schema["properties"] != nil:
		s.Form, s.fields = Struct, map[string]*Shape{}
		for name, property := range schema.Map("properties") {
			s.fields[name] = fromSchema(object.AsMap(property))
		}
	}
	s.Default = s.fillIn(object.Copy(schema["default"]))
	return s
}

// fillIn adds the defaults of the fields within v to v itself, as the server does.
func (s *Shape) fillIn(v any) any {
	for _, element := range object.AsList(v) {
		s.Elem().fillIn(element)
	}
	mapping := object.AsMap(v)
	for key, value := range mapping {
		s.Field(key).fillIn(value)
	}
	for name, field := range s.fields {
		if mapping != nil && mapping[name] == nil && field.Default != nil {
			mapping[name] = field.Default
		}
	}
	return v
}
