package merge

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// This file applies and writes the patches that an operator gives with --patch.

// ApplyPatch merges strategically where the kind is built in, and as a JSON merge patch elsewhere.
func ApplyPatch(o, patch object.Object) (patched object.Object, err error) {
	if o.Traits().HoldsSecrets {
		// One spelling on both sides, or the manifest's stringData would beat the patch's data.
		o = shape.Of(o, nil).Normalize(o)
		for key, value := range patch.Map("stringData") {
			if value == nil {
				o = o.With(nil, "data", key)
			}
		}
	}
	t := shape.GoType(o.GVK())
	if t == nil || o.Traits().HoldsSecrets {
		return o.Patched(patch), nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause) // the library panics on some malformed lists
		}
	}()
	merged, err := strategicpatch.StrategicMergeMapPatch(strategicpatch.JSONMap(o.Clone()), strategicpatch.JSONMap(patch.Clone()), reflect.New(t).Interface())
	return object.Object(merged), err
}

// PatchFor is a patch that ApplyPatch turns from into to with. Both are normalised. It names its object,
// without a namespace. Of the forms that are exact it takes the one that pins the least.
func PatchFor(from, to object.Object) object.Object {
	if to.Traits().RoutesToPods && from.Str("spec", "clusterIP") == "None" && to.Str("spec", "clusterIP") != "None" {
		to = to.With(nil, "spec", "clusterIP").With(nil, "spec", "clusterIPs") // another cluster allocates its own
	}
	form := shape.Of(to, nil)
	var patch object.Object
	for _, patch = range []object.Object{
		object.AsMap(withoutOrder(strategic(from, to).Get())),
		strategic(from, to),
		mergePatch(from, to),
		replacingLists(form, mergePatch(from, to)),
		replacingFields(from, to),
	} {
		if patched, err := ApplyPatch(from, patch); err == nil && object.Equal(form.Normalize(patched), form.Normalize(to)) {
			break
		}
	}
	return patch.With(to["apiVersion"], "apiVersion").With(to["kind"], "kind").With(to.Name(), "metadata", "name")
}

// withoutOrder drops the directives that list all the elements of a list, in their order.
func withoutOrder(v any) any {
	switch x := v.(type) {
	case map[string]any:
		out := map[string]any{}
		for key, value := range x {
			if !strings.HasPrefix(key, "$setElementOrder/") {
				out[key] = withoutOrder(value)
			}
		}
		return out
	case []any:
		out := make([]any, len(x))
		for i, element := range x {
			out[i] = withoutOrder(element)
		}
		return out
	}
	return v
}

// replacingLists marks the keyed lists of a JSON merge patch, so that a strategic merge takes them whole too.
func replacingLists(form *shape.Shape, patch object.Object) object.Object {
	for key := range patch {
		if child := patch.Map(key); child != nil {
			patch[key] = replacingLists(form.Field(key), child).Get()
		} else if list := patch.List(key); list != nil && form.Field(key).Keys != nil {
			patch[key] = append(slices.Clip(list), map[string]any{"$patch": "replace"})
		}
	}
	return patch
}

// replacingFields gives whole each top-level field that differs.
func replacingFields(from, to object.Object) object.Object {
	patch := mergePatch(from, to)
	for key := range patch {
		if to.Map(key) != nil && key != "metadata" {
			patch[key] = to.Map(key).With("replace", "$patch").Get()
		}
	}
	return patch
}
