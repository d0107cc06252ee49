package installer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// ID identifies an object, whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String is the kind and the quoted name.
func (id ID) String() string { return object.ID(id).String() }

// Verb is what happens to an object.
type Verb string

// The verbs.
const (
	Created     = Verb(plan.Created)
	UpToDate    = Verb(plan.UpToDate)
	Updated     = Verb(plan.Updated)
	Replaced    = Verb(plan.Replaced)
	Adopted     = Verb(plan.Adopted)
	Deleted     = Verb(plan.Deleted)
	LeftInPlace = Verb(plan.LeftInPlace)
)

// Object is what a run does with one object.
type Object struct {
	ID
	Verb Verb `json:"verb"`
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool `json:"namesake,omitempty"`
	// Hook is the event for which this object is created, or "".
	Hook string `json:"hook,omitempty"`
	// Immutable is the field because of which the object is replaced.
	Immutable string `json:"immutable,omitempty"`
	// Kept are the operator's edits that stay, and Conflicts those that stop the run.
	Kept      []Edit `json:"kept,omitempty"`
	Conflicts []Edit `json:"conflicts,omitempty"`
	// Overwritten are the edits that do not stay, and DeletedClaims the claims that go with a lower count.
	Overwritten   []DiscardedEdit `json:"overwritten,omitempty"`
	DeletedClaims []string        `json:"deletedClaims,omitempty"`

	// before and after are nil where the object does not exist.
	before, after object.Object
	// flagName is the shortest name by which a flag picks this object alone.
	flagName      string
	secrets       secrecy
	imageConflict bool
}

// String is the object's line of output, and indented ones for its namespace, if it has a namesake, each kept edit and each loss.
func (o Object) String() string {
	text := fmt.Sprintf("%s %s", o.ID, o.Verb)
	text += details(o.ID, o.Namesake, o.Kept)
	for _, e := range o.Overwritten {
		text += "\n  overwrote " + e.String()
	}
	for _, name := range o.DeletedClaims {
		text += "\n  deletes claim " + name
	}
	return text
}

// details is the indented lines below an object's own.
func details(id ID, namesake bool, kept []Edit) string {
	text := ""
	if namesake && id.Namespace != "" {
		text += "\n  namespace: " + id.Namespace
	}
	for _, e := range kept {
		text += "\n  kept " + e.String()
	}
	return text
}

func describeStep(s *plan.Step, showSecrets bool) Object {
	secrets := secrecyOf(s.ID, showSecrets, s.Live, s.Manifest, s.Result.Base)
	o := Object{
		ID: ID(s.ID), Verb: Verb(s.Verb), Namesake: s.Namesake, flagName: s.Name, Hook: string(s.Hook), Immutable: s.Change.Field,
		Kept: describeEdits(s.Result.Kept, secrets), Conflicts: describeEdits(s.Result.Conflicts, secrets), secrets: secrets,
		imageConflict: slices.ContainsFunc(s.Result.Conflicts, func(e merge.Edit) bool { return e.Image }),
	}
	o.Overwritten, o.DeletedClaims = describeLosses(s, secrets)
	if len(o.Conflicts) > 0 && o.Verb == UpToDate {
		o.Verb = Updated
	}
	if o.Verb != UpToDate && o.Verb != LeftInPlace {
		o.before, o.after = s.Live, s.Result.Merged
	}
	return o
}

func (o Object) conflictReport() string {
	text := fmt.Sprintf("%s: an edit conflicts with this version", o.ID) + details(o.ID, o.Namesake, nil)
	for _, e := range o.Conflicts {
		text += "\n  " + e.conflictReport()
	}
	if o.imageConflict {
		text += "\n  an image is kept only where the flag names its object"
	}
	flag := "--on-conflict " + cmp.Or(o.flagName, object.ID(o.ID).Ref())
	return text + fmt.Sprintf("\n  to keep the live value:     %s=keep\n  to take the bundle's value: %s=overwrite", flag, flag)
}
