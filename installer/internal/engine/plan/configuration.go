package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about Secrets and ConfigMaps, and the running pods that have read them.

func decideConfiguration(d *draft) {
	decideStalePods(d)
	decideLeftovers(d)
}

// changedKeys lists the keys of a Secret or a ConfigMap whose values the step changes.
func changedKeys(s *Step) []string {
	onlyRestores := s.Live == nil && s.Entry != nil
	isSpared := s.Reason == decide.InUse || s.Reason == decide.NotOurs
	if !s.ID.Traits().HoldsKeys || !s.Writes() || isSpared || onlyRestores {
		return nil
	}
	if s.IsDropped() {
		return object.Keys(s.Live.Map("data"), s.Live.Map("binaryData"))
	}
	before, after := s.Result.Live, shape.Of(s.Manifest, nil).Normalize(s.Result.Merged)
	var changed []string
	for _, field := range []string{"data", "binaryData"} {
		for _, key := range object.Keys(before.Map(field), after.Map(field)) {
			if !object.Equal(before.Get(field, key), after.Get(field, key)) {
				changed = append(changed, key)
			}
		}
	}
	return changed
}

// keepsItsPods reports whether the step is a workload whose running pods will go on as they are.
func keepsItsPods(s *Step) bool {
	stays := !s.IsDropped() && s.Result.Live != nil
	if !stays || s.Live.PodFinished() || !s.Result.Merged.KeepsPodsRunning() {
		return false
	}
	return !s.ChangesPods() || !s.CanRestart() && s.LeavesDependents()
}

// decideStalePods finds the workloads whose pods would go on with old configuration, and restarts them or warns.
// The revision notes them, so that a later run can still restart them, after a crash too.
func decideStalePods(d *draft) {
	changed := map[object.ID][]string{}
	for _, s := range d.Steps {
		if keys := changedKeys(s); keys != nil {
			changed[s.ID] = keys
		}
	}
	for _, s := range d.Steps {
		if s.Live.PodSpecPath() == nil {
			continue
		}
		sources, atStart := changedSources(d, s.Live, changed)
		noted, entry := d.Decider.Ledger.NotedStale(s.Live)
		if len(sources) == 0 && noted == nil || !keepsItsPods(s) {
			continue
		}
		isUnfinished := noted != nil && noted.Status != record.Complete
		s.stalePods, s.needsRestart = s.Live.TemplateDigest(), !d.Request.NoRestart && (atStart || isUnfinished && entry.NeedsRestart)
		if (d.Request.Restart || s.needsRestart) && s.CanRestart() {
			s.Merge.Restart = &decide.Restart{Template: s.stalePods, At: d.Goal.Now}
			d.decide(s)
			d.Findings = append(d.Findings, finding.Notice(code.Restarts, s.ID, "rolls its pods, which have read the old %s", describeSources(sources)))
		} else if len(sources) > 0 || isUnfinished {
			d.Findings = append(d.Findings, staleWarning(s, sources))
		}
	}
}

// changedSources names what a workload reads of the changed configuration. atStart is set if its running pods will never see some of that.
func changedSources(d *draft, workload object.Object, changed map[object.ID][]string) (names []string, atStart bool) {
	if len(changed) == 0 {
		return nil, false
	}
	for _, reading := range workload.Readings() {
		if !slices.ContainsFunc(changed[reading.Of], reading.Covers) {
			continue
		}
		// The kubelet does not watch an immutable object, even for its successor.
		atStart = atStart || reading.AtStart || d.Objects[reading.Of].Live["immutable"] == true
		if name := reading.Of.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, atStart
}

func describeSources(sources []string) string {
	if len(sources) == 0 {
		return "configuration"
	}
	return english.Some(sources, finding.MaxKeys)
}

func staleWarning(s *Step, sources []string) finding.Finding {
	f, workload := finding.Warning(code.StalePods, s.ID, "its pods are not restarted, and may go on with the old %s", describeSources(sources)), s.Result.Merged
	switch {
	case s.CanRestart():
		return f.WithRemedy("pass %s, now or in another run", option.Restart)
	case workload.IsPartitioned():
		return f.WithRemedy("lower its partition to 0, and run this again with %s", option.Restart)
	case workload.IsDormant():
		return f.WithRemedy("it is paused: %s, and run this again with %s", health.Release(workload), option.Restart)
	case workload.Hold() != "":
		return f.WithRemedy("it %s: %s", workload.Hold(), health.Release(workload))
	}
	return f.WithRemedy("delete its pods, and run this again")
}

// goesBeforeRestart reports whether a step deletes optional configuration, which restarted pods must no longer find.
func goesBeforeRestart(d *draft, s *Step) bool {
	return s.IsDropped() && changedKeys(s) != nil && slices.ContainsFunc(d.Steps, func(reader *Step) bool {
		return reader.Merge.Restart != nil && reader.Manifest.ReadsOptionally(s.ID)
	})
}

// usersRule says what becomes of dropped configuration that pods may use. A rerun writes nothing, so what an earlier
// run has left for them is not even looked at until decideLeftovers has found other work.
func usersRule(d *draft, id object.ID) decide.UserRule {
	e := d.Decider.Ledger.Provenance(id, nil, d.Objects[id].Live).Entry
	if isSparedByPlan(d, id) || e != nil && e.InUse {
		return decide.AssumeUsed
	}
	return lookAtUsers(d)
}

func isSparedByPlan(d *draft, id object.ID) bool {
	return d.Request.Approval != nil && slices.Contains(d.Request.Approval.Spared, id)
}

func lookAtUsers(d *draft) decide.UserRule {
	if d.Request.Wait {
		return decide.DeleteAfterRollout
	}
	return decide.KeepIfUsed
}

// decideLeftovers looks again at the configuration that earlier runs have left for pods, if this one has other work.
func decideLeftovers(d *draft) {
	latest := d.History.Latest()
	if latest == nil || !d.Request.Upgrade {
		return
	}
	hasNewGoal := latest.Status != record.Complete || !latest.IsOf(d.Goal.Version, d.Goal.Source) || !latest.Settings.Equal(d.Goal.Settings)
	if !hasNewGoal && !slices.ContainsFunc(d.Steps, writes) {
		return
	}
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.Reason == decide.InUse && s.Entry.InUse && !isSparedByPlan(d, s.ID) }) {
		s.Removal.Users = lookAtUsers(d)
		d.decide(s)
	}
}
