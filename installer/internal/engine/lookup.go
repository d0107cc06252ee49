package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file lets a chart read the cluster.

// lookup asks the server once for each query, so that all the renders of a plan see the same.
func (t Target) lookup(ctx context.Context, api *kube.API) renderer.Lookup {
	var answers sync.Map
	return func(q renderer.Query) (object.Object, error) {
		read, _ := answers.LoadOrStore(q, sync.OnceValues(func() (object.Object, error) { return t.read(ctx, api, q) }))
		found, err := read.(func() (object.Object, error))()
		if err != nil {
			return nil, fmt.Errorf("the chart looks up %s %q, and cannot be rendered without an answer: %w", q.Kind, q.Name, err)
		}
		return found, nil
	}
}

func (t Target) read(ctx context.Context, api *kube.API, q renderer.Query) (object.Object, error) {
	resource, served := api.Find(schema.FromAPIVersionAndKind(q.APIVersion, q.Kind))
	if !served {
		return nil, nil
	}
	if !resource.Namespaced {
		q.Namespace = ""
	}
	if t.Scope == record.NamespaceScope && q.Namespace != t.Installation.Namespace {
		return nil, nil
	}
	if q.Name != "" {
		return t.Client.Get(ctx, resource.At(q.Namespace, q.Name))
	}
	found, err := t.Client.List(ctx, resource.In(q.Namespace), kube.ListOptions{})
	return listOf(q, found), err
}

func listOf(q renderer.Query, objects []object.Object) object.Object {
	items := []any{}
	for _, o := range objects {
		items = append(items, o.Get())
	}
	return object.Object{"apiVersion": q.APIVersion, "kind": q.Kind + "List", "metadata": map[string]any{}, "items": items}
}

// seeing returns a source whose lookups see what change makes of each object. It makes nil of one that is to be missing.
func seeing(source *render.Source, change func(object.Object) object.Object) *render.Source {
	if source.Lookup == nil {
		return source
	}
	return source.WithLookup(func(q renderer.Query) (object.Object, error) {
		found, err := source.Lookup(q)
		switch {
		case found == nil || err != nil:
			return nil, err
		case q.Name != "":
			return change(found), nil
		}
		var items []object.Object
		for _, item := range found.Maps("items") {
			if item = change(item); item != nil {
				items = append(items, item)
			}
		}
		return listOf(q, items), nil
	})
}

// keepStanding puts back the objects that a chart leaves out only because it has found the installation to exist.
func keepStanding(in plan.Input, source *render.Source, desired plan.Desired) plan.Desired {
	if !desired.ReadsCluster {
		return desired
	}
	rendered := byID(desired.Objects)
	var dropped []object.Object
	for _, r := range slices.Backward(in.History.Current()) {
		for _, e := range r.Entries {
			if id := e.Manifest.ID(); rendered[id] == nil && !e.Left && id != in.Target().NoteID() {
				rendered[id], dropped = e.Manifest, append(dropped, e.Manifest)
			}
		}
	}
	if len(dropped) == 0 {
		return desired
	}
	blind := seeing(source, func(o object.Object) object.Object {
		if rendered[o.ID()] != nil {
			return nil
		}
		return o
	})
	otherwise := renderLeniently(in, blind, in.Goal.Settings, desired.Once)
	desired.Standing = map[object.ID]bool{}
	for _, manifest := range dropped {
		if otherwise[manifest.ID()] != nil {
			desired.Objects, desired.Standing[manifest.ID()] = append(desired.Objects, manifest), true
		}
	}
	return desired
}
