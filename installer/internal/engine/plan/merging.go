package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/audit"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// This file merges one object, and has the result audited.

// origin is what a live object came from.
type origin struct {
	// base is nil if that is not known.
	base object.Object
	// editors is who was known to have edited the object.
	editors map[string]string
	// unsure is set if base is what another tool last applied, and so may hold the operator's own settings.
	unsure bool
}

// merge merges the step's manifest with a live object, and notes the edits that this loses.
func (d *decider) merge(s *Step, from origin, live object.Object) {
	in := merge.Input{
		Base: from.base, New: s.Manifest, Live: live, OldValues: d.Desired.OldValues[s.ID], Editors: from.editors,
		Shape: shape.Of(s.Manifest, d.definitionOf(s.Subject)), Policy: d.Request.policyFor(s.ID), Reset: d.Request.resets(s.ID) || d.isNote(s.ID),
		ScaleUntracked: d.serverMinor() < 22,
	}
	if d.Desired.Renewed[s.ID] && in.OldValues == nil {
		in.OldValues = from.base // new values beat an edit, as if the operator had given them
	}
	s.origin = from
	s.Result, s.Losses = d.auditedMerge(s, in)

	// The values of an unfinished run may not have reached the object. They beat the edits that this
	// run set out to discard, and no edit that has been made since.
	if in.OldValues = d.Desired.InstalledValues[s.ID]; in.OldValues != nil {
		result, losses := d.auditedMerge(s, in)
		beatsNewerEdit := slices.ContainsFunc(losses, func(l Loss) bool {
			return !d.wasToBeDiscarded(s.ID, l) && !slices.ContainsFunc(s.Losses, l.within)
		})
		if !beatsNewerEdit {
			s.Result, s.Losses = result, losses
		}
	}
	if from.unsure {
		s.Losses = append(s.Losses, droppedSettings(s, in.Shape)...)
	}
	s.Losses = append(s.Losses, d.scaledAwayClaims(s, live)...)
}

func (d *decider) auditedMerge(s *Step, in merge.Input) (merge.Result, []Loss) {
	base := in.Base
	in = holdKeys(in, d.Desired.HeldKeys[s.ID])
	result := merge.Merge(in)

	// Without an answer from the server, what is in doubt counts as an edit, which loses nothing.
	if result.Doubt && !s.Interrupted() {
		if in.Served = d.serverView(s, base); in.Served != nil {
			result = merge.Merge(in)
		}
	}
	return result, lostEdits(result, in.Shape, d.Request.discards(s.ID) || d.isNote(s.ID))
}

// lostEdits lists the edits that a merge loses. With discards, the operator has agreed to lose any.
func lostEdits(r merge.Result, form *shape.Shape, discards bool) []Loss {
	var losses []Loss
	for _, lost := range audit.Losses(audit.Input{Base: r.Base, Edited: r.Edited, New: r.New, OldValues: r.OldValues, After: r.Merged, Shape: form}) {
		losses = append(losses, Loss{Kind: OverwrittenEdit, Asked: discards || lost.ByValue, Path: lost.Path, Value: lost.Value, Lines: lost.Lines})
	}
	return losses
}

// wasToBeDiscarded reports whether an unfinished revision lists this very edit as one that it discards.
func (b *basis) wasToBeDiscarded(id object.ID, l Loss) bool {
	return slices.ContainsFunc(b.History.Current(), func(r *record.Revision) bool {
		return r.Status != record.Complete && slices.ContainsFunc(r.Discarded, func(was record.DiscardedEdit) bool {
			return was.Object == id && was.Path == l.Path && object.Equal(was.Value, l.Value)
		})
	})
}

// droppedSettings lists what another tool applied and the result does not hold. Any of it may be a
// setting of the operator's. A CRD's schema is nobody's setting.
func droppedSettings(s *Step, form *shape.Shape) []Loss {
	if isDefinition(s.ID) {
		return nil
	}
	r := s.Result
	var dropped []Loss
	for _, lost := range audit.Losses(audit.Input{Base: r.New, Edited: r.Edited, New: r.New, OldValues: r.New, After: r.Merged, Shape: form}) {
		l := Loss{Kind: OverwrittenEdit, Asked: true, Path: lost.Path, Value: lost.Value, Lines: lost.Lines}
		if lost.Value != nil && !slices.ContainsFunc(s.Losses, func(listed Loss) bool { return listed.Path == l.Path }) {
			dropped = append(dropped, l)
		}
	}
	return dropped
}

// scaledAwayClaims lists the claims that a StatefulSet would delete because the step lowers its count.
func (d *decider) scaledAwayClaims(s *Step, live object.Object) []Loss {
	after := s.Result.Merged
	if !after.DeletesScaledClaims() {
		return nil
	}
	// A renamed claim template keeps its claims, so the new count is applied to the old templates.
	remaining := after.With(live.Get("spec", "volumeClaimTemplates"), "spec", "volumeClaimTemplates").ScaledClaims(countOf(after))
	doomed := slices.DeleteFunc(live.ScaledClaims(countOf(live)), func(name string) bool { return slices.Contains(remaining, name) })
	if len(doomed) == 0 {
		return nil
	}
	claims := d.contents(s.ID, kube.Claims.In(s.ID.Namespace))
	// A value that is merely forgotten asks for nothing.
	valueSetsCount := !d.Request.ResetValues && countOf(s.Result.OldValues) != countOf(s.Result.New) && countOf(after) == countOf(s.Result.New)
	countIsDiscarded := slices.ContainsFunc(s.Losses, func(l Loss) bool { return l.Path == "spec.replicas" && l.Asked })
	var losses []Loss
	for _, name := range doomed {
		if claims.Denied != "" || slices.ContainsFunc(claims.Items, func(claim Item) bool { return claim.ID.Name == name }) {
			losses = append(losses, Loss{Kind: ScaledAwayClaim, Asked: valueSetsCount || countIsDiscarded, Path: name})
		}
	}
	return losses
}

func countOf(workload object.Object) int64 {
	if workload.Get("spec", "replicas") == nil {
		return 1
	}
	return workload.Int("spec", "replicas")
}

// serverView is what the server makes of the base, or nil if it cannot say.
func (d *decider) serverView(s *Step, base object.Object) object.Object {
	if base == nil {
		base = s.Manifest
	}
	if s.ID.Traits().NoTwin || base.GVK() != s.Resource.GVK {
		return nil
	}
	return d.dryRun(s.Ref(), s.ID, base)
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
