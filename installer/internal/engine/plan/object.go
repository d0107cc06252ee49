package plan

import (
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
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
	d.deferForNamespaceHalf(&s)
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
	case d.needsAdoption(s) && !d.belongsToUs(s.Live) && !d.Goal.Adopts:
		s.Verb, s.Foreign = Adopted, true
	case s.Hook != "":
		d.decideHook(s)
	case d.Desired.Standing[s.ID] && s.Live == nil:
		s.Verb = UpToDate
	case d.Desired.Standing[s.ID]:
		s.Verb = LeftInPlace
	case s.Unread != nil && s.Recorded != nil:
		// It is read again when its turn comes. Until then the manifests are all there is to go by.
		s.Verb = unlessUnchanged(s, Updated)
	case s.Interrupted():
		s.Verb = Replaced
		d.merge(s, origin{base: s.Journal.Base, editors: s.Journal.Editors}, s.Journal.Object)
	case s.Live == nil || s.Live.Terminating():
		if d.hasRun(s) {
			s.Verb = UpToDate
		}
	case d.isAhead(s):
		s.Verb, s.Ahead = unlessUnchanged(s, LeftInPlace), true
	default:
		d.decideUpdate(s)
	}
	s.Quiet, s.restoresEdits = s.Implicit || d.isNote(s.ID), d.Desired.Found[s.ID] != nil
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
	from := d.originOf(s, adopting)
	switch {
	case isDefinition(s.ID):
		d.mergeDefinition(s, from)
	case s.ID.Traits().Webhooks:
		d.mergeWebhooks(s, from)
	default:
		d.merge(s, from, s.Live)
		d.restartStalePods(s)
	}
	changed := s.Result.Changed()
	if changed {
		s.Change = replace.Of(s.Result.Live, s.Result.Merged, d.serverMinor())
	}
	switch {
	case s.Change.Replaces():
		s.Verb = Replaced
	case d.isDueForRetry(s):
		s.Verb, s.Retry = Replaced, true
	case adopting && !d.ours(s.Live):
		s.Verb = Adopted
	case changed || !d.ours(s.Live) && !d.keepsPartnersMark(s):
		s.Verb = Updated
	default:
		s.Verb = UpToDate
	}
	d.nameDisagreement(s, adopting)
	if s.Change.Warning != "" {
		s.warn(code.DisruptiveReplacement, "is replaced, because %s changes: %s", s.Change.Field, s.Change.Warning)
	}
	if d.Desired.OldValuesRefused && len(s.Result.Kept) > 0 {
		s.warn(code.OldValuesRefused, "keeps its edits even where your new values differ, because this version cannot render the old ones to compare")
	}
}

func (s *Step) warn(c code.Finding, format string, args ...any) {
	s.Findings = append(s.Findings, Warning(c, s.ID, format, args...))
}
