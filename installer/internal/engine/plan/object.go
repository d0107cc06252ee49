package plan

import (
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
)

// decider decides one object.
type decider struct {
	*Plan
	inquiry
}

// decide is the one function that decides an object, when the plan is made and when the object has moved on.
func (p *Plan) decide(subject Subject, seen Observed, answers Answers) (Step, []Question) {
	d := &decider{Plan: p, inquiry: inquiry{answers: answers}}
	s := Step{Subject: subject, Observed: seen}
	s.Recorded = p.entryOf(s.ID, s.Live)
	if s.Manifest == nil {
		d.decideRemoval(&s)
	} else {
		d.decideWrite(&s)
	}
	for i := range s.Losses {
		s.Losses[i].Object, s.Losses[i].Namesake = s.ID, s.Namesake
	}
	return s, d.open
}

// decideWrite decides on an object that the bundle holds.
func (d *decider) decideWrite(s *Step) {
	s.Verb, s.Result = Created, merge.Result{Intent: s.Manifest, Merged: s.Manifest}
	d.decideOwnership(s)
	switch {
	case s.Shared:
		s.Verb = UpToDate
	case s.Implicit:
		d.decideImplicitHome(s)
	case d.needsAdoption(s) && !d.ours(s.Live) && !d.Goal.Adopts:
		s.Verb, s.Foreign = Adopted, true
	case s.Hook != "":
		d.decideHook(s)
	case s.Unread != nil && s.Recorded != nil:
		// It is read again when its turn comes. Until then the manifests are all there is to go by.
		s.Verb = unlessUnchanged(s, Updated)
	case s.Interrupted():
		s.Verb = Replaced
		d.merge(s, s.Journal.Base, s.Journal.Object, s.Journal.Editors)
	case s.Live == nil || s.Live.Terminating():
		if d.hasRun(s) {
			s.Verb = UpToDate
		}
	case d.isAhead(s):
		s.Verb, s.Ahead = unlessUnchanged(s, LeftInPlace), true
	default:
		d.decideUpdate(s)
	}
	s.Quiet = s.Implicit
}

// unlessUnchanged is the verb, or UpToDate if the manifest is the recorded one.
func unlessUnchanged(s *Step, verb Verb) Verb {
	if object.Equal(s.Recorded.Manifest, s.Manifest) {
		return UpToDate
	}
	return verb
}

func (d *decider) decideUpdate(s *Step) {
	adopting := d.needsAdoption(s)
	base, editors := d.baseOf(s, adopting)
	s.base = base
	if isDefinition(s.ID) {
		d.mergeDefinition(s, base, editors)
	} else {
		d.merge(s, base, s.Live, editors)
	}
	changed := s.Result.Changed()
	if changed {
		s.Change = replace.Of(s.Result.Live, s.Result.Merged, d.serverMinor())
	}
	switch {
	case s.Change.Replaces():
		s.Verb = Replaced
	case d.failedItsRevision(s):
		s.Verb, s.Retry = Replaced, true
	case adopting && !d.ours(s.Live):
		s.Verb = Adopted
	case changed || !d.ours(s.Live):
		s.Verb = Updated
	default:
		s.Verb = UpToDate
	}
	if s.Change.Warning != "" {
		s.warn(code.DisruptiveReplacement, "is replaced, because %s changes: %s", s.Change.Field, s.Change.Warning)
	}
	if d.Desired.OldValuesRefused && len(s.Result.Kept) > 0 {
		s.warn(code.OldValuesRefused, "keeps its edits even where your new values differ, because this version cannot render the old ones to compare")
	}
}

// merge merges the step's manifest with a live object, and notes the edits that this loses.
func (d *decider) merge(s *Step, base, live object.Object, editors map[string]string) {
	in := merge.Input{
		Base: base, New: s.Manifest, Live: live, OldValues: d.Desired.OldValues[s.ID], Editors: editors,
		Shape: shape.Of(s.Manifest, d.definitionOf(s.Subject)), Policy: d.Request.policyFor(s.ID), Reset: d.Request.resets(s.ID),
		ScaleUntracked: d.serverMinor() < 22,
	}
	in = holdKeys(in, d.Desired.HeldKeys[s.ID])
	s.Result = merge.Merge(in)

	// Without an answer from the server, what is in doubt counts as an edit, which loses nothing.
	if s.Result.Doubt && !s.Interrupted() {
		if in.Served = d.serverView(s, base); in.Served != nil {
			s.Result = merge.Merge(in)
		}
	}
	s.Losses = lostEdits(s, in.Shape)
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

func (s *Step) warn(c code.Finding, format string, args ...any) {
	s.Findings = append(s.Findings, Warning(c, s.ID, format, args...))
}
