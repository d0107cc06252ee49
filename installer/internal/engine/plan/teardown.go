package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file orders removals, so that nothing is left waiting for a controller or a webhook that has gone.

// isGoing reports whether the run deletes an object, or finds that an earlier one has.
func isGoing(s *Step) bool { return s.IsDropped() && s.Verb() != decide.LeftInPlace }

func runsPods(s *Step) bool { return s.ID.Traits().PodSpec != nil && !s.ID.Traits().OnlyTemplate }

// lastSeen is an outgoing object as it is or, if it is gone, as it was recorded.
func lastSeen(s *Step) object.Object {
	if s.Live != nil {
		return s.Live
	}
	return s.Entry.Manifest
}

// planRemovals takes outgoing objects out of their usual stage where what exists calls for it.
func planRemovals(d *draft) {
	findStrays(d)
	makeWay(d)
	going := d.StepsWhere(func(s *Step) bool {
		return isGoing(s) && stage.RemoveWorkloads <= s.Stage && s.Stage <= stage.RemoveConfiguration
	})
	losesControllers := slices.ContainsFunc(going, runsPods)
	for _, s := range going {
		traits := s.ID.Traits()
		isGuarded := slices.ContainsFunc(d.Webhooks.Strays, func(hook object.Webhook) bool { return hook.Guards("DELETE", s.ID.Group, s.Resource.Plural) })
		switch {
		case backsStray(d, s):
			s.Stage = stage.RemoveWebhookBackends
		case traits.Authorizes && len(d.Webhooks.Strays) > 0 && !isGuarded:
			s.Stage = stage.RemoveLastRights
		case losesControllers && len(s.Live.AwaitedFinalizers()) > 0 && !traits.Authorizes && !traits.HoldsData:
			s.Stage = stage.RemoveFinalized
			if runsPods(s) {
				s.Turn = 1 // it may itself be the controller of the others
			}
		}
	}
	orderAggregatedRoles(going)
}

// findStrays notes the webhooks that outlive a Service of ours, as those do that an application registers when it runs.
func findStrays(d *draft) {
	going := map[object.ID]bool{}
	losesService := false
	for _, s := range d.StepsWhere(isGoing) {
		going[s.ID], losesService = true, losesService || s.ID.Traits().RoutesToPods
	}
	if !losesService {
		return
	}
	named := map[object.ID]bool{}
	for _, hook := range d.q.ClusterWebhooks() {
		if !going[hook.Service()] || going[hook.Configuration] || d.Decider.Inventory.Wants(hook.Configuration) {
			continue
		}
		if !named[hook.Configuration] {
			f := finding.Warning(code.WebhookStays, hook.Configuration, "stays, and calls %s, which is deleted", hook.Service())
			d.Findings = append(d.Findings, f.WithRemedy("unless the application removes it as it stops: kubectl delete %s", hook.Configuration.ForKubectl()))
		}
		d.Webhooks.Strays, named[hook.Configuration] = append(d.Webhooks.Strays, hook), true
	}
}

// backsStray reports whether an outgoing object is the Service of a webhook that stays, or runs that Service's pods.
func backsStray(d *draft, s *Step) bool {
	return slices.ContainsFunc(d.Webhooks.Strays, func(hook object.Webhook) bool {
		return s.ID == hook.Service() || lastSeen(d.index[hook.Service()]).SendsTo(lastSeen(s))
	})
}

// orderAggregatedRoles gives each aggregated ClusterRole a turn before its parts. When a part goes, the
// cluster applies the role's new rules, which makes the role again if it has just been deleted.
func orderAggregatedRoles(going []*Step) {
	aggregated := slices.DeleteFunc(slices.Clone(going), func(s *Step) bool { return !origin.IsAggregated(s.Live) })
	// Each pass orders one more level of roles that are themselves parts.
	for range aggregated {
		for _, role := range aggregated {
			role.Turn = min(role.Turn, -1)
			for _, part := range aggregated {
				if part != role && aggregates(role.Live, part.Live) {
					role.Turn = min(role.Turn, part.Turn-1)
				}
			}
		}
	}
}

func aggregates(role, part object.Object) bool {
	return slices.ContainsFunc(role.Maps("aggregationRule", "clusterRoleSelectors"), func(raw object.Object) bool {
		selector := raw.AsSelector()
		return selector != nil && selector.Matches(part.Labels())
	})
}

// scheduleTeardown adds the waits between removals: for finalizers, and for the pods that still need what goes next.
func scheduleTeardown(w *scheduler) {
	finalized, stopping := map[slot][]*decide.Step{}, map[slot][]*decide.Step{}
	var lastNeeded stage.Stage
	for _, s := range w.Steps {
		if s.Action == decide.Delete && (s.ID.Traits().Authorizes || s.ID.IsNamespace()) {
			lastNeeded = max(lastNeeded, s.Stage)
		}
	}
	// An earlier run that was cut off may have deleted a workload a moment ago.
	followsUnfinishedRun := w.History.Latest() != w.History.Completed()
	for _, s := range w.StepsWhere(isGoing) {
		after := slot{stage: s.Stage, turn: s.Turn, after: true}
		comesFirst := s.Stage == stage.MakeWay || s.Stage == stage.RemoveFinalized
		needsWait := len(s.Live.AwaitedFinalizers()) > 0 && !op.NeedsControllerToGo(&s.Step) && !s.ID.IsNamespace()
		if needsWait && (comesFirst || w.isUninstall() || w.isOutgoingComponent(s)) {
			finalized[after] = append(finalized[after], &s.Step)
		}
		mayHavePods := runsPods(s) && (s.Writes() || followsUnfinishedRun)
		if mayHavePods && (s.Stage == stage.MakeWay || s.Stage < lastNeeded) {
			stopping[after] = append(stopping[after], &s.Step)
		}
		if s.ID.IsNamespace() && s.Writes() && w.Request.Purge {
			w.add(slot{stage: stage.AwaitNamespaces}, op.AwaitNamespace{Step: &s.Step})
		}
	}
	for at, steps := range finalized {
		w.add(at, op.AwaitFinalizers{Steps: steps, ControllersRun: at.stage < stage.RemoveWorkloads})
	}
	for at, steps := range stopping {
		w.add(at, op.AwaitPodsGone{Steps: steps})
	}
}
