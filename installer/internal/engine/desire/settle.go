package desire

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// This file serves the charts that look up what their own run creates.

// settled renders with lookups that find those objects, as the next run's will, so that a rerun writes nothing. Hooks, and what
// the chart makes only while it finds nothing, stay as they were drafted.
func (d *Desirer) settled(ctx context.Context, draft Desired) Desired {
	missing := draft.missing
	if len(missing) == 0 {
		return draft
	}
	const mostRounds = 3
	for range mostRounds {
		created := object.ByID(draft.Objects)
		maps.DeleteFunc(created, func(id object.ID, o object.Object) bool {
			isLookedUp := missing.Has(id) || missing.Has(object.NewID(id.Type(), id.Namespace, "")) || missing.Has(object.NewID(id.Type(), "", id.Name))
			return !isLookedUp || tellsOfFirstStart(id) || o.IsHook()
		})
		if len(created) == 0 {
			break
		}
		for id, o := range created {
			created[id] = d.releaseOf(draft.Components, draft.ComponentOf[id]).Marked(normalized(o))
		}
		later := d.rendering().with(draft.Generated).finding(created).try(ctx)
		objects, changes := slices.Clone(draft.Objects), false
		for i, o := range objects {
			if twin := later[o.ID()]; twin != nil && !o.IsHook() && !twin.IsHook() && !object.Equal(o, twin) {
				objects[i], changes = twin, true
			}
		}
		drafted := object.ByID(draft.Objects)
		for _, id := range slices.SortedFunc(maps.Keys(later), object.ID.Compare) {
			if drafted[id] == nil && !later[id].IsHook() {
				objects, changes = append(objects, later[id]), true
			}
		}
		draft.Objects = objects
		if !changes {
			break
		}
	}
	return draft
}

// tellsOfFirstStart matches the objects whose absence tells a chart that there is no data yet, so that it sets up a new database.
func tellsOfFirstStart(id object.ID) bool { return id.Traits().PodSpec != nil || id.Traits().HoldsData }

// finding has lookups find some objects that are missing.
func (r rendering) finding(objects map[object.ID]object.Object) rendering {
	lookup := r.Lookup
	r.Lookup = func(q renderer.Query) (object.Object, error) {
		found, err := lookup(q)
		if err != nil || found != nil && q.Name != "" {
			return found, err
		}
		items := found.Maps("items")
		existing := object.ByID(items)
		for _, id := range slices.SortedFunc(maps.Keys(objects), object.ID.Compare) {
			isInPlace := id.Namespace == q.Namespace || id.Namespace == "" || q.Namespace == "" && q.Name == ""
			if id.Type() != idOf(q).Type() || !isInPlace || existing[id] != nil {
				continue
			}
			if q.Name == id.Name {
				return objects[id], nil
			}
			items = append(items, objects[id])
		}
		if q.Name != "" {
			return nil, nil
		}
		slices.SortFunc(items, func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
		return listOf(q, items), nil
	}
	return r
}

func idOf(q renderer.Query) object.ID {
	return object.NewID(schema.FromAPIVersionAndKind(q.APIVersion, q.Kind).GroupKind(), q.Namespace, q.Name)
}
