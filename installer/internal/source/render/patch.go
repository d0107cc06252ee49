package render

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// patch applies the operator's patches, in order. Each names its object as a manifest does.
func (r *Release) patch(patches []object.Object, ownNamespace, target string) error {
	for _, given := range patches {
		p := moveNamespace(given, ownNamespace, target)
		i := slices.IndexFunc(r.Manifests, func(m document.Manifest) bool {
			o := m.Object
			namespaceFits := p.Namespace() == "" || o.Namespace() == "" || p.Namespace() == o.Namespace()
			return o.Type() == p.Type() && o.Name() == p.Name() && namespaceFits
		})
		switch {
		case i < 0:
			r.Unmatched = append(r.Unmatched, given)
		case p["$patch"] == "delete":
			r.Manifests = slices.Delete(r.Manifests, i, i+1)
		default:
			o := r.Manifests[i].Object
			patched, err := merge.ApplyPatch(o, p.With(o["apiVersion"], "apiVersion").With(nil, "metadata", "namespace"))
			if err != nil {
				return fmt.Errorf("the patch for %s does not apply: %w", o.ID(), err)
			}
			r.Manifests[i].Object = patched
		}
	}
	return nil
}
