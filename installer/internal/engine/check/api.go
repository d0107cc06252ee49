package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
)

// kinds stops at an object whose kind is neither served nor defined by the bundle.
func (c checker) kinds(context.Context) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, s := range c.Steps {
		switch {
		case s.Quiet:
		case s.IsDropped():
			if s.Kind != decide.Served && c.API.Down[s.ID.Group] {
				found = append(found, finding.Warning(code.APIDown, s.ID, "cannot be removed while API group %s is down; it stays tracked", s.ID.Group))
			}
		case s.Verb() != decide.LeftInPlace && !c.willBeServed(s):
			found = append(found, c.notServed(s))
		}
	}
	return found, nil
}

func (c checker) willBeServed(s *plan.Step) bool {
	if def := c.DefinitionOf(s.ID.Type()); def != nil {
		return s.Resource.Plural != "" && crd.Serves(def.After(), s.Manifest.GVK().Version)
	}
	return s.Kind == decide.Served || s.Kind == decide.Provided
}

func (c checker) notServed(s *plan.Step) finding.Finding {
	gvk := s.Manifest.GVK()
	f := finding.Finding{Code: code.KindNotServed, Object: s.ID, Cause: fmt.Sprintf("the cluster does not serve %s %s", gvk.GroupVersion(), gvk.Kind)}
	def := c.DefinitionOf(s.ID.Type())
	other, servedOtherwise := c.API.Nearest(gvk)
	switch {
	case def != nil:
		f.Cause = fmt.Sprintf("%s will not serve version %s", def.ID, gvk.Version)
		f.Remedy = "choose a version of the application that uses a served one"
		if owner := def.Live.Mark().Install; owner != "" && owner != c.Installation.String() {
			f.Remedy = "bring this installation and " + owner + ", which owns the CRD, to the same version; the owner goes first"
		}
	case c.API.Down[s.ID.Group]:
		f.Code, f.Cause, f.Remedy = code.APIDown, "API group "+s.ID.Group+" is down", "repair its APIService; 'kubectl get apiservices' shows why"
	case servedOtherwise:
		f.Remedy = fmt.Sprintf("it serves the kind as %s; choose a version of the application that uses that", other.GVK.GroupVersion())
	default:
		f.Remedy = "install what provides the kind first, or choose a version of the application that does without it"
	}
	return f
}
