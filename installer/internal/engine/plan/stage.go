package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// Stage is a group of steps that run in parallel.
type Stage int

// The stages, in order.
const (
	Foundations Stage = iota
	Configuration
	// Bindings follow their roles, which a user who may not bind everything needs to find.
	Bindings
	PreHooks
	Workloads
	// Switch holds the Services that turn to a replaced Deployment's pods once these are ready.
	Switch
	CustomResources
	// Extensions would block earlier stages while nothing serves them.
	Extensions
	PostHooks
	Removal
)

var stages = map[object.Type]Stage{
	object.Namespace:          Foundations,
	object.CRD:                Foundations,
	object.RoleBinding:        Bindings,
	object.ClusterRoleBinding: Bindings,
	object.Service:            Workloads,
	object.Ingress:            Workloads,
	object.APIService:         Extensions,
	object.MutatingWebhooks:   Extensions,
	object.ValidatingWebhooks: Extensions,

	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: Workloads,
}

func stageOf(o object.Object, exists bool) Stage {
	stage, listed := stages[o.Type()]
	switch {
	case exists && o.Traits().Webhooks:
		return Configuration
	case o.Type() == object.Secret && o["type"] == "kubernetes.io/service-account-token":
		return Bindings // its controller deletes it if its account is missing
	case listed:
		return stage
	case o.PodSpecPath() != nil:
		return Workloads
	case object.TraitsOf(o.Type()).Custom:
		return CustomResources
	}
	return Configuration
}

// RemovalRank orders deletions: first what others call, then custom resources while their
// controller still runs, then the rest in the reverse of the order of creation.
func (s *Step) RemovalRank() int {
	switch stage := stageOf(s.Recorded.Manifest, false); {
	case stage == CustomResources:
		return 0
	case s.ID.Type() == object.CRD:
		return 1
	case stage == Extensions:
		return 2
	case stage == Workloads:
		return 3
	case s.ID.Type() == object.Namespace:
		return 5
	}
	return 4
}

// sortSteps keeps the printed order the same from run to run, whatever exists.
func (p *Plan) sortSteps() {
	rank := func(s *Step) int {
		switch {
		case s.Manifest == nil:
			return int(Removal) + s.RemovalRank()
		case s.Hook != "":
			return int(s.Stage)
		case s.ID.Type() == object.Namespace:
			return -1
		}
		return int(stageOf(s.Manifest, false))
	}
	ranks := make(map[*Step]int, len(p.Steps))
	for _, s := range p.Steps {
		ranks[s] = rank(s)
	}
	slices.SortStableFunc(p.Steps, func(a, b *Step) int { return cmp.Or(ranks[a]-ranks[b], a.ID.Compare(b.ID)) })
}

// deferSwitches holds back each Service that turns to the pods of a workload being replaced.
func (p *Plan) deferSwitches() {
	for _, workload := range p.Steps {
		if workload.Manifest.PodSpecPath() == nil || workload.Verb != Replaced && workload.Journal == nil {
			continue
		}
		for _, s := range p.Steps {
			if s.ID.Type() != object.Service || s.ID.Namespace != workload.ID.Namespace || s.Live == nil || s.Manifest == nil {
				continue
			}
			if selector := s.Result.Merged.Selector(); selector != nil && selector.Matches(workload.Result.Intent.PodLabels()) {
				s.Stage = Switch
			}
		}
	}
}
