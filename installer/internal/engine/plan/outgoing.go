package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about the components that are dropped, switched off or moved.

// isOutgoingComponent reports whether a step is of one that is no longer wanted.
func (d *draft) isOutgoingComponent(s *Step) bool {
	return s.Component != "" && !d.Desired.RunsOwn(s.Component)
}

// spareComponentsInUse leaves an outgoing component in place while other people have objects of its kinds. A purge counts those, and asks.
func spareComponentsInUse(d *draft) {
	if d.Request.Purge || d.Request.Skips(finding.LossCheck) {
		return
	}
	outgoing := map[string][]*Step{}
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.IsDropped() && d.isOutgoingComponent(s) }) {
		outgoing[s.Component] = append(outgoing[s.Component], s)
	}
	for _, name := range slices.Sorted(maps.Keys(outgoing)) {
		going := slices.DeleteFunc(slices.Clone(outgoing[name]), func(s *Step) bool { return s.Action != decide.Delete })
		if len(going) == 0 {
			continue
		}
		users := othersObjectsIn(d, collectionsOf(d, name, outgoing[name]))
		if len(users) == 0 {
			continue
		}
		const most = 3
		f := finding.Stop(code.ComponentInUse, object.ID{}, "component %s is no longer wanted, and other people's objects depend on it: %s", name, english.Some(users, most))
		f.Check, f.Remedy = finding.LossCheck, fmt.Sprintf("keep it switched on, or delete those objects first; or pass %s to remove it all the same", option.SkipCheck.Is(finding.LossCheck))
		wasLeft := !slices.ContainsFunc(going, func(s *Step) bool { return !s.Entry.Left })
		if d.Request.Command != request.Install || wasLeft {
			f = finding.Notice(code.ComponentInUse, object.ID{}, "component %s stays, because other people's objects depend on it: %s", name, english.Some(users, most))
		}
		for _, s := range outgoing[name] {
			s.Removal.Pinned = true
		}
		d.decide(going...)
		d.Findings = append(d.Findings, f)
	}
}

// collectionsOf has, by its CRD, each kind that a component holds or that its controller has registered.
func collectionsOf(d *draft, component string, steps []*Step) map[object.ID]kube.Ref {
	collections := map[object.ID]kube.Ref{}
	// What an APIService lists, such as the metrics of pods, is no one's object.
	isAggregated := func(r kube.Resource) bool {
		service := object.NewID(object.APIService, "", r.GVK.Version+"."+r.GVK.Group)
		return slices.ContainsFunc(steps, func(s *Step) bool { return s.ID == service })
	}
	for _, kind := range d.Desired.Brought[component] {
		if resources := d.API.Kinds[schema.ParseGroupKind(kind)]; len(resources) > 0 && !isAggregated(resources[0]) {
			collections[resources[0].DefinitionID()] = resources[0].In("")
		}
	}
	for _, s := range steps {
		if s.ID.IsCRD() && crd.Readable(s.Live, "") != "" {
			collections[s.ID] = kube.DefinedBy(s.Live, crd.Readable(s.Live, "")).In("")
		}
	}
	return collections
}

// othersObjectsIn leaves out what a controller has made for the installation. An object with an owner counts as that,
// unless it lies in someone else's namespace and that owner is not ours, as the Certificate of another team's Ingress does.
func othersObjectsIn(d *draft, collections map[object.ID]kube.Ref) []string {
	namespaces, uids := sets.New(""), sets.New[string]()
	for _, s := range d.Steps {
		if s.Live != nil && d.Decider.Ledger.IsOurs(s.Live.Mark()) {
			namespaces.Insert(s.ID.Namespace)
			uids.Insert(s.Live.UID())
		}
	}
	var users []string
	for definition, collection := range collections {
		for _, item := range d.q.Contents(definition, collection).Items {
			isMadeForUs := len(item.Owners) > 0 && namespaces.Has(item.ID.Namespace) || uids.HasAny(item.Owners...)
			if !isMadeForUs && !d.Decider.Ledger.IsOurs(item.Mark) {
				users = append(users, item.ID.LongRef())
			}
		}
	}
	slices.Sort(users)
	return users
}

// outgoingFindings says what is left behind by a component that goes, or that moves to another namespace.
func outgoingFindings(d *draft) []finding.Finding {
	installed := d.History.Installed()
	if d.lanes.forward == nil || installed == nil || d.Request.Command != request.Install {
		return nil
	}
	var found []finding.Finding
	for _, e := range installed.Installs().Entries {
		s := d.index[e.Manifest.ID()]
		if e.Component == "" || s == nil || !s.IsDropped() {
			continue
		}
		isDeleteHook := slices.Contains(e.Manifest.Hooks(), object.PreDelete) || slices.Contains(e.Manifest.Hooks(), object.PreUninstall)
		if isDeleteHook && d.isOutgoingComponent(s) {
			found = append(found, finding.Warning(code.DeleteHooks, s.ID, "component %s is pruned without this hook, which only an uninstall runs", e.Component))
		}
		i := slices.IndexFunc(d.Desired.Components, func(c record.Component) bool { return c.Name == e.Component })
		hasMoved := i >= 0 && installed.Component(e.Component) != nil && d.Desired.Components[i].Namespace != installed.Component(e.Component).Namespace
		if hasMoved && s.Live != nil && len(s.Live.Mounts()) > 0 && !d.Request.Skips(finding.LossCheck) {
			f := finding.Stop(code.ComponentMoves, s.ID, "component %s would move to namespace %s, and start there without its data", e.Component, d.Desired.Components[i].Namespace)
			f.Check = finding.LossCheck
			found = append(found, f.WithRemedy("keep it where it is with %s %s.%s.namespace=%s; or move the data, and pass %s", option.Values, product.Key, e.Component, s.ID.Namespace, option.SkipCheck.Is(finding.LossCheck)))
		}
	}
	return found
}
