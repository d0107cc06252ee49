package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file orders removals, so that nothing is left waiting for a controller or a webhook that has gone.

// isGoing reports whether the run deletes an object, or finds that an earlier one has.
func (s *Step) isGoing() bool { return s.Manifest == nil && s.Verb != LeftInPlace }

func (s *Step) runsPods() bool { return s.ID.Traits().PodSpec != nil && !s.ID.Traits().OnlyTemplate }

// lastSeen is an outgoing object as it is or, if it is gone, as it was recorded.
func (s *Step) lastSeen() object.Object {
	if s.Live != nil {
		return s.Live
	}
	return s.Recorded.Manifest
}

// findStrays notes the webhooks that outlive a Service of ours, as those do that an application registers when it runs.
func (p *Plan) findStrays() []Question {
	going := map[object.ID]bool{}
	losesService := false
	for i := range p.Steps {
		if s := &p.Steps[i]; s.isGoing() {
			going[s.ID], losesService = true, losesService || s.ID.Traits().RoutesToPods
		}
	}
	if !losesService {
		return nil
	}
	q := inquiry{answers: p.Answers}
	for _, hook := range askList(&q, p.Answers.Webhooks, ClusterWebhooks{}) {
		if !going[hook.Service()] || going[hook.Configuration] || p.wanted[hook.Configuration] {
			continue
		}
		if !slices.ContainsFunc(p.Strays, func(other object.Webhook) bool { return other.Configuration == hook.Configuration }) {
			f := Warning(code.WebhookStays, hook.Configuration, "stays, and calls %s, which is deleted", hook.Service())
			f.Remedy = "unless the application removes it as it stops: kubectl delete " + hook.Configuration.ForKubectl()
			p.Findings = append(p.Findings, f)
		}
		p.Strays = append(p.Strays, hook)
	}
	return q.open
}

// moveRemovals takes outgoing objects out of their usual stage where what exists calls for it.
func (p *Plan) moveRemovals() {
	var going []*Step
	for i := range p.Steps {
		if s := &p.Steps[i]; s.isGoing() && stage.RemoveWorkloads <= s.Stage && s.Stage <= stage.RemoveConfiguration {
			going = append(going, s)
		}
	}
	losesControllers := slices.ContainsFunc(going, (*Step).runsPods)
	for _, s := range going {
		traits := s.ID.Traits()
		switch {
		case p.backsStray(s):
			s.Stage = stage.RemoveWebhookBackends
		case traits.Authorizes && len(p.Strays) > 0 && !p.strayGuards(s):
			s.Stage = stage.RemoveLastRights
		case losesControllers && len(s.Live.AwaitedFinalizers()) > 0 && !traits.Authorizes && !traits.HoldsData:
			// A workload with a finalizer may itself be the controller of the others.
			if s.Stage = stage.RemoveFinalized; s.runsPods() {
				s.turn = 1
			}
		}
	}
	orderAggregatedRoles(going)
}

// backsStray reports whether an outgoing object is the Service of a webhook that stays, or runs that Service's pods.
func (p *Plan) backsStray(s *Step) bool {
	return slices.ContainsFunc(p.Strays, func(hook object.Webhook) bool {
		return s.ID == hook.Service() || selects(p.Step(hook.Service()).lastSeen(), s.lastSeen())
	})
}

func selects(service, workload object.Object) bool {
	selector := service.Selector()
	makesPodsThere := workload.PodSpecPath() != nil && workload.Namespace() == service.Namespace()
	return selector != nil && makesPodsThere && selector.Matches(workload.PodLabels())
}

func (p *Plan) strayGuards(s *Step) bool {
	return slices.ContainsFunc(p.Strays, func(hook object.Webhook) bool { return hook.Guards("DELETE", s.ID.Group, s.Resource.Plural) })
}

// orderAggregatedRoles gives each aggregated ClusterRole a turn before its parts. When a part goes, the
// cluster applies the role's new rules, which makes the role again if it has just been deleted.
func orderAggregatedRoles(going []*Step) {
	aggregated := slices.DeleteFunc(slices.Clone(going), func(s *Step) bool { return !isAggregated(s.Live) })
	// Each pass settles one more level of roles that are themselves parts.
	for range aggregated {
		for _, role := range aggregated {
			role.turn = min(role.turn, -1)
			for _, part := range aggregated {
				if part != role && aggregates(role.Live, part.Live) {
					role.turn = min(role.turn, part.turn-1)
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
func (w *scheduler) scheduleTeardown() {
	finalized, stopping := map[slot][]int{}, map[slot][]int{}
	var lastNeeded stage.Stage
	for i := range w.Steps {
		if s := &w.Steps[i]; s.Verb == Deleted && (s.ID.Traits().Authorizes || isNamespace(s.ID)) {
			lastNeeded = max(lastNeeded, s.Stage)
		}
	}
	for i := range w.Steps {
		s := &w.Steps[i]
		if !s.isGoing() {
			continue
		}
		after := slot{stage: s.Stage, turn: s.Turn(), after: true}
		comesFirst := s.Stage == stage.MakeWay || s.Stage == stage.RemoveFinalized
		awaitsItself := w.Request.Purge && s.NeedsControllerToGo()
		needsWait := len(s.Live.AwaitedFinalizers()) > 0 && !awaitsItself && !isNamespace(s.ID)
		if needsWait && (comesFirst || w.Request.Command == Uninstall) {
			finalized[after] = append(finalized[after], i)
		}
		// An earlier run that was cut off may have deleted it a moment ago.
		mayHavePods := s.Writes() || w.History.Latest().Status != record.Complete
		if s.runsPods() && mayHavePods && (s.Stage == stage.MakeWay || s.Stage < lastNeeded) {
			stopping[after] = append(stopping[after], i)
		}
	}
	for at, steps := range finalized {
		w.addSharedAt(at, AwaitFinalizers, steps)
	}
	for at, steps := range stopping {
		w.addSharedAt(at, AwaitPodsGone, steps)
	}
}
