package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Webhooks names the admission webhooks that the object holds, or is to hold.
func (s *Step) Webhooks() []string {
	var names []string
	for _, hook := range slices.Concat(s.Manifest.Maps("webhooks"), s.Live.Maps("webhooks")) {
		names = append(names, hook.Str("name"))
	}
	return names
}

// OwnWebhookDown reports whether err is a failure to call a webhook that this installation runs.
func (p *Plan) OwnWebhookDown(err error) bool {
	name, failed := kube.FailedWebhook(err)
	if !failed {
		return p.ownConversionDown(err)
	}
	isRegistered := slices.ContainsFunc(p.registered, func(hook object.Webhook) bool { return hook.Name() == name })
	return isRegistered || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.ID.Traits().Webhooks && slices.Contains(s.Webhooks(), name) })
}

// findRegistered notes the webhooks that the application has registered by itself, while a workload of its is down.
func (p *Plan) findRegistered() []Question {
	isDown := func(s Step) bool {
		return s.Manifest != nil && s.LeavesDependents() && s.Live.KeepsPodsRunning() && !s.Live.HasReadyPods()
	}
	if !slices.ContainsFunc(p.Steps, isDown) || !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Writes() }) {
		return nil
	}
	q := inquiry{answers: p.Answers}
	for _, hook := range askList(&q, p.Answers.Webhooks, ClusterWebhooks{}) {
		if p.wanted[hook.Service()] && !p.tracked[hook.Configuration] {
			p.registered = append(p.registered, hook)
		}
	}
	return q.open
}

// mergeWebhooks merges a configuration without the exemptions that a killed run has left in it, and so removes them.
func (d *decider) mergeWebhooks(s *Step, from origin) {
	unexempted := s.Live.WithoutExemptions()
	if d.merge(s, from, unexempted); !object.Equal(unexempted, s.Live) {
		s.Result.Live = shape.Of(s.Manifest, nil).Normalize(s.Live)
	}
}

// FailedWebhook is the application's admission webhook that the server could not call, if that is the error.
// It may be the bundle's, or one of the Strays.
func (p *Plan) FailedWebhook(err error) (object.Webhook, bool) {
	name, failed := kube.FailedWebhook(err)
	if !failed {
		return object.Webhook{}, false
	}
	for _, hook := range slices.Concat(p.OwnWebhooks(), p.Strays) {
		if hook.Name() == name {
			return hook, true
		}
	}
	return object.Webhook{}, false
}

// OwnWebhooks lists the webhooks that the bundle holds, as the run leaves them, and those that the application has registered.
func (p *Plan) OwnWebhooks() []object.Webhook {
	hooks := slices.Clone(p.registered)
	for i := range p.Steps {
		if s := &p.Steps[i]; s.ID.Traits().Webhooks {
			hooks = append(hooks, s.Result.Merged.Webhooks()...)
		}
	}
	return hooks
}

// IsInForce reports whether the configuration of one of OwnWebhooks existed before the run.
func (p *Plan) IsInForce(hook object.Webhook) bool {
	configuration := p.Step(hook.Configuration)
	return configuration == nil || configuration.Live != nil
}

// Repairs reports whether the run writes any part of a webhook's backend.
func (p *Plan) Repairs(hook object.Webhook) bool {
	return slices.ContainsFunc(p.Backend(hook), func(i int) bool { return p.Steps[i].Writes() })
}

// Backend lists the steps of what answers for a webhook: its Service, the workloads behind that, and their
// accounts and configuration.
func (p *Plan) Backend(hook object.Webhook) []int {
	service := p.Step(hook.Service())
	if service == nil || service.Manifest == nil {
		return nil
	}
	parts := []object.ID{service.ID}
	for i := range p.Steps {
		if s := &p.Steps[i]; s.Hook == "" && selects(service.Result.Merged, s.Result.Merged) {
			account := object.NewID(object.ServiceAccount, s.ID.Namespace, s.Result.Merged.PodTemplate().Str("spec", "serviceAccountName"))
			parts = slices.Concat(parts, []object.ID{s.ID, account}, s.Result.Merged.PodNeeds())
		}
	}
	var steps []int
	for _, id := range parts {
		if i, held := p.index[id]; held {
			steps = append(steps, i)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(steps)))
}
