package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// draftRevision lists what the run installs and tracks, and takes up an unfinished revision that lists the same.
func draftRevision(d *draft) {
	revision := &record.Revision{
		Summary: record.Summary{
			Number: nextNumber(d), Version: d.Goal.Version, Action: d.Goal.Action, Status: record.Pending, Restores: d.Goal.Restores,
			Namespace: d.Installation.Namespace, HistoryMax: d.Request.HistoryMax, Source: d.Goal.Source, Ran: hooksThatHelmHasRun(d),
			Waits: d.Request.Wait, CameFrom: cameFrom(d),
		},
		Content: &record.Content{
			Settings: d.Goal.Settings, Generated: d.Desired.Generated, Adoption: d.adoption,
			Discarded: discardedEdits(d), CopiedDefaults: d.Desired.CopiedDefaults, RunInfo: runInfoToRecord(d), Chart: d.Desired.Chart,
			Components: d.Desired.Components, FormerComponents: d.Desired.FormerComponents, Brought: d.Desired.Brought,
		},
	}
	latest := d.History.Latest()
	if latest != nil {
		revision.HistoryMax = cmp.Or(revision.HistoryMax, latest.HistoryMax)
	}
	if d.Goal.Action == record.Upgrade && bundle.Newer(d.Goal.Version, d.From) {
		revision.Irreversible = d.Goal.Irreversible
	}
	if d.Request.Approval != nil {
		revision.Plan = d.Request.Approval.Digest
	}
	if d.Goal.Bundle != d.Installation.Name {
		revision.Bundle = d.Goal.Bundle
	}
	noteFoundState(d, revision)
	revision.Entries = entriesOf(d, revision.Number)
	noteScope(d, revision)

	d.Revision = revision
	if latest != nil && canResume(latest, revision) {
		resume(d, latest)
	}
	d.Changes = changesApplication(d)
	if !d.Changes && hasNewsToRecord(d) {
		d.Changes, d.onlyRecords = true, true
	}
	// What a finished run has left behind is no reason for a revision, which would run the hooks again.
	if !d.Changes && (slices.ContainsFunc(d.Steps, needsTidying) || len(d.Growths) > 0) {
		d.Revision, d.Changes, d.recordsNothing = latest, true, true
	}
	d.Expendable = expendable(d)
	useRevision(d)
}

// hasNewsToRecord reports whether a run that changes no object has something that later ones must know.
func hasNewsToRecord(d *draft) bool {
	latest := d.History.Latest()
	if d.isUninstall() || d.Request.Command == request.Status {
		return false
	}
	// An unchanged rerun writes nothing, though an earlier format does not say which file gave what.
	hasOtherFiles := !latest.IsOfEarlierFormat() && !latest.Settings.Origins.Equal(d.Goal.Settings.Origins) && !onlyJoinsHalves(d)
	return hasOtherFiles || pushesOtherwise(d) || latest.HistoryMax != d.Revision.HistoryMax || latest.Bundle != d.Revision.Bundle
}

func pushesOtherwise(d *draft) bool {
	return object.Digest(d.History.Latest().Settings.Push) != object.Digest(d.Goal.Settings.Push)
}

// amendRevision changes a copy of the revision, which may be one that the record holds already.
func (d *draft) amendRevision(change func(*record.Revision)) {
	revision, content := *d.Revision, *d.Revision.Content
	revision.Content = &content
	change(&revision)
	if d.storage == op.Stored {
		d.storage = op.StoredInPart
	}
	d.Revision = &revision
	decider := *d.Decider
	decider.Ledger = decider.Ledger.With(d.Revision)
	d.Decider = &decider
}

func needsTidying(s *Step) bool { return s.Journal != nil || hasLeftoverExemption(s) }

// useRevision has all later decisions go by the run's own revision too.
func useRevision(d *draft) {
	decider := *d.Decider
	decider.Ledger, decider.Ran = decider.Ledger.With(d.Revision), d.Revision.Ran
	decider.Mark = object.Mark{Install: d.Installation.String(), Revision: d.Revision.Number}
	d.Decider = &decider
}

func nextNumber(d *draft) int {
	last := 0
	if latest := d.History.Latest(); latest != nil {
		last = latest.Number
	}
	// Marks may outlive their record, and must never name a revision that did not write them.
	for id, seen := range d.Objects {
		if mark := seen.Live.Mark(); mark.Install == d.Installation.String() && !id.IsNamespace() {
			last = max(last, mark.Revision)
		}
	}
	return last + 1
}

func canResume(latest, revision *record.Revision) bool {
	sameHead := latest.IsOf(revision.Version, revision.Source) && latest.Bundle == revision.Bundle && latest.HistoryMax == revision.HistoryMax && latest.Scope == revision.Scope
	if latest.Status == record.Complete || !sameHead {
		return false
	}
	sameDirection := (latest.Action == record.Uninstall) == (revision.Action == record.Uninstall)
	notesAdoption := revision.Adoption == nil || latest.Adoption != nil
	return sameDirection && notesAdoption && latest.Installs().Same(revision.Installs()) && latest.ListsAll(revision.Content)
}

// resume takes up an unfinished revision, and adds to it this run's saved plan, files, push and wait, and the edits that only this run discards.
func resume(d *draft, latest *record.Revision) {
	drafted := d.Revision
	d.Revision, d.storage = latest, op.Stored
	discarded := slices.DeleteFunc(drafted.Discarded, func(e record.DiscardedEdit) bool {
		return d.Decider.Ledger.WasToDiscard(e.Object, e.Path, e.Value)
	})
	hasOtherFiles := !latest.Settings.Origins.Equal(drafted.Settings.Origins)
	runsOtherwise := latest.Plan != drafted.Plan || latest.Waits != drafted.Waits || pushesOtherwise(d)
	if len(discarded) > 0 || hasOtherFiles || runsOtherwise {
		d.amendRevision(func(r *record.Revision) {
			r.Discarded, r.Plan, r.Settings, r.Waits = slices.Concat(r.Discarded, discarded), drafted.Plan, drafted.Settings, drafted.Waits
		})
	}
}

// changesApplication reports whether the run does more than tidy up after a finished one.
func changesApplication(d *draft) bool {
	latest := d.History.Latest()
	switch {
	case latest == nil || latest.Status != record.Complete || changesNote(d):
		return true
	case slices.ContainsFunc(d.Steps, func(s *Step) bool { return s.Writes() || s.Agreement == origin.RevisionLost }):
		return true
	case d.isUninstall():
		return d.History.Active() != nil || d.Request.Purge
	case d.History.Active() == nil || !latest.IsOf(d.Revision.Version, d.Revision.Source):
		return true
	}
	return !onlyEchoesCluster(d) && !onlyJoinsHalves(d) && !latest.Installs().Same(d.Revision.Installs())
}

// onlyEchoesCluster reports whether manifests may differ from the recorded ones merely because a chart has
// looked up what its own install has brought about, such as a claim's volume.
func onlyEchoesCluster(d *draft) bool {
	return d.Desired.ReadsCluster && d.Goal.KeepsRunInfo && d.Request.Command == request.Install && len(d.Request.Regenerate) == 0
}

// runInfoToRecord notes what the revision's own CRDs add to the API, which a rerun must not see.
func runInfoToRecord(d *draft) *settings.RunInfo {
	if d.Goal.RunInfo == nil || d.Goal.KeepsRunInfo {
		return d.Goal.RunInfo
	}
	noted, served := *d.Goal.RunInfo, d.API.APIVersions()
	for _, definition := range d.Decider.Inventory.Definitions() {
		for _, api := range definition.DefinedAPIVersions() {
			if !slices.Contains(served, api) {
				noted.Unserved = append(noted.Unserved, api)
			}
		}
	}
	noted.Unserved = slices.Compact(slices.Sorted(slices.Values(noted.Unserved)))
	return &noted
}

// expendable lists the revisions that the run can do without.
func expendable(d *draft) []*record.Revision {
	marked, someAreUnread := map[int]bool{}, false
	for _, seen := range d.Objects {
		someAreUnread = someAreUnread || seen.Unread != nil
		if mark := seen.Live.Mark(); mark.Install == d.Installation.String() {
			marked[mark.Revision] = true
		}
	}
	return record.Expendable(d.History.Revisions, func(r *record.Revision) bool {
		isTarget := r.Number == d.Goal.Restores || r.Found != nil && r.Found.Number == d.Goal.Restores
		if !slices.Contains(d.History.Current(), r) {
			return isTarget
		}
		// An object that a completed revision has seen has its base there, whatever its mark names.
		mayBeBase := r.Status == record.Complete || marked[r.Number] || someAreUnread
		guardsData := r.RanHooks() || len(r.Counts)+len(r.BeforeHooks) > 0 || r.Adoption != nil
		return isTarget || mayBeBase || guardsData
	})
}

func scheduleLease(w *scheduler) {
	holders := leaseHolders(w.draft)
	records := []snapshot.Partner{{Installation: w.Installation, History: w.History}}
	if w.Partner != nil {
		records = append(records, *w.Partner)
	}
	// A purge has counted objects that no precondition covers, and has perhaps waited long for its answer.
	// A saved plan is compared once more while no other run can write.
	plansAgain := w.Request.Purge || w.Request.Approval != nil
	w.add(slot{stage: stage.TakeLease}, op.TakeLease{Of: holders, Metadata: w.Goal.Settings.Metadata, Records: records, PlansAgain: plansAgain, IsUrgent: w.Request.Command == request.Rollback})
	w.add(slot{stage: stage.ReleaseLease}, op.ReleaseLease{Of: holders})
}

func scheduleRevision(w *scheduler) {
	scheduleLease(w)
	if w.recordsNothing {
		return
	}
	all := w.History.Revisions
	if w.storage == op.NotStored {
		all = append(slices.Clip(all), w.Revision)
	}
	surplus := record.Surplus(all, w.Expendable, w.Revision.HistoryMax)
	w.add(slot{stage: stage.OpenRevision}, op.OpenRevision{Revision: w.Revision, Storage: w.storage, IsOptional: w.Request.Purge, Surplus: surplus})
	if w.Request.Purge {
		scheduleErasure(w)
		return
	}
	deletions := w.StepsWhere(func(s *Step) bool { return s.Action == decide.Delete })
	w.add(slot{stage: stage.CloseRevision}, op.CloseRevision{History: w.History, Deletions: decisionsOf(deletions)})
}

func scheduleErasure(w *scheduler) {
	home := w.index[w.home.ID]
	erase := op.EraseRecord{History: w.History, Values: len(w.Revision.Generated.Values), Retired: retiredReleases(w.draft), GoesWithNamespace: home != nil && home.Action == decide.Delete}
	if w.Scope == "" {
		erase.Partner = w.Partner
	}
	w.add(slot{stage: stage.CloseRevision}, erase)
}
