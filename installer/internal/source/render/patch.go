package render

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// patch applies the operator's patches, in order. Each names its object as a manifest does.
func (r *Release) patch(patches []object.Object, ownNamespace, target string) error {
	for _, given := range patches {
		p := moveNamespace(given, ownNamespace, target)
		i := slices.IndexFunc(r.Manifests, func(m document.Manifest) bool {
			o := m.Object
			return o.Type() == p.Type() && o.Name() == p.Name() && (p.Namespace() == "" || o.Namespace() == "" || p.Namespace() == o.Namespace())
		})
		switch {
		case i < 0:
			r.Unmatched = append(r.Unmatched, given)
		case p["$patch"] == "delete":
			r.Manifests = slices.Delete(r.Manifests, i, i+1)
		default:
			o := r.Manifests[i].Object
			patched, err := applyPatch(o, p.With(o["apiVersion"], "apiVersion").With(nil, "metadata", "namespace"))
			if err != nil {
				return fmt.Errorf("the patch for %s does not apply: %w", o.ID(), err)
			}
			r.Manifests[i].Object = patched
		}
	}
	return nil
}

// applyPatch merges strategically where the kind is built in, and as a JSON merge patch elsewhere.
func applyPatch(o, patch object.Object) (patched object.Object, err error) {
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
		return values.Resolve(o, patch), nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause) // the library panics on some malformed lists
		}
	}()
	merged, err := strategicpatch.StrategicMergeMapPatch(strategicpatch.JSONMap(o.Clone()), strategicpatch.JSONMap(patch.Clone()), reflect.New(t).Interface())
	return object.Object(merged), err
}
