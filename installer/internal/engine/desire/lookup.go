package desire

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file lets a chart read the cluster.

// newLookup asks the server once for each query, so that all the renders of a plan see the same.
func (d *Desirer) newLookup(ctx context.Context) renderer.Lookup {
	var answers memo.Map[renderer.Query, object.Object]
	return func(q renderer.Query) (object.Object, error) {
		found, err := answers.Get(q, func() (object.Object, error) { return d.lookUp(ctx, q) })
		if err != nil {
			return nil, fmt.Errorf("the chart looks up %s %q, and cannot be rendered without an answer: %w", q.Kind, q.Name, err)
		}
		return found, nil
	}
}

func (d *Desirer) lookUp(ctx context.Context, q renderer.Query) (object.Object, error) {
	s := d.snapshot
	resource, isServed := s.API.Find(schema.FromAPIVersionAndKind(q.APIVersion, q.Kind))
	if !resource.Namespaced {
		q.Namespace = ""
	}
	isOutOfSight := s.Scope == record.NamespaceScope && q.Namespace != s.Target().Namespace
	if !isServed || isOutOfSight {
		return nil, nil
	}
	found, err := d.cluster.Lookup(ctx, resource.At(q.Namespace, q.Name))
	for i, o := range found {
		// Charts tell their own objects by Helm's marks, which Helm does not put on a hook.
		isOurs := slices.Contains([]string{s.Target().String(), s.Target().ClusterHalf().String()}, o.Mark().Install)
		if isOurs && !o.IsChartHook() {
			found[i] = d.recordedRelease(o.ID()).Marked(o)
		}
	}
	switch {
	case q.Name == "":
		return listOf(q, found), err
	case len(found) == 0:
		return nil, err
	}
	return asOrdinaryObject(found[0], s.History), err
}

func listOf(q renderer.Query, objects []object.Object) object.Object {
	items := []any{}
	for _, o := range objects {
		items = append(items, o.Get())
	}
	return object.Object{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "metadata": map[string]any{}, "items": items}
}

// withUntouched puts back the objects that a chart leaves out only because it has found the installation to exist.
// One of them is written all the same if its values are made anew.
func (d *Desirer) withUntouched(ctx context.Context, desired Desired, live snapshot.Objects) Desired {
	if !desired.ReadsCluster {
		return desired
	}
	known := object.ByID(desired.Objects)
	var dropped []object.Object
	for _, manifest := range d.recordedManifests() {
		if id := manifest.ID(); known[id] == nil {
			known[id], dropped = manifest, append(dropped, manifest)
		}
	}
	desired.Untouched = map[object.ID]bool{}
	if len(dropped) == 0 {
		return desired
	}
	store, settled := desired.Generated, d.settledValues()
	otherwise := d.rendering().with(store).blindTo(func(id object.ID) bool { return known[id] != nil }).try(ctx)
	desired.Objects = slices.Clone(desired.Objects)
	for _, manifest := range dropped {
		id := manifest.ID()
		switch {
		case otherwise[id] == nil:
		case store.Renewals[id.LongRef()] > settled.Renewals[id.LongRef()]:
			desired.Objects = append(desired.Objects, generated.NewSubstitution(store.Since(settled)).In(manifest))
		default:
			desired.Objects, desired.Untouched[id] = append(desired.Objects, generated.Rebased(manifest, live[id].Live, store.Replaced)), true
		}
	}
	return desired
}

// recordedRelease is the Helm release that stands for the part which has an object.
func (d *Desirer) recordedRelease(id object.ID) adopt.Release {
	for _, r := range slices.Backward(d.snapshot.History.Current()) {
		if len(r.Components) == 0 {
			continue
		}
		if i := slices.IndexFunc(r.Entries, func(e record.Entry) bool { return e.Manifest.ID() == id }); i >= 0 {
			return d.releaseOf(r.Components, r.Entries[i].Component)
		}
	}
	return d.releaseOf(nil, "")
}
