package decide

import (
	"slices"

	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/audit"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// This file merges one object, and has the result audited.

func (w write) shapeOf(s *Step) *shape.Shape {
	return shape.Of(s.Manifest, w.Inventory.DefinitionOf(s.Subject))
}

// merge merges the step's manifest with a live object, and notes the edits that this loses.
func (w write) merge(s *Step, base origin.Base, live object.Object) {
	base.Manifest = generated.Rebased(base.Manifest, live, s.Merge.Replaced)
	in := merge.Input{
		Base: base.Manifest, New: s.Manifest, Live: live, OldValues: s.Merge.OldValues, Editors: base.Editors,
		Shape: w.shapeOf(s), Policy: s.Merge.Policy, Reset: s.Merge.Reset, ScaleUntracked: w.Inventory.serverMinor() < 22,
	}
	// The way from an object to the form of its hook, and back, is no change of the vendor's that an edit could conflict with.
	changesForm := base.Manifest != nil && !base.Manifest.HasFormOf(s.Manifest)
	if changesForm && in.Policy == merge.Stop {
		in.Policy = merge.Keep
	}
	s.Base = base
	s.Result, s.Losses = w.auditedMerge(s, in)

	// The values of an unfinished run may not have reached the object. They beat the edits that this
	// run set out to discard, and no edit that has been made since.
	if s.Merge.InstalledValues != nil {
		in.OldValues = s.Merge.InstalledValues
		result, losses := w.auditedMerge(s, in)
		beatsNewerEdit := slices.ContainsFunc(losses, func(l finding.Loss) bool {
			return !w.Ledger.WasToDiscard(s.ID, l.Path, l.Value) && !slices.ContainsFunc(s.Losses, l.Within)
		})
		if !beatsNewerEdit {
			s.Result, s.Losses = result, losses
		}
	}
	if base.IsForeign {
		s.Losses = append(s.Losses, droppedSettings(s, in.Shape)...)
	}
	s.Losses = append(s.Losses, scaledAwayClaims(w.q, s, live)...)
}

func (w write) auditedMerge(s *Step, in merge.Input) (merge.Result, []finding.Loss) {
	base := in.Base
	in = holdKeys(in, s.Merge.HeldKeys)
	result := merge.Merge(in)
	// Without an answer from the server, what is in doubt counts as an edit, which loses nothing.
	if result.Doubt && !s.Interrupted() {
		in.Served = w.serverView(s, base)
	}
	if in.Served != nil {
		result = merge.Merge(in)
	}
	var losses []finding.Loss
	for _, lost := range audit.Losses(audit.Input{Base: result.Base, Edited: result.Edited, New: result.New, OldValues: result.OldValues, After: result.Merged, Shape: in.Shape}) {
		losses = append(losses, finding.Loss{Kind: finding.OverwrittenEdit, Asked: s.Merge.Discards() || lost.ByValue, Path: lost.Path, Value: lost.Value, Lines: lost.Lines})
	}
	return result, losses
}

// droppedSettings lists what another tool applied and the result does not hold. Any of it may be a
// setting of the operator's. A CRD's schema is nobody's setting.
func droppedSettings(s *Step, form *shape.Shape) []finding.Loss {
	if s.ID.IsCRD() {
		return nil
	}
	r := s.Result
	var dropped []finding.Loss
	for _, lost := range audit.Losses(audit.Input{Base: r.New, Edited: r.Edited, New: r.New, OldValues: r.New, After: r.Merged, Shape: form}) {
		isListed := slices.ContainsFunc(s.Losses, func(l finding.Loss) bool { return l.Path == lost.Path })
		if lost.Value != nil && !isListed {
			dropped = append(dropped, finding.Loss{Kind: finding.OverwrittenEdit, Asked: true, Path: lost.Path, Value: lost.Value, Lines: lost.Lines})
		}
	}
	return dropped
}

// serverView is what the server makes of the base, or nil if it cannot say.
func (w write) serverView(s *Step, base object.Object) object.Object {
	if base == nil {
		base = s.Manifest
	}
	if s.ID.Traits().NoTwin || base.GVK() != s.Resource.GVK {
		return nil
	}
	return w.q.DryRun(s.Ref(), base)
}

// holdKeys makes the bundle seem not to have changed some data keys, so that their live values stay.
func holdKeys(in merge.Input, held []string) merge.Input {
	if len(held) == 0 {
		return in
	}
	next := in.Shape.Normalize(in.New)
	in.Base, in.OldValues = in.Shape.Normalize(in.Base), nil
	for _, key := range held {
		if in.Base == nil || in.Reset {
			next = next.With(in.Live.Get("data", key), "data", key)
		} else {
			in.Base = in.Base.With(next.Get("data", key), "data", key)
		}
	}
	in.New = next
	return in
}
