// Package merge decides what a live object should become, from what the bundle last said
// (base), what it says now, and what is in the cluster. It is pure: it reads no cluster.
//
// A merge has three steps. Isolate strips the live object of all that is no edit, which
// leaves "theirs": the base with the operator's edits. Base, new and theirs then merge as
// files do in git, giving the intent. Last, the difference between theirs and the intent
// is laid over the live object, so that defaults and injected values stay where they are.
package merge

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Policy settles conflicts.
type Policy int

// The policies. Their numbers are part of the plan file's format.
const (
	Stop Policy = iota
	// KeepExceptImages is a blanket keep. It leaves an image in conflict, so that an
	// upgrade does not claim a version whose code is not running.
	KeepExceptImages
	Keep
	Overwrite
)

// Input is one object in its three states.
type Input struct {
	// Base is nil if it is not known. Every difference is then a conflict.
	Base object.Object
	New  object.Object
	Live object.Object
	// OldValues is the new version rendered with the previous values, if they have changed.
	// Where it differs from New, the operator has asked for New.
	OldValues object.Object
	// Served is what the server made of Base in a dry run, if that was tried.
	Served object.Object
	// Editors is who was last known to have made each kept edit, by path, or "".
	Editors map[string]string
	// Shape is the kind's structure.
	Shape  *shape.Shape
	Policy Policy
	// Reset discards every edit.
	Reset bool
	// ScaleUntracked is set for servers on which scaling does not change a field's owner.
	ScaleUntracked bool
}

// Edit is a place where the operator and the bundle differ. A nil value is an absent one.
type Edit struct {
	Path               string
	Base, Bundle, Live any
	// Editor is the field manager that made the edit, if known.
	Editor string
	Image  bool
}

// Result is the outcome of a merge.
type Result struct {
	// Live is the live object, normalised, and Merged is what it should become.
	Live, Merged object.Object
	// Intent is New with the kept edits and nothing that the server added.
	Intent object.Object
	// Base, New and OldValues are the input's, normalised. Edited is Base with the operator's edits.
	Base, New, OldValues, Edited object.Object

	Kept      []Edit
	Conflicts []Edit
	// Doubt is set if something that counts as an edit may be the server's work.
	// Merging again with Served settles it.
	Doubt bool
}

// Changed reports whether the live object needs a write.
func (r Result) Changed() bool { return !object.Equal(r.Live, r.Merged) }

// Merge merges one object.
func Merge(in Input) Result {
	s := in.prepare()
	root := place{shape: in.Shape.OrUnknown()}
	found := newIsolator(in)
	known := s.base
	if known == nil {
		known = s.next
	}
	owners := ownersOf(in.Live)
	theirs := found.isolate(root, view{known, s.theirs, in.normalize(in.Served), owners})

	var intent any
	var conflicts []Edit
	switch {
	case in.Reset:
		intent = s.next
	case s.base == nil:
		intent, conflicts = withoutBase(root, s.next, theirs, in.Policy)
	default:
		m := merger{policy: in.Policy}
		intent = m.merge(root, sides{base: s.base, next: s.next, theirs: theirs, prior: s.prior})
		conflicts = m.conflicts
	}

	overlay := merger{policy: Overwrite, overlay: true}
	replaced := found.withReplacedDefaults(root, view{base: theirs, live: s.theirs, owners: owners}, intent)
	merged := overlay.merge(root, sides{base: replaced, next: intent, theirs: s.theirs, prior: intent})
	r := Result{Live: object.AsMap(s.theirs), Intent: object.AsMap(intent), Merged: object.AsMap(merged)}
	r.Base, r.New, r.OldValues, r.Edited = object.AsMap(known), object.AsMap(s.next), object.AsMap(s.prior), object.AsMap(theirs)
	r.settle(r.New)
	if in.Reset {
		r.resetCount(root, r.Base, r.Edited, found.editors)
	}
	r.Conflicts = found.attribute(conflicts)
	r.Kept = found.attribute(slices.DeleteFunc(differences(root, s.next, r.Intent.Get()), func(kept Edit) bool {
		return slices.ContainsFunc(conflicts, func(c Edit) bool { return within(kept.Path, c.Path) || within(c.Path, kept.Path) })
	}))
	r.Doubt = found.doubt || len(conflicts) > 0
	return r
}

// Edits lists how someone has changed a live object since it was made from base.
func Edits(base, live object.Object, editors map[string]string) []Edit {
	return Merge(Input{Base: base, New: base, Live: live, Shape: shape.Of(base, nil), Editors: editors}).Kept
}

// normalize also aligns the API version, which is no part of an object's content.
func (in Input) normalize(o object.Object) any {
	if o == nil {
		return nil
	}
	o = in.Shape.OrUnknown().Normalize(o)
	o["apiVersion"] = in.New["apiVersion"] // Normalize has copied the top level
	if in.New["aggregationRule"] != nil {
		delete(o, "rules") // a controller's to fill; sending any would empty the role for a moment
	}
	return o.Get()
}

func (in Input) prepare() sides {
	s := sides{next: in.normalize(in.New), theirs: in.normalize(in.Live)}
	// Most manifests are as recorded. One value for both makes every comparison of them immediate.
	s.base = s.next
	if !object.Equal(in.Base, in.New) {
		s.base = in.normalize(in.Base)
	}
	s.prior = in.normalize(in.OldValues)
	if s.prior == nil {
		s.prior = s.next
	}
	if base := object.AsMap(s.base); base["aggregationRule"] != nil {
		s.base = base.With(object.AsMap(s.theirs)["rules"], "rules").Get()
	}
	return s
}

// withoutBase cannot tell the operator's changes from the bundle's, so each is a conflict.
func withoutBase(root place, next, theirs any, policy Policy) (intent any, conflicts []Edit) {
	if policy == Overwrite {
		return next, nil
	}
	return theirs, slices.DeleteFunc(differences(root, next, theirs), func(e Edit) bool {
		return policy == Keep || policy == KeepExceptImages && !e.Image
	})
}

// within reports whether path is parent or lies below it.
func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
