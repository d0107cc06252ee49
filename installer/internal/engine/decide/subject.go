package decide

import (
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// Subject is an object, and what is wanted of it. A plan fills it in from the command and the scope, which deciding never sees.
type Subject struct {
	ID object.ID
	// Name is the shortest by which an option can pick the object alone.
	Name string
	// Component is "" for the main part.
	Component string
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool

	Want Want
	// Manifest is nil if the object is Dropped.
	Manifest object.Object
	// Event is the one for which a hook has its turn, or "".
	Event object.HookEvent

	// Resource is where the object is written. It is zero unless its kind is Served or Defined.
	Resource kube.Resource
	Kind     Availability
	// Journal is the record of a replacement that has begun.
	Journal *record.Replacement

	Merge   MergeRules
	Removal RemovalRules
}

// Want is what is to become of an object.
type Want int

// The wants.
const (
	// Maintained objects are kept as their manifests say, with the operator's edits.
	Maintained Want = iota
	// Dropped objects are listed in the record, and no longer wanted.
	Dropped
	// Executed is a Job or a Pod that is a hook. It is created anew for its event, and runs to its end.
	Executed
	// Untouched objects are left as they are, or missing. A chart leaves them out only because it has looked them up.
	Untouched
	// Required and Borrowed are for the target namespace, if the bundle does not hold it. Neither is ever
	// changed, and only a Required one is created.
	Required
	Borrowed
)

// Availability says whether the server knows a kind.
type Availability int

// The availabilities.
const (
	Unserved Availability = iota
	Served
	// Defined kinds are served once the bundle's CRD is written.
	Defined
	// Provided kinds are registered by something that the run starts.
	Provided
)

// MergeRules adjust the merge of one object.
type MergeRules struct {
	Policy merge.Policy
	// Reset discards every edit.
	Reset bool
	// OldValues is the object as the last run's settings render it, or nil if those are the same. InstalledValues
	// is that for the installed revision's settings, if an unfinished run has changed those.
	OldValues, InstalledValues object.Object
	// ValuesAreGiven is false if values are merely forgotten, which asks for nothing.
	ValuesAreGiven bool
	// Replaced are the generated texts that have successors. A live object that has one already is not edited by that.
	Replaced []generated.Replacement
	// HeldKeys are the data keys whose live values a newly generated one must not overwrite.
	HeldKeys []string
	// HoldsEdits is set if the manifest has the operator's edits in it, as an adoption found them.
	HoldsEdits bool
	// Restart is set if a workload's pods are to roll for their configuration.
	Restart *Restart
	// BeforeHooks is the object as it was when the run began, if a hook may delete it before its turn.
	BeforeHooks object.Object
}

// Discards reports whether the operator has agreed to lose the object's edits.
func (r MergeRules) Discards() bool { return r.Reset || r.Policy == merge.Overwrite }

// Restart asks for what 'kubectl rollout restart' does.
type Restart struct {
	// Template is the digest of the pod template that the stale pods were made from.
	Template string
	At       time.Time
}

// RemovalRules say when a dropped object stays.
type RemovalRules struct {
	Retention Retention
	// Pinned is set if the object counts as holding data, whatever its kind and its annotations say.
	Pinned bool
	// Choice is what the operator has said of this very object, and Custom the rule for custom resources.
	Choice Choice
	Custom CustomRule
	// RequiredBy is a workload that stays, and whose pods cannot start without the object. It may be zero.
	RequiredBy object.ID
	Users      UserRule
	// Inherited stands in for the entry of an object that only the Helm release which is taken over lists.
	Inherited *record.Entry
}

// Retention says which dropped objects stay.
type Retention int

// The retentions.
const (
	// RetainNeeded keeps what holds data, and what the rest of the application may still need.
	RetainNeeded Retention = iota
	RetainData
	RetainNothing
)

// Choice is the operator's word on one dropped object.
type Choice int

// The choices.
const (
	NotAsked Choice = iota
	AskedToDelete
	AskedToKeep
)

// CustomRule says what becomes of a dropped custom resource.
type CustomRule int

// The rules. The first two delete it unless that could destroy data.
const (
	StopIfRisky CustomRule = iota
	KeepIfRisky
	DeleteAll
	KeepAll
)

// UserRule says what becomes of dropped configuration that pods may use.
type UserRule int

// The rules.
const (
	// KeepIfUsed looks at the running pods.
	KeepIfUsed UserRule = iota
	// DeleteAfterRollout looks again once the new pods are ready.
	DeleteAfterRollout
	// AssumeUsed keeps it without a look.
	AssumeUsed
)

// IsImplicit reports whether the subject is the target namespace, and not an object of the bundle.
func (s Subject) IsImplicit() bool { return s.Want == Required || s.Want == Borrowed }

// IsDropped reports whether the object is no longer wanted.
func (s Subject) IsDropped() bool { return s.Want == Dropped }

// Ref addresses the object.
func (s Subject) Ref() kube.Ref { return s.Resource.At(s.ID.Namespace, s.ID.Name) }

// Run is how a revision notes that the subject's Job, or its hook's Pod, has run.
func (s Subject) Run() record.Run { return record.Run{Event: s.Event, Object: s.ID} }
