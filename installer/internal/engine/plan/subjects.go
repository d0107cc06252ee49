package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file says what is wanted of each object, in terms that hold whatever the command.

// subjectsOf lists the bundle's objects, those that only a record lists, and the target namespace.
func subjectsOf(d *draft) []decide.Subject {
	var all []decide.Subject
	listed := map[object.ID]bool{}
	for _, manifest := range d.Desired.Objects {
		all, listed[manifest.ID()] = append(all, wanted(d, manifest)), true
	}
	bundleHoldsHome := listed[d.Snapshot.Home()]
	for e := range d.Decider.Ledger.Listed() {
		if id := e.Manifest.ID(); !listed[id] && d.Covers(id) {
			all, listed[id] = append(all, dropped(d, e)), true
		}
	}
	for _, e := range d.Desired.Inherited {
		if id := e.Manifest.ID(); !listed[id] && d.Covers(id) {
			inherited := dropped(d, &e)
			inherited.Removal.Inherited = &e
			all = append(all, inherited)
		}
	}
	if !bundleHoldsHome {
		all = append(all, implicitHome(d))
	}
	nameSubjects(all)
	return all
}

func wanted(d *draft, manifest object.Object) decide.Subject {
	id := manifest.ID()
	s := decide.Subject{ID: id, Component: d.Desired.ComponentOf[id], Manifest: manifest, Journal: d.History.Replacements[id]}
	s.Resource, s.Kind = d.Decider.Inventory.Locate(manifest)
	if s.Kind == decide.Unserved && slices.Contains(d.Desired.Provides, id.Type()) {
		s.Kind = decide.Provided
	}
	if d.Desired.Untouched[id] {
		s.Want = decide.Untouched
	}
	s.Merge = decide.MergeRules{
		Policy: d.Request.PolicyFor(id), Reset: d.Request.Resets(id), ValuesAreGiven: !d.Request.ResetValues && len(d.Goal.Files.Removed) == 0,
		OldValues: inFormOf(manifest, d.Desired.OldValues[id]), InstalledValues: inFormOf(manifest, d.Desired.InstalledValues[id]),
		Replaced: d.Desired.Generated.Replaced, HeldKeys: d.Request.Approval.HeldKeysOf(id), HoldsEdits: d.Desired.Found[id] != nil,
	}
	if d.Objects[id].Live == nil {
		s.Merge.BeforeHooks = d.Decider.Ledger.BeforeHooks(id)
	}
	return s
}

// inFormOf is another render of an object, or nil if that is of a form for another event.
func inFormOf(manifest, other object.Object) object.Object {
	if !other.HasFormOf(manifest) {
		return nil
	}
	return other
}

func dropped(d *draft, e *record.Entry) decide.Subject {
	id := e.Manifest.ID()
	s := decide.Subject{ID: id, Component: e.Component, Want: decide.Dropped, Journal: d.History.Replacements[id]}
	resource, isServed := d.API.Nearest(e.Manifest.GVK())
	if isServed {
		s.Resource, s.Kind = resource, decide.Served
	}
	switch {
	case d.Request.Purge:
		s.Removal.Retention = decide.RetainNothing
	case d.isUninstall():
		s.Removal.Retention = decide.RetainData
	}
	holdsRecord := id == d.Snapshot.Home()
	s.Removal.Pinned = holdsRecord || isKnownOnlyFromNamespace(d, id)
	s.Removal.Users, s.Removal.Custom = usersRule(d, id), customRule(d)
	s.Removal.Choice = map[request.Drop]decide.Choice{request.Delete: decide.AskedToDelete, request.Keep: decide.AskedToKeep}[d.Request.OnDropOf(id)]
	return s
}

func customRule(d *draft) decide.CustomRule {
	switch {
	case d.Request.OnDrop == request.Delete:
		return decide.DeleteAll
	case d.Request.OnDrop == request.Keep:
		return decide.KeepAll
	case d.isUninstall() || d.Request.IsUndo || d.Request.Command == request.Status:
		return decide.KeepIfRisky
	}
	return decide.StopIfRisky
}

func implicitHome(d *draft) decide.Subject {
	home := wanted(d, d.Goal.Settings.AddTo(object.BareNamespace(d.Target().Namespace)))
	home.Want = decide.Required
	if d.isUninstall() || d.Scope == record.NamespaceScope {
		home.Want = decide.Borrowed
	}
	return home
}

// newStep gives a subject the stage of its kind.
func newStep(s decide.Subject) *Step {
	step := &Step{Step: decide.Step{Subject: s}, Stage: s.ID.Traits().Stage}
	switch {
	case s.IsDropped():
		step.Stage = s.ID.Traits().Removal
	case s.Manifest.IsAccountToken():
		step.Stage = stage.Bindings // its controller deletes it if its account is missing
	}
	return step
}

// Reads lists the objects that the snapshot must hold. The input needs no more of a snapshot than its API and its records.
func Reads(in Input) []snapshot.Read {
	d := newDraft(in)
	var reads []snapshot.Read
	listed := map[object.ID]bool{}
	add := func(read snapshot.Read) {
		if !listed[read.ID] {
			listed[read.ID], reads = true, append(reads, read)
		}
	}
	subjects := subjectsOf(d)
	for _, s := range subjects {
		// An object that is to move to a version not yet served exists all the same.
		resource, isServed := s.Resource, s.Kind == decide.Served
		if !isServed && !s.IsDropped() {
			resource, isServed = in.API.Nearest(s.Manifest.GVK())
		}
		if isServed {
			add(snapshot.Read{ID: s.ID, Ref: resource.At(s.ID.Namespace, s.ID.Name), Essential: !s.IsDropped()})
		}
	}
	for _, s := range subjects {
		if id, isForeign := d.Decider.Inventory.ForeignDefinition(s); isForeign {
			add(snapshot.Read{ID: id, Ref: kube.CRDs.At("", id.Name)})
		}
	}
	for _, id := range passingClaims(d) {
		add(snapshot.Read{ID: id, Ref: kube.Claims.At(id.Namespace, id.Name)})
	}
	for _, id := range pullSecrets(d) {
		add(snapshot.Read{ID: id, Ref: kube.Secrets.At(id.Namespace, id.Name)})
	}
	return reads
}
