package plan

import (
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/stage"
)

// Verb is what happens to an object.
type Verb string

// The verbs.
const (
	Created     Verb = "created"
	UpToDate    Verb = "up-to-date"
	Updated     Verb = "updated"
	Replaced    Verb = "replaced"
	Adopted     Verb = "adopted"
	Deleted     Verb = "deleted"
	LeftInPlace Verb = "left in place"
)

// Step is one object: what is wanted of it, what was seen of it, and what was decided from that.
type Step struct {
	Subject
	Observed
	Decision
	// Stage is when the step has its turn.
	Stage stage.Stage

	// turn orders the removals of one stage.
	turn int
}

// Subject is what is known of an object before it is read.
type Subject struct {
	ID object.ID
	// Name is the shortest by which a flag can pick the object alone.
	Name string
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool
	// Manifest is nil for an object that the bundle no longer holds.
	Manifest object.Object
	// Implicit marks the target namespace, if the bundle does not hold it.
	Implicit bool
	// Hook is the event for which the object is created, or "".
	Hook object.HookEvent
	// Resource is where the object is written. It is zero if nothing serves or defines the kind.
	Resource kube.Resource
	// Served is set if the server has Resource now.
	Served bool
	// Provided is set if it is the application itself that will register the kind.
	Provided bool
	// Journal is the record of a replacement that has begun.
	Journal *record.Replacement

	// hookStage is when the hook runs.
	hookStage stage.Stage
	// early marks an object that a chart's hooks need, and that is therefore written before them.
	early bool
	// stalePods is the digest of a pod template whose pods were started with other configuration, or "".
	stalePods string
}

// Decision is the part of a step that depends on the live object.
type Decision struct {
	Verb Verb
	// Recorded is the entry that the live object came from, or nil.
	Recorded *record.Entry
	Result   merge.Result
	Change   replace.Change
	// Losses are the edits and the data that do not survive the step.
	Losses   []Loss
	Findings []Finding

	// Foreign marks an object that exists and is not ours.
	Foreign bool
	// Shared marks an object that exists, and that the installation uses and never writes.
	Shared bool
	// Ahead marks an object that is further on than this version, and cannot go back without risk to data.
	Ahead bool
	// Deferred marks an object that is left as it is, or missing, until the namespace half has run.
	Deferred bool
	// Retry marks a Job or a Pod that is replaced because it has failed.
	Retry bool
	// OwnsClaims marks a StatefulSet whose claims must be released before it is deleted.
	OwnsClaims bool
	// InUse marks outgoing configuration that pods still use. If it is to be deleted, that is after the wait for new pods.
	InUse bool
	// Quiet marks a step that there is nothing to say about.
	Quiet bool
	// Retiring lists the stored versions of a CRD that go once its objects are migrated.
	Retiring []string
	// NewOwner is the installation that takes over a CRD which a purge would else delete.
	NewOwner string

	// origin is what the live object was merged from.
	origin origin
	// restoresEdits marks a manifest that holds the operator's edits, as an adoption found them.
	restoresEdits bool
}

// Ref addresses the object.
func (s *Step) Ref() kube.Ref { return s.Resource.At(s.ID.Namespace, s.ID.Name) }

// Writes reports whether the step changes the object.
func (s *Step) Writes() bool { return s.Verb != UpToDate && s.Verb != LeftInPlace }

// Interrupted reports whether a replacement has deleted the old object and not created the new.
func (s *Step) Interrupted() bool {
	if s.Journal == nil || s.Unread != nil {
		return false
	}
	oldOneIsGoing := s.Live.Terminating() && s.Live.UID() == s.Journal.Old.UID()
	return s.Live == nil || oldOneIsGoing
}

// ChangesPods reports whether the step writes a pod template that is new or changed.
func (s *Step) ChangesPods() bool {
	if !s.Writes() || s.Manifest.PodSpecPath() == nil {
		return false
	}
	return s.Live == nil || s.Verb == Replaced || !object.Equal(s.Result.Live.PodTemplate(), s.Result.Merged.PodTemplate())
}

// Manager is the field manager of the step's write. Ours alone must never come to own an edit.
func (s *Step) Manager() string {
	if len(s.Result.Kept) > 0 || s.restoresEdits {
		return object.MergedManager
	}
	return object.Manager
}

// Editors is who made each kept edit, or "" where that is not known.
func (s *Step) Editors() map[string]string {
	editors := map[string]string{}
	for _, e := range s.Result.Kept {
		editors[e.Path] = e.Editor
	}
	return editors
}

// Creation is the object to create, for a step that creates or replaces one.
func (p *Plan) Creation(s *Step) object.Object {
	o := s.Result.Intent
	switch {
	case s.Runs():
		o = hookCreation(s)
	case s.Interrupted():
		o = replace.Successor(o, s.Journal.Old)
	case s.Verb == Replaced:
		o = replace.Successor(o, s.Live)
	}
	return o.WithMark(p.Mark())
}

// Patch is the change to an object that stays. With a resource version, it applies only at that one.
func (p *Plan) Patch(s *Step, resourceVersion string) merge.Patch {
	if isDefinition(s.ID) {
		return p.definitionPatch(s, resourceVersion)
	}
	return merge.NewPatch(s.Result.Live, s.Result.Merged.WithMark(p.Mark()), resourceVersion)
}

// PatchFor is the --patch that turns one state of a step's object into another. It names a namespace only where it has to.
func (p *Plan) PatchFor(s *Step, from, to object.Object) object.Object {
	patch := merge.PatchFor(from, to)
	if s.ID.Namespace != "" && (s.Namesake || s.ID.Namespace != p.Target().Namespace) {
		return patch.With(s.ID.Namespace, "metadata", "namespace")
	}
	return patch
}
