package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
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
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.ID.Traits().Webhooks && slices.Contains(s.Webhooks(), name) })
}
