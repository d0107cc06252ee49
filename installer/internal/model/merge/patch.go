package merge

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Patch is a change to one object, ready to send.
type Patch struct {
	Type types.PatchType
	Body object.Object
}

// NewPatch is the patch that turns from into to, and only applies at that resource version.
// It is a strategic merge patch if applying one here gives exactly to, else a JSON merge patch.
func NewPatch(from, to object.Object, resourceVersion string) Patch {
	p := Patch{Type: types.StrategicMergePatchType, Body: strategic(from, to)}
	if p.Body == nil {
		p = Patch{Type: types.MergePatchType, Body: mergePatch(from, to)}
	}
	if resourceVersion != "" {
		p.Body = p.Body.With(resourceVersion, "metadata", "resourceVersion")
	}
	return p
}

func strategic(from, to object.Object) (patch object.Object) {
	t := shape.GoType(to.GVK())
	if t == nil {
		return nil
	}
	// Outside its metadata a CRD has no list that merges, so the two formats agree. It is large enough for the trial to show.
	if to.Type() == object.CRD {
		patch = mergePatch(from, to)
		if patch.Get("metadata", "finalizers") != nil || patch.Get("metadata", "ownerReferences") != nil {
			return nil
		}
		return patch
	}
	if s := shape.Of(to, nil); hasLongKeyedList(s, from.Get()) || hasLongKeyedList(s, to.Get()) {
		return nil
	}
	// The library panics on some malformed manifests, which the server describes better.
	defer func() {
		if recover() != nil {
			patch = nil
		}
	}()
	typed := reflect.New(t).Interface()
	made, err := strategicpatch.CreateTwoWayMergeMapPatch(strategicpatch.JSONMap(from.Clone()), strategicpatch.JSONMap(to.Clone()), typed)
	if err != nil {
		return nil
	}
	// Through JSON, because the library puts types of its own into the patch.
	patch, err = object.Decode(object.JSON(made))
	if err != nil {
		return nil
	}
	applied, err := strategicpatch.StrategicMergeMapPatch(strategicpatch.JSONMap(from.Clone()), strategicpatch.JSONMap(patch.Clone()), typed)
	if err != nil || !object.Equal(to, map[string]any(applied)) {
		return nil
	}
	return patch
}

// longestStrategicList bounds the time of a strategic patch, which grows with the square of a keyed list's length.
const longestStrategicList = 500

func hasLongKeyedList(s *shape.Shape, v any) bool {
	list := object.AsList(v)
	if mergesByElement := s.Keys != nil || s.Set; mergesByElement && len(list) > longestStrategicList {
		return true
	}
	for key, child := range object.AsMap(v) {
		if hasLongKeyedList(s.Field(key), child) {
			return true
		}
	}
	return slices.ContainsFunc(list, func(element any) bool { return hasLongKeyedList(s.Elem(), element) })
}

func mergePatch(from, to object.Object) object.Object {
	patch := object.Object{}
	for _, key := range object.Keys(from, to) {
		switch {
		case object.Equal(from[key], to[key]):
		case from.Map(key) != nil && to.Map(key) != nil:
			patch[key] = mergePatch(from.Map(key), to.Map(key)).Get()
		default:
			patch[key] = to[key]
		}
	}
	return patch
}
