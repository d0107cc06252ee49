package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file is about the revisions that cannot simply be taken back, because they may have changed data.

// startsOwnHook matches a Job or a Pod with the annotation davit/hook that an upgrade starts. A chart's hooks are Helm's
// business, and Helm rolls back after them.
func startsOwnHook(s *Step) bool {
	isOfUpgrade := s.Event == object.PreUpgrade || s.Event == object.PostUpgrade
	return s.Want == decide.Executed && isOfUpgrade && !s.Manifest.IsChartHook()
}

// planWayBack marks the revision, and says beforehand what stands in the way of a rollback.
func planWayBack(d *draft) {
	if !d.Changes || d.recordsNothing || d.isUninstall() {
		return
	}
	ofChart := d.Goal.HasChart()
	d.HooksRan = slices.ContainsFunc(d.History.Current(), func(r *record.Revision) bool { return r.Status != record.Complete && r.MayHaveMigrated(ofChart) })
	hooks := d.StepsWhere(startsOwnHook)
	if len(hooks) > 0 && !d.Revision.Migrates {
		d.amendRevision(func(r *record.Revision) { r.Migrates = true })
	}
	if d.Goal.Action == record.Rollback {
		d.Risks = risksOfRollback(d, ofChart)
	}
	if version := d.Goal.Irreversible; version != "" && bundle.Newer(d.From, d.Goal.Version) && d.Goal.Action != record.Rollback {
		f := finding.Warning(code.Downgrade, object.ID{}, "version %s is marked as irreversible, so %s may not work on the data as it is now", version, d.Goal.Version)
		d.Findings = append(d.Findings, f.WithRemedy("restore the data from a backup that was made before that version"))
	}
	if !d.Request.RollbackOnFailure || d.Goal.Action == record.Install {
		return
	}
	warn := func(format string, args ...any) {
		f := finding.Warning(code.NoRollback, object.ID{}, format, args...)
		d.Findings = append(d.Findings, f.WithRemedy("back up the data first; after a failure, run this again, or 'rollback' if you know that the data allows it"))
	}
	switch {
	case d.Revision.Irreversible != "":
		warn("version %s is irreversible, so a failure is not rolled back", d.Revision.Irreversible)
	case d.HooksRan:
		warn("an earlier run has started a hook, which may have changed data, so a failure is not rolled back")
	case len(hooks) > 0:
		warn("a failure is not rolled back once the hook %s has started, which may change data", hooks[0].ID)
	}
}

// risksOfRollback says why the version that is restored may not work on the data as it is now.
func risksOfRollback(d *draft, ofChart bool) []string {
	var risks []string
	if version := d.Goal.Irreversible; version != "" {
		risks = append(risks, fmt.Sprintf("version %s is marked as irreversible", version))
	}
	for _, r := range d.History.Revisions {
		// To go on with a rollback that was cut off asks for nothing new.
		isThisRollback := r.Action == record.Rollback && r.Status != record.Complete && r.Restores == d.Goal.Restores
		if r.Number > d.Goal.Restores && !isThisRollback && r.MayHaveMigrated(ofChart) {
			return append(risks, fmt.Sprintf("revision %d, of version %s, has started a hook that may have changed data", r.Number, r.Version))
		}
	}
	return risks
}
