package installer

import (
	"context"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/check"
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

// Steps lists the versions that an upgrade has to go through, because of upgradeFrom. The last is the one asked for, or the
// default one for "". Plan and apply each in turn, all but the last with Options.Wait. The first is the installed version if that
// is a required stop, which has to have finished.
func (in *Installation) Steps(ctx context.Context, version string) ([]string, error) {
	to, err := in.target.Bundle.Find(version)
	if err != nil {
		return nil, err
	}
	h, err := in.historyOfData(ctx)
	if err != nil {
		return nil, err
	}
	reached := h.Completed() // an uninstall may have left data
	if reached == nil {
		return []string{to.Name}, nil
	}
	from, err := semver.NewVersion(reached.Version)
	if err != nil {
		return []string{to.Name}, nil //nolint:nilerr // what an adoption found need not have a version
	}
	path := in.target.Bundle.Path(from, to)
	if path == nil {
		return []string{to.Name}, nil // the plan says why, if it cannot be reached
	}
	var steps []string
	// The namespace half can run only at the cluster half's version.
	canRerun := in.target.Bundle.Has(reached.Version) && (in.target.Scope != record.NamespaceScope || h.ClusterVersion() == reached.Version)
	if check.IsAtRequiredStop(h, path[0]) && h.Latest() == reached && canRerun {
		steps = append(steps, reached.Version)
	}
	for _, v := range path {
		steps = append(steps, v.Name)
	}
	return steps, nil
}

// historyOfData is the record that says how far the application has come. That is the namespace's, unless only the cluster half has run.
func (in *Installation) historyOfData(ctx context.Context) (*record.History, error) {
	h, err := record.NewStore(in.target.Client, in.target.Installation).Load(ctx)
	if err == nil && h.Completed() == nil && in.target.Scope == record.ClusterScope {
		return in.target.Store().Load(ctx)
	}
	return h, err
}
