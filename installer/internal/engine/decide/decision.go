package decide

import (
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/replace"
)

// Action is what is done with an object.
type Action int

// The actions.
const (
	Keep Action = iota
	Create
	Update
	Replace
	Adopt
	Delete
	// Eject lets go of an object, and changes only its marks.
	Eject
)

// Reason explains an action, where the action alone does not.
type Reason int

// The reasons to Keep an object as it is.
const (
	// Unchanged is also the reason of any other action that needs none.
	Unchanged Reason = iota
	// Shared objects are used and never written, such as another installation's CRD.
	Shared
	// HasRun is a Job or a hook that must not run again.
	HasRun
	// Gone is a dropped object that no longer exists.
	Gone
	// Retained objects hold data, are marked to stay, or are Untouched.
	Retained
	// Unknown is a dropped object that could not be read.
	Unknown
	// Ahead objects are further on than this version, and cannot go back without risk to data.
	Ahead
	// HandedOver is a CRD that goes to the Heir.
	HandedOver
	// Deferred objects are left for a later run.
	Deferred

	// NotOurs goes with Keep, and with an Adopt that the operator has not allowed.
	NotOurs
	// InUse is dropped configuration that pods use. With Delete, it is decided again after the rollout.
	InUse

	// OwnsClaims goes with Delete: a StatefulSet's claims have to be released first.
	OwnsClaims
	// Failed goes with Replace: a Job or a Pod is started again.
	Failed
	// UndoesHook goes with a write that takes back what a pre hook did to the object.
	UndoesHook
)

// Decision is what is to be done with an object, as it was seen.
type Decision struct {
	Action Action
	Reason Reason
	origin.Provenance
	// Base is what the live object was merged from.
	Base   origin.Base
	Result merge.Result
	Change replace.Change
	// Losses are the edits and the data that do not survive.
	Losses   []finding.Loss
	Findings []finding.Finding
	// Retiring lists the stored versions of a CRD that go once its objects are migrated.
	Retiring []string
	// Heir is the installation that takes over a CRD which would else be deleted.
	Heir string
}

// Keep decides against any write, and so against all that it would have lost.
func (d *Decision) Keep(reason Reason) {
	d.Action, d.Reason, d.Losses, d.Findings = Keep, reason, nil, nil
}

// Writes reports whether the object is changed.
func (d *Decision) Writes() bool { return d.Action != Keep }

// Editors is who made each kept edit, or "" where that is not known.
func (d *Decision) Editors() map[string]string {
	editors := map[string]string{}
	for _, e := range d.Result.Kept {
		editors[e.Path] = e.Editor
	}
	return editors
}

// Verb is how output names what happens to an object.
type Verb string

// The verbs.
const (
	Created     Verb = "created"
	UpToDate    Verb = "up-to-date"
	Updated     Verb = "updated"
	Replaced    Verb = "replaced"
	Adopted     Verb = "adopted"
	Deleted     Verb = "deleted"
	Ejected     Verb = "ejected"
	LeftInPlace Verb = "left in place"
)

var verbs = map[Action]Verb{Create: Created, Update: Updated, Replace: Replaced, Adopt: Adopted, Delete: Deleted, Eject: Ejected}
