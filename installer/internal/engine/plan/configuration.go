package plan

import (
	"slices"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// This file is about Secrets and ConfigMaps, and the running pods that have read them.

// changedKeys lists the keys of a Secret or a ConfigMap whose values the step changes.
func (s *Step) changedKeys() []string {
	onlyRestores := s.Live == nil && s.Recorded != nil
	if !s.ID.Traits().HoldsKeys || !s.Writes() || s.InUse || s.Foreign || onlyRestores {
		return nil
	}
	if s.Manifest == nil {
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
func (s *Step) keepsItsPods() bool {
	stays := s.Manifest != nil && s.Result.Live != nil && !s.Foreign
	if !stays || s.Live.PodFinished() || !s.Result.Merged.KeepsPodsRunning() {
		return false
	}
	return !s.ChangesPods() || !s.canRestart() && s.LeavesDependents()
}

// canRestart reports whether a change of the workload's template makes it replace all its pods.
func (s *Step) canRestart() bool {
	return s.LeavesDependents() && s.Result.Merged.Hold() == "" && !s.Result.Merged.IsPartitioned()
}

func templateDigest(workload object.Object) string { return object.Digest(workload.PodTemplate())[:16] }

// decideStalePods finds the workloads whose pods would go on with old configuration, and restarts them or warns.
// The revision notes them, so that a later run can still restart them, after a crash too.
func (p *Plan) decideStalePods() (questions []Question) {
	changed := map[object.ID][]string{}
	for i := range p.Steps {
		if keys := p.Steps[i].changedKeys(); keys != nil {
			changed[p.Steps[i].ID] = keys
		}
	}
	for i := range p.Steps {
		s := &p.Steps[i]
		noted := p.notingStalePods(s)
		if len(changed) == 0 && noted == nil || !s.keepsItsPods() {
			continue
		}
		sources := changedSources(s.Live, changed)
		if len(sources) == 0 && noted == nil {
			continue
		}
		s.stalePods = templateDigest(s.Live)
		if p.Request.Restart && s.canRestart() {
			questions = append(questions, p.decideAnew(s)...)
		} else if len(sources) > 0 || noted.Status != record.Complete {
			s.Findings = append(s.Findings, staleWarning(s, sources))
		}
	}
	return questions
}

func changedSources(workload object.Object, changed map[object.ID][]string) []string {
	var names []string
	for _, reading := range workload.Readings() {
		if name := reading.Of.String(); slices.ContainsFunc(changed[reading.Of], reading.Covers) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// notingStalePods is the latest revision that found a workload's pods stale, if they have not been restarted since.
func (p *Plan) notingStalePods(s *Step) *record.Revision {
	for _, r := range slices.Backward(p.History.Current()) {
		if e := p.entries[r.Number][s.ID]; e != nil && e.StalePods != "" && e.StalePods == templateDigest(s.Live) {
			return r
		}
	}
	return nil
}

func staleWarning(s *Step, sources []string) Finding {
	what := "configuration"
	if len(sources) > 0 {
		what = english.Some(sources, maxKeys)
	}
	f := Warning(code.StalePods, s.ID, "its pods are not restarted, and may go on with the old %s", what)
	switch {
	case s.canRestart():
		f.Remedy = "pass --restart-on-config-change, now or in another run"
	case s.Result.Merged.IsPartitioned():
		f.Remedy = "lower its partition to 0, and run this again with --restart-on-config-change"
	case s.Result.Merged.IsDormant():
		f.Remedy = "it is paused: " + health.Release(s.Result.Merged) + ", and run this again with --restart-on-config-change"
	case s.Result.Merged.Hold() != "":
		f.Remedy = "it " + s.Result.Merged.Hold() + ": " + health.Release(s.Result.Merged)
	default:
		f.Remedy = "delete its pods, and run this again"
	}
	return f
}

// restartStalePods does to a merged workload what 'kubectl rollout restart' does, unless someone just has.
func (d *decider) restartStalePods(s *Step) {
	if s.stalePods == "" || !d.Request.Restart || !s.canRestart() || s.stalePods != templateDigest(s.Live) {
		return
	}
	s.Result.Merged = s.Result.Merged.With(d.Now.Format(time.RFC3339Nano), "spec", "template", "metadata", "annotations", object.RestartedAnnotation)
}

// spareIfInUse leaves outgoing configuration in place while pods use it, or they could not start again.
func (d *decider) spareIfInUse(s *Step) {
	if !s.ID.Traits().HoldsKeys || d.Request.Command == Uninstall {
		return
	}
	if approval := d.Request.Approval; approval != nil && slices.Contains(approval.Spared, s.ID) {
		s.InUse = true
		s.leaveForPods()
		return
	}
	// A rerun writes nothing, so it leaves even this to the next run that has other work.
	if s.Recorded.InUse && !d.changesAnyway {
		s.Verb, s.InUse, s.Quiet, s.Losses, s.Findings = LeftInPlace, true, true, nil, nil
		return
	}
	if s.InUse = slices.ContainsFunc(d.podsIn(s.ID.Namespace), func(pod PodUse) bool {
		return slices.Contains(pod.Needs, s.ID) && !slices.ContainsFunc(pod.Makers, d.isOutgoing) && !d.doesWithout(pod, s.ID)
	}); s.InUse && !d.Request.Wait {
		s.leaveForPods()
	}
}

// doesWithout reports whether the bundle goes on naming configuration in a pod's workload, as optional.
// No rollout would ever end that use.
func (b *basis) doesWithout(pod PodUse, configuration object.ID) bool {
	return slices.ContainsFunc(b.Desired.Objects, func(o object.Object) bool {
		return slices.Contains(pod.Makers, o.ID()) && o.ReadsOptionally(configuration)
	})
}

// goesBeforeRestart reports whether a step deletes optional configuration, which restarted pods must no longer find.
func (p *Plan) goesBeforeRestart(s *Step) bool {
	if !p.Request.Restart || s.Manifest != nil || s.changedKeys() == nil {
		return false
	}
	return slices.ContainsFunc(p.Steps, func(reader Step) bool { return reader.stalePods != "" && reader.Manifest.ReadsOptionally(s.ID) })
}

func (s *Step) leaveForPods() {
	s.Verb, s.Losses, s.Findings = LeftInPlace, nil, nil
	s.warn(code.InUse, "is no longer in the bundle, and stays while pods use it; the next run that changes something deletes it")
}

// podsIn lists a namespace's running pods. Without the right to, it goes by our own workloads that have some.
func (d *decider) podsIn(namespace string) []PodUse {
	answer, _ := ask(&d.inquiry, d.answers.Pods, namespace, RunningPods{namespace})
	if !answer.Denied {
		return answer.Pods
	}
	var pods []PodUse
	for id, seen := range d.Objects {
		if id.Namespace == namespace && seen.Live.Int("status", id.Traits().PodCount) > 0 && !d.Request.Wait {
			pods = append(pods, PodUse{Makers: []object.ID{id}, Needs: seen.Live.PodNeeds()})
		}
	}
	return pods
}

// isOutgoing reports whether the run deletes a workload, or has.
func (b *basis) isOutgoing(id object.ID) bool {
	return b.tracked[id] && !b.wanted[id] && !b.Objects[id].Live.MarkedKeep()
}

// decideLeftovers looks again at the configuration that earlier runs have left for pods, if this one has other work.
func (p *Plan) decideLeftovers() (questions []Question) {
	latest := p.History.Latest()
	if latest == nil {
		return nil
	}
	hasNewGoal := latest.Status != record.Complete || latest.Version != p.Goal.Version || !latest.Settings.Equal(p.Goal.Settings)
	mayPrune := p.Request.Upgrade && p.Request.Command != Status
	if p.changesAnyway = mayPrune && (hasNewGoal || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Writes() })); !p.changesAnyway {
		return nil
	}
	for i := range p.Steps {
		if s := &p.Steps[i]; s.InUse && s.Recorded.InUse {
			questions = append(questions, p.decideAnew(s)...)
		}
	}
	return questions
}
