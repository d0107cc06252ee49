package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file plans how a run gets its record, and a webhook's repair, past that webhook while it is down.

func planExemptions(d *draft, down map[string]bool) {
	listed := map[string]bool{}
	add := func(e op.Exempt) {
		e.IsExpected = down[e.Webhook.Name()]
		// One that is needed, and that a saved plan lacks, stops the run.
		if !listed[e.String()] && (e.IsExpected || d.Request.Approval.Allows(summaryOf(e))) {
			d.Exemptions, listed[e.String()] = append(d.Exemptions, e), true
		}
	}
	for _, hook := range slices.Concat(d.Webhooks.Admission, d.Webhooks.Strays) {
		if !hook.FailsClosed() {
			continue
		}
		if len(recordTrials(d, hook)) > 0 {
			add(op.Exempt{Webhook: hook})
		}
		configuration := d.index[hook.Configuration]
		isNew := configuration != nil && configuration.Live == nil
		if steps := refusedRepairs(d, hook); len(steps) > 0 && !isNew {
			add(op.Exempt{Webhook: hook, For: decisionsOf(steps)})
		}
	}
	for _, e := range d.Exemptions {
		if e.IsExpected {
			d.Findings = append(d.Findings, finding.Notice(code.WebhookDown, e.Webhook.Configuration,
				"its webhook %s is down, so the run exempts %s from it for as long as that takes", e.Webhook.Name(), e.What()))
		}
	}
}

// refusedRepairs lists what a webhook may refuse of its own backend, and of the work that has to come before that.
func refusedRepairs(d *draft, hook object.Webhook) []*Step {
	backend := backendOf(d, hook)
	isRepaired := slices.ContainsFunc(backend, writes)
	return d.StepsWhere(func(s *Step) bool {
		comesBefore := isRepaired && s.Writes() && s.Stage < stage.Workloads && (s.Event != "" || s.IsDropped())
		if s.ID.Namespace != hook.Service().Namespace || !comesBefore && !slices.Contains(backend, s) {
			return false
		}
		isDown := s.Result.Merged.KeepsPodsRunning() && !s.Live.HasReadyPods()
		mayRecover := isRepaired || s.Live.Holds("ReplicaFailure")
		startsPods := s.ChangesPods() || isDown && mayRecover
		return len(trialsOf(d, hook, s)) > 0 || startsPods && len(podTrials(d, hook, s)) > 0
	})
}

// isExempted reports whether a step's pods may need an exemption.
func isExempted(d *draft, s *Step) bool {
	return slices.ContainsFunc(d.Exemptions, func(e op.Exempt) bool {
		return slices.Contains(e.For, &s.Step) && len(podTrials(d, e.Webhook, s)) > 0
	})
}

// hasLeftoverExemption matches a configuration in which a killed run has left one.
func hasLeftoverExemption(s *Step) bool {
	return s.ID.Traits().Webhooks && s.IsOurs() && !object.Equal(s.Live.WithoutExemptions(), s.Live)
}

func scheduleWebhooks(w *scheduler) {
	if slices.ContainsFunc(w.Steps, func(s *Step) bool { return s.Stage == stage.GuardedResources }) {
		w.add(slot{stage: stage.Extensions, after: true}, op.AwaitWebhooks{})
	}
	starting := w.StepsWhere(func(s *Step) bool {
		return s.Event == "" && s.Result.Merged.KeepsPodsRunning() && isExempted(w.draft, s)
	})
	for _, s := range starting {
		w.add(slot{stage: stage.ReviveWebhooks}, op.AdmitPod{Step: &s.Step})
	}
	scheduleEnd(w, slot{stage: stage.ReviveWebhooks, after: true}, op.EndExemptions{Sort: object.ExemptNamespace(""), Starting: decisionsOf(starting)})
}

// scheduleRecordExemptions ends those last, since the Lease has to be renewed until it is released.
func scheduleRecordExemptions(w *scheduler) {
	scheduleEnd(w, slot{stage: stage.EndExemptions}, op.EndExemptions{Sort: object.ExemptRecord()})
}

func scheduleEnd(w *scheduler, at slot, end op.EndExemptions) {
	for _, s := range w.StepsWhere(hasLeftoverExemption) {
		if end.Sort.IsIn(s.Live) {
			end.Leftovers = append(end.Leftovers, s.ID)
		}
	}
	mayBeAdded := slices.ContainsFunc(w.Exemptions, func(e op.Exempt) bool { return (len(e.For) == 0) == end.Sort.IsOfRecord() })
	if mayBeAdded || len(end.Leftovers) > 0 {
		w.add(at, end)
	}
}
