package desire

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file serves the versions that install an API only where it is absent. Their own install must not switch that off.

// groupsThatSwitchOff is the API groups that the installation itself provides, if the version leaves out
// some of its objects only because it finds them. Otherwise it is nil.
func (d *Desirer) groupsThatSwitchOff(ctx context.Context, desired Desired) map[string]bool {
	rendered, groups := object.ByID(desired.Objects), map[string]bool{}
	for _, kind := range desired.Provides {
		groups[kind.Group] = true
	}
	var dropped []object.ID
	for id := range d.recordedObjects() {
		if rendered[id] == nil {
			dropped = append(dropped, id)
		}
		if group := groupServedBy(id); group != "" {
			groups[group] = true
		}
	}
	if len(dropped) == 0 || len(groups) == 0 {
		return nil
	}
	alone := d.rendering().with(desired.Generated).withoutGroups(groups).try(ctx)
	if !slices.ContainsFunc(dropped, func(id object.ID) bool { return alone[id] != nil }) {
		return nil
	}
	return groups
}

// withOwnPrerequisites adds to a render what only the one without the installation's own groups has.
func (r rendering) withOwnPrerequisites(ctx context.Context, desired Desired) (Desired, error) {
	alone, err := r.with(desired.Generated).withoutGroups(r.ownGroups).run(ctx)
	if err != nil {
		return desired, err
	}
	rendered := object.ByID(desired.Objects)
	desired.Objects = append(desired.Objects, slices.DeleteFunc(alone.Objects, func(o object.Object) bool { return rendered[o.ID()] != nil })...)
	desired.Generated = alone.Generated
	maps.Copy(alone.ComponentOf, desired.ComponentOf)
	desired.ComponentOf = alone.ComponentOf
	for _, image := range alone.Images {
		if !slices.Contains(desired.Images, image) {
			desired.Images = append(desired.Images, image)
		}
	}
	desired.UnmatchedPatches = slices.DeleteFunc(desired.UnmatchedPatches, func(patch object.Object) bool {
		return !slices.ContainsFunc(alone.UnmatchedPatches, func(other object.Object) bool { return object.Equal(patch, other) })
	})
	return desired, nil
}

// recordedObjects is what the records list. Of what was left in place, only the definitions of APIs count.
func (d *Desirer) recordedObjects() map[object.ID]bool {
	s, ids := d.snapshot, map[object.ID]bool{}
	revisions := s.History.Current()
	if s.Partner != nil {
		revisions = slices.Concat(revisions, s.Partner.History.Current())
	}
	for _, r := range revisions {
		for _, e := range r.Entries {
			if id := e.Manifest.ID(); !e.Left || groupServedBy(id) != "" {
				ids[id] = true
			}
		}
	}
	if s.History.Note != nil {
		for _, id := range s.History.Note.Objects {
			ids[id] = true
		}
	}
	return ids
}

// groupServedBy is the API group of a CRD or an APIService, which their names end with. It is "" for any other object.
func groupServedBy(id object.ID) string {
	if !id.IsCRD() && id.Type() != object.APIService {
		return ""
	}
	_, group, _ := strings.Cut(id.Name, ".")
	return group
}

// withoutGroups hides some API groups from .Capabilities.
func (r rendering) withoutGroups(groups map[string]bool) rendering {
	isHidden := func(api string) bool {
		group, _, _ := strings.Cut(api, "/")
		return groups[group]
	}
	cluster := *r.Cluster
	cluster.APIVersions = slices.DeleteFunc(slices.Clone(cluster.APIVersions), isHidden)
	cluster.Down = slices.DeleteFunc(slices.Clone(cluster.Down), isHidden)
	r.Cluster, r.ownGroups = &cluster, nil
	return r
}
