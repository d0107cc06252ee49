// Package decide turns one object into Create, Update, Replace, Adopt, Delete or Keep.
//
// It is pure, and knows no command and no scope: a Subject says all that is wanted of the object. Where it needs to
// know more of the cluster it returns questions, and is called again with their answers. The same function decides
// when a plan is made, and when an object has changed before its write.
package decide

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
)

// Decider holds the facts that are the same for every object of a run. It is never changed.
type Decider struct {
	Inventory *Inventory
	Ledger    *origin.Ledger
	// Takes says whose objects may be adopted, and Adoption what those came from.
	Takes    Takeover
	Adoption origin.Adoption
	// Releases are the Helm releases whose objects may be, the main part's first. SkipsCRDs has any CRD of someone else's used as it is.
	Releases  []adopt.Release
	SkipsCRDs bool
	// HasChart is set if the version has one. HelmsManifests are those of its release, if the run takes that over.
	HasChart       bool
	HelmsManifests []object.Object
	// Version is the one that the manifests are of. Restoring is set if they are those of an earlier revision.
	Version   string
	Restoring bool
	// Mark is what the run's writes carry, and Ran lists what its revision has run. Both are zero until that is drafted.
	Mark object.Mark
	Ran  []record.Run
}

// Takeover says whose objects a run may adopt.
type Takeover int

// The takeovers.
const (
	TakesNothing Takeover = iota
	// TakesUnowned takes all but the objects of another installation that is still installed.
	TakesUnowned
	TakesAny
)

// Decide decides one object.
func (d *Decider) Decide(subject Subject, seen snapshot.Observed, answers snapshot.Answers) (Step, []snapshot.Question) {
	q := &snapshot.Inquiry{Answers: answers}
	s := Step{Subject: subject, Observed: seen}
	s.Provenance = d.Ledger.Provenance(s.ID, s.Manifest, s.Live)
	if inherited := s.Removal.Inherited; inherited != nil && s.Entry == nil {
		s.Entry = inherited
		if s.Owner == origin.Stranger && d.IsOwn(adopt.ReleaseOf(s.Live)) {
			s.Owner = origin.Us
		}
	}
	if s.IsDropped() {
		removal{d, q}.decide(&s)
	} else {
		write{d, q}.decide(&s)
	}
	for i := range s.Losses {
		s.Losses[i].Object, s.Losses[i].Namesake = s.ID, s.Namesake
	}
	return s, q.Open
}

// DecideAgain decides a step anew, for an object that has changed since. live is nil if it is gone.
func (d *Decider) DecideAgain(s Step, live object.Object, answers snapshot.Answers) (Step, []snapshot.Question) {
	if s.Reason == InUse {
		s.Removal.Users = KeepIfUsed // the rollout is over
	}
	return d.Decide(s.Subject, snapshot.Observed{Live: live}, answers)
}

// Creation is the object to create, for a step that creates or replaces one.
func (d *Decider) Creation(s *Step) object.Object {
	o := s.Result.Intent
	switch {
	case s.Want == Executed:
		// A hook must not delete itself before its outcome is recorded.
		o = s.Manifest.With(nil, "spec", "ttlSecondsAfterFinished").WithAnnotation(object.EventAnnotation, string(s.Event))
	case s.Interrupted():
		o = replace.Successor(o, s.Journal.Old)
	case s.Action == Replace:
		o = replace.Successor(o, d.AsBeforeHooks(s.Live))
	case s.Reason == UndoesHook:
		o = replace.Successor(o, s.Merge.BeforeHooks)
	}
	return o.WithMark(d.Mark)
}

// Patch is the change to an object that stays. With a resource version, it applies only at that one.
func (d *Decider) Patch(s *Step, resourceVersion string) merge.Patch {
	to := s.Result.Merged
	if len(s.Retiring) > 0 {
		to = crd.Interim(s.Result.Live, to, s.Retiring)
	}
	patch := merge.NewPatch(s.Result.Live, to.WithMark(d.Mark), resourceVersion)
	// An old server cannot read a CRD's numbers from a strategic merge patch. The body is the same either way.
	if s.ID.IsCRD() && d.Inventory.serverMinor() < 25 {
		patch.Type = types.MergePatchType
	}
	return patch
}

// HookStarted reports whether a hook's live object is the one of this revision and event.
func (d *Decider) HookStarted(s *Step) bool {
	sameEvent := s.Live.Annotation(object.EventAnnotation) == string(s.Event)
	return s.Live.Mark() == d.Mark && sameEvent && !s.Live.Terminating()
}

// AsBeforeHooks is a live object with the count that it had before a pre hook scaled it down.
func (d *Decider) AsBeforeHooks(live object.Object) object.Object {
	if !d.isScaledByHook(live) {
		return live
	}
	return live.With(d.Ledger.CountBeforeHooks(live), "spec", "replicas")
}

func (d *Decider) isScaledByHook(live object.Object) bool {
	return live.Traits().Replicated && d.Ledger.CountBeforeHooks(live) > live.WantedPods()
}
