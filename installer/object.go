package installer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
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
	Created     = Verb(decide.Created)
	UpToDate    = Verb(decide.UpToDate)
	Updated     = Verb(decide.Updated)
	Replaced    = Verb(decide.Replaced)
	Ejected     = Verb(decide.Ejected)
	Adopted     = Verb(decide.Adopted)
	Deleted     = Verb(decide.Deleted)
	LeftInPlace = Verb(decide.LeftInPlace)
)

// Object is what a run does with one object.
type Object struct {
	ID
	Verb Verb `json:"verb"`
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool `json:"namesake,omitempty"`
	// Component is the part of a product that it belongs to, which may be MainComponent. It is "" where there are none.
	Component string `json:"component,omitempty"`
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
	// Details say more of what happens to it, in words.
	Details []string `json:"details,omitempty"`

	// isNewlyLeft is set if it is this run that stops looking after the object.
	isNewlyLeft bool
	// before and after are nil where the object does not exist.
	before, after object.Object
	// claims are those of a StatefulSet that grow.
	claims []Object
	// shortName is the shortest name by which an option picks this object alone.
	shortName     string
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
	for _, detail := range o.Details {
		text += "\n  " + detail
	}
	return text
}

// Changes reports whether the run writes the object or its claims, or is the one that leaves it in place.
func (o Object) Changes() bool { return o.changesItself() || len(o.claims) > 0 }

func (o Object) changesItself() bool {
	return o.isNewlyLeft || o.Verb != UpToDate && o.Verb != LeftInPlace
}

// Body is the object as the plan leaves it, with the operator's edits, or nil if it is not to exist.
// A Secret's values are masked unless Options.ShowSecrets is set. The caller may change it.
func (o Object) Body() map[string]any { return o.shown(o.after) }

// Live is the object as the plan has found it, or nil. It is masked like Body.
func (o Object) Live() map[string]any { return o.shown(o.before) }

func (o Object) shown(state object.Object) map[string]any {
	if state == nil {
		return nil
	}
	state = withoutNoise(state)
	if o.secrets.hides {
		state = maskAgainst(o.secrets.withoutCopies(state), nil, "")
	}
	return state.Clone()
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

func describeStep(s *decide.Step, d discretion) Object {
	secrets := d.secrecyOf(s.ID, s.Live, s.Manifest, s.Result.Base)
	o := Object{
		ID: ID(s.ID), Verb: Verb(s.Verb()), Namesake: s.Namesake, shortName: s.Name, Hook: string(s.Event), Immutable: s.Change.Field,
		Kept: describeEdits(s.Result.Kept, secrets), Conflicts: describeEdits(s.Result.Conflicts, secrets), secrets: secrets,
		imageConflict: slices.ContainsFunc(s.Result.Conflicts, func(e merge.Edit) bool { return e.Image }),
	}
	o.Overwritten, o.DeletedClaims = describeLosses(s, secrets)
	if len(o.Conflicts) > 0 && o.Verb == UpToDate {
		o.Verb = Updated
	}
	o.isNewlyLeft = o.Verb == LeftInPlace && s.IsDropped() && !s.Entry.Left
	o.before, o.after = s.Live, s.Live
	if o.Verb != UpToDate && o.Verb != LeftInPlace {
		o.after = s.Result.Merged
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
	name := cmp.Or(o.shortName, object.ID(o.ID).Ref())
	keep, overwrite := option.OnConflict.Is(name+"="+string(Keep)), option.OnConflict.Is(name+"="+string(Overwrite))
	return text + fmt.Sprintf("\n  to keep the live value:     %s\n  to take the bundle's value: %s", keep, overwrite)
}
