package decide

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/option"
)

// write decides on an object that is wanted.
type write struct {
	*Decider
	q *snapshot.Inquiry
}

func (w write) decide(s *Step) {
	s.Action, s.Result = Create, merge.Result{Intent: s.Manifest, Merged: s.Manifest}
	isShared := w.IsShared(w.q, s)
	isMissing := s.Live == nil || s.Live.Terminating()
	switch {
	case isShared:
		s.Action, s.Reason = Keep, Shared
	case s.IsImplicit():
		if s.Live != nil {
			s.Action = Keep
		}
	case s.IsUnaccounted() && !s.IsOurs() && w.Takes == TakesNothing, w.IsOfOtherRelease(s):
		s.Action, s.Reason = Adopt, NotOurs
	case s.Want == Executed:
		w.decideExecution(s)
	case s.Want == Untouched && s.Live == nil:
		s.Keep(Unchanged)
	case s.Want == Untouched:
		s.Keep(Retained)
	case s.Unread != nil && s.Entry != nil:
		// It is read again when its turn comes. Until then the manifests are all there is to go by.
		s.Action = Update
		if object.Equal(s.Entry.Manifest, s.Manifest) {
			s.Action = Keep
		}
	case s.Interrupted():
		s.Action = Replace
		w.merge(s, origin.Base{Manifest: s.Journal.Base, Editors: s.Journal.Editors}, s.Journal.Object)
	case isMissing:
		w.decideMissing(s)
	case w.isAhead(s):
		s.Action, s.Reason = Keep, Ahead
	case s.Owner == origin.HelmHook:
		w.decideHelmHook(s)
	default:
		w.decideUpdate(s)
	}
}

// decideExecution is for a Job or a Pod that is a hook. A test runs each time, and any other once in a revision.
func (w write) decideExecution(s *Step) {
	isTest := s.Event == object.Test
	switch {
	case !isTest && slices.Contains(w.Ran, s.Run()):
		s.Action, s.Reason = Keep, HasRun
	case s.Live != nil && (isTest || !w.HookStarted(s) || s.Live.HasFailed()):
		s.Action = Replace
	}
}

func (w write) decideMissing(s *Step) {
	if s.ID.Traits().RunsToCompletion && s.Merge.BeforeHooks == nil && w.Ledger.HasRun(s.Manifest) {
		s.Action, s.Reason = Keep, HasRun
		return
	}
	if s.Merge.BeforeHooks == nil {
		return
	}
	// A hook has deleted it. It comes back as it was to be, with the operator's edits.
	subject := s.Subject
	subject.Merge.BeforeHooks = nil
	before, open := w.Decide(subject, snapshot.Observed{Live: s.Merge.BeforeHooks}, w.q.Answers)
	w.q.Open = append(w.q.Open, open...)
	s.Reason, s.Result, s.Losses = UndoesHook, before.Result, before.Losses
}

// decideHelmHook is for a hook's Secret, account or the like that Helm has left.
func (w write) decideHelmHook(s *Step) {
	isListed := w.Ledger.IsListedHook(s.Live)
	switch {
	case isListed:
		w.decideUpdate(s)
		onlyLacksMarks := len(s.Losses) == 0 && object.Equal(s.Entry.Manifest, s.Manifest)
		if onlyLacksMarks && w.Takes == TakesNothing {
			s.Action = Keep
		}
	case w.Takes != TakesNothing:
		w.decideUpdate(s)
	case s.ID.Traits().HoldsData:
		s.Action = Keep
	default:
		s.Action = Replace // as Helm would
	}
}

func (w write) decideUpdate(s *Step) {
	base, isRecorded := w.Ledger.RecordedBase(w.q, s.Provenance, s.Manifest, s.Live)
	if !isRecorded || w.Adoption.Rewritten[s.ID] {
		base = w.Adoption.Base(s.Manifest, s.Live, w.shapeOf(s))
	}
	w.mergeByKind(s, base)
	changed := s.Result.Changed()
	if changed {
		s.Change = replace.Of(s.Result.Live, s.Result.Merged, w.Inventory.serverMinor())
	}
	isTakenOver := s.IsUnaccounted() && s.Owner != origin.Us || s.Owner == origin.HelmHook && !isRecorded
	switch {
	case s.Change.Replaces():
		s.Action = Replace
	case w.isDueForRetry(s):
		s.Action, s.Reason = Replace, Failed
	case isTakenOver:
		s.Action = Adopt
	case changed || w.Ledger.NeedsMark(s.Provenance, s.Manifest):
		s.Action = Update
	default:
		s.Action = Keep
	}
	hasHooksForm := s.Owner == origin.Us && s.Live.IsChartHook() && !s.Live.HasFormOf(s.Manifest)
	if s.Writes() && (hasHooksForm || w.isScaledByHook(s.Live)) {
		s.Reason = UndoesHook
	}
	w.nameDisagreement(s)
	if s.Change.Warning != "" {
		s.warn(code.DisruptiveReplacement, "is replaced, because %s changes: %s", s.Change.Field, s.Change.Warning)
	}
}

// mergeByKind leaves out of the merge what a run or its hooks have done to the live object for a time.
func (w write) mergeByKind(s *Step, base origin.Base) {
	switch {
	case s.ID.IsCRD():
		w.merge(s, base, crd.WithoutInterim(s.Live, base.Manifest))
		s.Retiring = crd.Retiring(s.Live, s.Result.Merged)
		if s.Live.Annotation(object.RetiringAnnotation) != "" {
			s.Result.Live = shape.Of(s.Manifest, nil).Normalize(s.Live)
		}
	case s.ID.Traits().Webhooks:
		w.merge(s, base, s.Live.WithoutExemptions()) // an operation of its own removes those
	case w.isScaledByHook(s.Live):
		w.merge(s, base, w.AsBeforeHooks(s.Live))
		s.Result.Live = s.Result.Live.With(s.Live.WantedPods(), "spec", "replicas")
	default:
		w.merge(s, base, s.Live)
	}
	restartStalePods(s)
}

// isDueForRetry reports whether a live Pod has failed, or a Job has in a revision that is not complete.
func (w write) isDueForRetry(s *Step) bool {
	if !s.ID.Traits().RunsAsHook || !s.Live.HasFailed() || s.Owner != origin.Us {
		return false
	}
	return !s.ID.Traits().RunsToCompletion || w.Ledger.IsUnfinished(s.Live.Mark().Revision)
}

// nameDisagreement tells of a mark that does not fit the record. It stops the run if the object then cannot be merged.
func (w write) nameDisagreement(s *Step) {
	marked, hasNoBase := s.Live.Mark().Revision, s.Base.Manifest == nil
	var f finding.Finding
	switch {
	case s.Agreement == origin.OlderThanRecord && (s.Writes() || hasNoBase):
		f = finding.Warning(code.RecordDisagrees, s.ID, "is as revision %d left it, though the record is further on; it may have been restored from a backup", marked)
	case s.Agreement == origin.RevisionLost && w.Takes == TakesNothing:
		f = finding.Warning(code.RecordDisagrees, s.ID, "was written by revision %d, which the record does not hold", marked)
	default:
		return
	}
	if hasNoBase && w.Takes == TakesNothing {
		f = f.WithRemedy("run 'install %s %s %s', where V is the version that the object is at", option.Upgrade, option.TakeOwnership, option.FromVersion.Is("V"))
		f.Warning = len(s.Result.Conflicts) == 0
	}
	s.Findings = append(s.Findings, f)
}
