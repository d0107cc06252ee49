package decide

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
)

// Inventory is the other objects that a decision may depend on.
type Inventory struct {
	API *kube.API
	// Seen holds the objects as they were when the plan was made.
	Seen snapshot.Objects

	wanted map[object.ID]object.Object
	// listed holds the objects that the records list.
	listed map[object.ID]bool
	// definitions are the wanted CRDs, by the kind that each defines.
	definitions map[object.Type]object.Object
}

// NewInventory indexes the wanted objects, and those that a ledger lists.
func NewInventory(s snapshot.Snapshot, wanted []object.Object, ledger *origin.Ledger) *Inventory {
	v := &Inventory{API: s.API, Seen: s.Objects, wanted: object.ByID(wanted), listed: map[object.ID]bool{}, definitions: map[object.Type]object.Object{}}
	for e := range ledger.Listed() {
		v.listed[e.Manifest.ID()] = true
	}
	for _, o := range wanted {
		if o.ID().IsCRD() {
			v.definitions[o.Defines()] = o
		}
	}
	return v
}

// Wants reports whether the bundle holds an object.
func (v *Inventory) Wants(id object.ID) bool { return v.wanted[id] != nil }

// Tracks reports whether the bundle holds an object, or a record lists it.
func (v *Inventory) Tracks(id object.ID) bool { return v.Wants(id) || v.listed[id] }

// Definitions is the bundle's CRDs, by the kind that each defines.
func (v *Inventory) Definitions() map[object.Type]object.Object { return v.definitions }

// Locate says where a manifest is written, and whether that is possible yet.
func (v *Inventory) Locate(manifest object.Object) (kube.Resource, Availability) {
	if resource, isServed := v.API.Find(manifest.GVK()); isServed {
		return resource, Served
	}
	definition, version := v.definitions[manifest.Type()], manifest.GVK().Version
	if crd.Serves(definition, version) {
		return kube.DefinedBy(definition, version), Defined
	}
	return kube.Resource{}, Unserved
}

// ForeignDefinition names the CRD of a custom resource whose kind the bundle does not define.
func (v *Inventory) ForeignDefinition(s Subject) (object.ID, bool) {
	if s.IsDropped() || !s.ID.Traits().Custom || v.definitions[s.ID.Type()] != nil {
		return object.ID{}, false
	}
	resource, isServed := v.API.Nearest(s.Manifest.GVK())
	return object.NewID(object.CRD, "", resource.Plural+"."+s.ID.Group), isServed
}

// DefinitionOf is the CRD that gives a custom resource's shape, or nil.
func (v *Inventory) DefinitionOf(s Subject) object.Object {
	if id, isForeign := v.ForeignDefinition(s); isForeign {
		return v.Seen[id].Live
	}
	return v.definitions[s.ID.Type()]
}

// ReportsStatus reports whether an object is a custom resource on which a controller may report.
func (v *Inventory) ReportsStatus(s Subject) bool {
	if !s.ID.Traits().Custom {
		return false
	}
	declaresStatus := slices.ContainsFunc(v.DefinitionOf(s).Maps("spec", "versions"), func(version object.Object) bool {
		return version.Get("subresources", "status") != nil || version.Get("schema", "openAPIV3Schema", "properties", "status") != nil
	})
	return declaresStatus || s.Kind == Provided || v.API.HasStatus[s.ID.Type()]
}

// serverMinor is the 34 of Kubernetes 1.34.
func (v *Inventory) serverMinor() uint64 { return v.API.Number().Minor() }

// isOutgoing reports whether the run deletes a workload, or has.
func (v *Inventory) isOutgoing(id object.ID) bool {
	return v.listed[id] && !v.Wants(id) && !v.Seen[id].Live.MarkedKeep()
}

// HasRivalFor reports whether another live workload of the same kind selects a workload's pods.
func (v *Inventory) HasRivalFor(workload object.Object) bool {
	for id, seen := range v.Seen {
		isSibling := id.Type() == workload.Type() && id.Namespace == workload.Namespace() && id.Name != workload.Name()
		if isSibling && seen.Live.Selector() != nil && seen.Live.Selector().Matches(workload.PodLabels()) {
			return true
		}
	}
	return false
}
