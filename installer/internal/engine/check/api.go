package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
)

// kinds stops at an object whose kind is neither served nor defined by the bundle.
func kinds(_ context.Context, p *plan.Plan) ([]plan.Finding, error) {
	var found []plan.Finding
	for _, s := range p.Steps {
		down := p.API.Down[s.ID.Group]
		if s.Manifest == nil {
			if !s.Served && down && !s.Quiet {
				found = append(found, plan.Finding{Object: s.ID, Warning: true, Cause: "cannot be removed while API group " + s.ID.Group + " is down; it stays tracked"})
			}
			continue
		}
		if s.Verb == plan.LeftInPlace {
			continue
		}
		gvk := s.Manifest.GVK()
		f := plan.Finding{Object: s.ID, Cause: fmt.Sprintf("the cluster does not serve %s %s", gvk.GroupVersion(), gvk.Kind)}
		def := p.Definition(s.ID.Type())
		switch other, exists := p.API.Nearest(gvk); {
		case def != nil && s.Resource.Plural != "" && crd.Serves(def.Definition(), gvk.Version), def == nil && s.Served:
			continue
		case def != nil:
			f.Cause = fmt.Sprintf("%s will not serve version %s", def.ID, gvk.Version)
			f.Remedy = "choose a version of the application that uses a served one"
			if owner := def.Live.Mark().Install; owner != "" && owner != p.Store.Install() {
				f.Remedy = "bring this installation and " + owner + ", which owns the CRD, to the same version; the owner goes first"
			}
		case down:
			f.Cause, f.Remedy = "API group "+s.ID.Group+" is down", "repair its APIService; 'kubectl get apiservices' shows why"
		case exists:
			f.Remedy = fmt.Sprintf("it serves the kind as %s; choose a version of the application that uses that", other.GVK.GroupVersion())
		default:
			f.Remedy = "install what provides the kind first, or choose a version of the application that does without it"
		}
		found = append(found, f)
	}
	return found, nil
}
