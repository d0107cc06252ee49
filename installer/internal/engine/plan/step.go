package plan

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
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

// Step is what a run does with one object.
type Step struct {
	ID    object.ID
	Stage Stage
	// Manifest is nil for an object that the bundle no longer holds.
	Manifest object.Object
	// Recorded is the entry that Live came from, or nil.
	Recorded *record.Entry
	// Hook is the event for which this Job runs, or "".
	Hook object.HookEvent
	// Resource is where the object is written. It is zero if nothing serves or defines the kind.
	Resource kube.Resource
	// Served is set if the server has Resource now.
	Served bool
	// Live is nil if the object does not exist or, with Unread set, could not be read.
	Live   object.Object
	Unread error
	// Journal is the record of a replacement that has begun.
	Journal *record.Replacement

	Decision

	// held are the data keys whose live values a newly generated one must not overwrite.
	held   []string
	served object.Object
	// base is what Live was merged from, or nil.
	base object.Object
	// oldServer is set where the server cannot read a CRD's numbers from a strategic merge patch.
	oldServer bool
	// frozen marks an object that exists and that this run must not write.
	frozen bool
}

// Decision is the part of a step that depends on the live object.
type Decision struct {
	Verb   Verb
	Result merge.Result
	Change replace.Change
	// Retiring lists the stored versions of a CRD that go once its objects are migrated.
	Retiring []string
	// Foreign marks an object that exists and is not ours.
	Foreign bool
	// Retry marks a Job that is replaced because it has failed in a revision that is not complete.
	Retry bool
	// Quiet marks a step that there is nothing to say about.
	Quiet bool
	// Heir is the installation that takes over a CRD which a purge would else delete.
	Heir string
}

// Ref addresses the object.
func (s *Step) Ref() kube.Ref { return s.Resource.At(s.ID.Namespace, s.ID.Name) }

// Writes reports whether the step sends a write.
func (s *Step) Writes() bool { return s.Verb != UpToDate && s.Verb != LeftInPlace }

// Definition is a CRD as it will be after its step.
func (s *Step) Definition() object.Object {
	if s.Writes() {
		return s.Result.Merged
	}
	return s.Live
}

// Webhooks names the admission webhooks that the object holds, or is to hold.
func (s *Step) Webhooks() []string {
	var names []string
	for _, hook := range append(s.Manifest.Maps("webhooks"), s.Live.Maps("webhooks")...) {
		names = append(names, hook.Str("name"))
	}
	return names
}

// Creation is the object to create, for a step that creates or replaces one.
func (s *Step) Creation(mark object.Mark) object.Object {
	o := s.Result.Intent
	switch {
	case s.Hook != "":
		// A hook must not delete itself before its outcome is recorded.
		o = o.With(nil, "spec", "ttlSecondsAfterFinished").WithAnnotation(object.EventAnnotation, string(s.Hook))
	case s.Interrupted():
		o = replace.Successor(o, s.Journal.Old)
	case s.Verb == Replaced:
		o = replace.Successor(o, s.Live)
	}
	return o.WithMark(mark)
}

// Interrupted reports whether a replacement has deleted the old object and not created the new.
func (s *Step) Interrupted() bool {
	return s.Journal != nil && s.Unread == nil && (s.Live == nil || s.Live.Terminating() && s.Live.UID() == s.Journal.Old.UID())
}

// Patch is the change to an object that stays. A CRD keeps its retiring versions.
func (s *Step) Patch(mark object.Mark, resourceVersion string) merge.Patch {
	to := s.Result.Merged
	if len(s.Retiring) > 0 {
		to = crd.Interim(s.Result.Live, to, s.Retiring)
	}
	patch := merge.NewPatch(s.Result.Live, to.WithMark(mark), resourceVersion)
	if s.ID.Type() == object.CRD && s.oldServer {
		patch.Type = types.MergePatchType // for a CRD the body is the same
	}
	return patch
}

// Manager is the field manager of the step's write. Ours alone must never come to own an edit.
func (s *Step) Manager() string {
	if len(s.Result.Kept) > 0 {
		return object.MergedManager
	}
	return object.Manager
}

// Editors is who made each kept edit.
func (s *Step) Editors() map[string]string {
	editors := map[string]string{}
	for _, e := range s.Result.Kept {
		if e.Editor != "" {
			editors[e.Path] = e.Editor
		}
	}
	return editors
}
