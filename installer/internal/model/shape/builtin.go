package shape

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kubectl/pkg/scheme"

	"github.com/davit/davit/installer/internal/model/object"
)

// GoType is the Go struct of a built-in kind, or nil.
func GoType(gvk schema.GroupVersionKind) reflect.Type {
	switch gvk {
	case object.CRD.WithVersion("v1"):
		return reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	case object.APIService.WithVersion("v1"):
		return reflect.TypeFor[apiregistrationv1.APIService]()
	}
	// kubectl's own scheme leaves out the kinds that it has no commands for.
	return cmp.Or(scheme.Scheme.AllKnownTypes()[gvk], clientscheme.Scheme.AllKnownTypes()[gvk])
}

// reflected remembers the shapes of Go types, which cannot change while the program runs.
var reflected = struct {
	sync.Mutex
	shapes typeShapes
}{shapes: typeShapes{}}

type typeShapes map[reflect.Type]*Shape

func builtIn(gvk schema.GroupVersionKind) *Shape {
	if t := GoType(gvk); t != nil {
		return ofType(t)
	}
	return nil
}

func metadata() *Shape { return ofType(reflect.TypeFor[metav1.ObjectMeta]()) }

func ofType(t reflect.Type) *Shape {
	reflected.Lock()
	defer reflected.Unlock()
	return reflected.shapes.of(t)
}

func (known typeShapes) of(t reflect.Type) *Shape {
	if t.Kind() == reflect.Pointer {
		return known.of(t.Elem())
	}
	if s, ok := known[t]; ok {
		return s
	}
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return &Shape{Form: Quantity}
	case reflect.TypeFor[intstr.IntOrString]():
		return &Shape{Form: NumberOrText}
	case reflect.TypeFor[[]byte]():
		return &Shape{Form: Bytes}
	case reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray](), reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():
		return known.of(reflect.TypeFor[apiextensionsv1.JSONSchemaProps]())
	}
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return unknown
	case t.Kind() == reflect.Struct:
		s := &Shape{Form: Struct, Name: t.Name(), fields: map[string]*Shape{}}
		known[t] = s
		known.addFields(s, t)
		return s
	case t.Kind() == reflect.Map:
		return &Shape{Form: Map, elem: known.of(t.Elem())}
	case t.Kind() == reflect.Slice:
		return &Shape{Form: List, elem: known.of(t.Elem())}
	case t.Kind() == reflect.String:
		return &Shape{Form: Text}
	}
	return &Shape{Form: Scalar}
}

func (known typeShapes) addFields(s *Shape, t reflect.Type) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" && f.Anonymous {
			known.addFields(s, f.Type)
		}
		if name == "" || name == "-" {
			continue
		}
		field := *known.of(f.Type)
		field.OmitsZero = f.Type.Kind() != reflect.Pointer && field.Form != Unknown
		if key := f.Tag.Get("patchMergeKey"); key != "" {
			field.Keys = []string{key}
		} else if f.Tag.Get("patchStrategy") == "merge" {
			field.Set = true
		}
		s.fields[name] = &field
	}
}

// BuiltInAPIVersions lists the stable built-in APIs, as "apps/v1" and "apps/v1/Deployment".
func BuiltInAPIVersions() []string {
	var names []string
	kinds := slices.Collect(maps.Keys(clientscheme.Scheme.AllKnownTypes()))
	for _, gvk := range append(kinds, object.CRD.WithVersion("v1"), object.APIService.WithVersion("v1")) {
		if gv := gvk.GroupVersion().String(); len(gvk.Version) == len("v1") {
			names = append(names, gv, gv+"/"+gvk.Kind)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
