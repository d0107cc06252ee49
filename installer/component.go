package installer

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Component is a part of a product beside its main chart or manifests.
type Component struct {
	Name string `json:"name"`
	// Namespace is, in a Version, "" for the installation's.
	Namespace string   `json:"namespace,omitempty"`
	Needs     []string `json:"needs,omitempty"`
	// Enabled is, in a Version, the default of its switch. A Plan and a Status list only those that are on.
	Enabled bool `json:"enabled"`
	// UnlessPresent are, in a Version, the kinds by which someone else's copy of it is known, as KIND.VERSION.GROUP.
	UnlessPresent []string `json:"unlessPresent,omitempty"`
	// Provided is set if such a copy is used, which is never written.
	Provided bool `json:"provided,omitempty"`
}

// MainComponent is what an Object and an ObjectStatus call the main part of a product that has components.
const MainComponent = product.Main

func declaredComponents(v *bundle.Version) []Component {
	var all []Component
	for _, c := range v.Components {
		described := Component{Name: c.Name, Namespace: c.Namespace, Needs: slices.Clone(c.Needs), Enabled: c.Enabled}
		for _, kind := range c.UnlessPresent {
			described.UnlessPresent = append(described.UnlessPresent, kind.Kind+"."+kind.Version+"."+kind.Group)
		}
		all = append(all, described)
	}
	return all
}

func describeComponents(components []record.Component) []Component {
	var all []Component
	for _, c := range components {
		all = append(all, Component{Name: c.Name, Namespace: c.Namespace, Needs: slices.Clone(c.Needs), Enabled: true, Provided: c.IsProvided})
	}
	return all
}

// componentOf is "" unless the installation has, or has had, any.
func componentOf(s *decide.Step, p *engine.Planned) string {
	if !p.Plan.HasComponents {
		return ""
	}
	return product.Name(s.Component)
}
