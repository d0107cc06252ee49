package desire

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file says which of a version's components the installation has: not those that someone else provides.

// findProvided lists the components whose kinds someone else serves.
func (d *Desirer) findProvided() (map[string]bool, error) {
	provided := map[string]bool{}
	all := d.rendering()
	all.Provided = map[string]bool{}
	for _, c := range d.Source.Version.Components {
		all.Provided[c.Name] = len(c.UnlessPresent) > 0 // what needs one that is off is judged once this is known
	}
	parts, err := d.Source.Parts(all.Request)
	if err != nil {
		return nil, err
	}
	for _, c := range d.Source.Version.Components {
		isOn := slices.ContainsFunc(parts, func(p render.Part) bool { return p.Component == c.Name })
		// To switch off one whose CRDs an earlier run has left is to say that someone else runs it now.
		installed := d.snapshot.History.Installed()
		isRunning := installed != nil && installed.Component(c.Name) != nil
		if len(c.UnlessPresent) == 0 || d.hasOwn(c) && (isOn || isRunning) {
			continue
		}
		provided[c.Name], err = isServed(d.snapshot.API, c)
		if err != nil && isOn {
			return nil, err
		}
	}
	return provided, nil
}

// hasOwn reports whether it is this installation that has brought a component's kinds.
func (d *Desirer) hasOwn(c *bundle.Component) bool {
	recorded := d.recordedObjects()
	for _, kind := range c.UnlessPresent {
		resource, _ := d.snapshot.API.Nearest(kind)
		if recorded[resource.DefinitionID()] || recorded[object.NewID(object.APIService, "", kind.Version+"."+kind.Group)] {
			return true
		}
	}
	// Its controller may register the kinds, or Helm may have been given them.
	return slices.ContainsFunc(d.snapshot.History.Current(), func(r *record.Revision) bool {
		own := r.Component(c.Name)
		return own != nil && !own.IsProvided && (r.Action != record.Uninstall || r.Ejected) || r.Brought[c.Name] != nil
	})
}

// broughtKinds notes the kinds of each prerequisite that is the installation's own. Those that its controller has
// registered outlive it, and must not pass for someone else's then.
func (d *Desirer) broughtKinds(desired Desired) map[string][]string {
	isServed := func(kind string) bool { return len(d.snapshot.API.Kinds[schema.ParseGroupKind(kind)]) > 0 }
	brought := map[string][]string{}
	for _, r := range d.snapshot.History.Current() {
		for name, kinds := range r.Brought {
			if desired.RunsOwn(name) || slices.ContainsFunc(kinds, isServed) {
				brought[name] = kinds
			}
		}
	}
	if d.Source == nil {
		return brought
	}
	for _, c := range d.Source.Version.Components {
		if desired.RunsOwn(c.Name) && len(c.UnlessPresent) > 0 {
			brought[c.Name] = nil
			for _, kind := range c.UnlessPresent {
				brought[c.Name] = append(brought[c.Name], kind.GroupKind().String())
			}
		}
	}
	return brought
}

// isServed is an error if the kinds are there in part, or are broken: that is not the same as absent.
func isServed(api *kube.API, c *bundle.Component) (bool, error) {
	var served, absent []string
	for _, kind := range c.UnlessPresent {
		_, isThere := api.Find(kind)
		other, isThereOtherwise := api.Nearest(kind)
		switch {
		case isThere:
			served = append(served, kind.Kind)
		case api.Down[kind.Group]:
			return false, fmt.Errorf("component %s: someone else provides API group %s, and it is down; repair it, which 'kubectl get apiservices' helps with", c.Name, kind.Group)
		case isThereOtherwise:
			return false, fmt.Errorf("component %s: someone else provides %s, as %s and not as %s; have theirs upgraded", c.Name, kind.Kind, other.GVK.GroupVersion(), kind.GroupVersion())
		default:
			absent = append(absent, kind.Kind)
		}
	}
	if len(served) > 0 && len(absent) > 0 {
		return false, fmt.Errorf("component %s: someone else provides %s, and not %s; have theirs completed", c.Name, strings.Join(served, ", "), strings.Join(absent, ", "))
	}
	return len(absent) == 0, nil
}

// formerComponents are those that an earlier run has been given values for.
func (d *Desirer) formerComponents() map[string]bool {
	former := map[string]bool{}
	latest := d.snapshot.History.Latest()
	if latest == nil || len(d.Source.Version.Components)+len(latest.Components)+len(latest.FormerComponents) == 0 {
		return nil
	}
	for name := range latest.Settings.Values.Map(product.Key) {
		former[name] = latest.Component(name) != nil || slices.Contains(latest.FormerComponents, name)
	}
	return former
}

// withComponentRunInfos tells each chart of a component that the installation has already that it is upgraded.
func (g Goal) withComponentRunInfos(h *record.History) Goal {
	if g.KeepsRunInfo || h.Installed() == nil {
		return g
	}
	for _, c := range h.Installed().Components {
		if c.Name != "" && !c.IsProvided {
			g = g.upgrading(c.Name)
		}
	}
	return g
}

func (g Goal) upgrading(component string) Goal {
	g.RunInfo = g.RunInfo.With(component, settings.RunInfo{Revision: g.RunInfo.Revision, Now: g.RunInfo.Now})
	return g
}

// findMovedComponents does the same for a new component whose objects the installation has already, as those of a subchart.
// It reports whether there is any.
func (d *Desirer) findMovedComponents(draft Desired) (found bool) {
	installed := d.snapshot.History.Installed()
	if installed == nil || d.Goal.RunInfo == nil || d.Goal.KeepsRunInfo {
		return false
	}
	for _, e := range installed.Installs().Entries {
		component, isWanted := draft.ComponentOf[e.Manifest.ID()]
		if isWanted && !e.Manifest.ID().IsNamespace() && d.Goal.RunInfo.Of(component).IsInstall {
			d.Goal, found = d.Goal.upgrading(component), true
		}
	}
	return found
}

// describeParts fills in what a render says of the version's parts.
func (desired *Desired) describeParts(release *render.Release) {
	beside := map[string][]object.ID{}
	desired.ComponentOf, desired.ValuesOf = map[object.ID]string{}, map[string]object.Object{}
	for _, m := range release.Manifests {
		if m.Component != "" {
			desired.ComponentOf[m.Object.ID()] = m.Component
		}
		if !m.IsOfTemplate {
			beside[m.Component] = append(beside[m.Component], m.Object.ID())
		}
	}
	for _, p := range release.Parts {
		var chart *record.Chart
		desired.ValuesOf[p.Component] = p.Config()
		if p.Chart != nil && !p.IsProvided {
			chart = &record.Chart{Outline: p.Chart.Outline(), Values: p.Config(), Beside: beside[p.Component]}
			desired.ValuesOf[p.Component] = values.Overlay(chart.Outline.Map("values"), chart.Values)
		}
		if !p.IsProvided {
			desired.Provides = append(desired.Provides, p.Version.Provides...)
		}
		if p.Component == "" {
			desired.Chart = chart
		} else {
			desired.Components = append(desired.Components, record.Component{Name: p.Component, Namespace: p.Namespace, Needs: p.Needs, IsProvided: p.IsProvided, Chart: chart})
		}
	}
}

// releaseOf is the Helm release that a component stands for.
func (d *Desirer) releaseOf(components []record.Component, name string) adopt.Release {
	for _, c := range components {
		if c.Name == name {
			return adopt.Release{Namespace: c.Namespace, Name: name}
		}
	}
	return adopt.Release{Namespace: d.snapshot.Target().Namespace, Name: d.snapshot.Target().Name}
}
