// Package webhook knows the application's own webhooks. While one of them is down it may refuse the very run that repairs it.
package webhook

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// Own is the webhooks that an application runs.
type Own struct {
	// Admission holds those of the bundle, as they are and as they will be, and those that the application has registered by itself.
	Admission []object.Webhook
	// Strays are the ones that stay, though they call a Service that the run deletes.
	Strays []object.Webhook
	// Converted are the kinds of the bundle's CRDs, which may have a conversion webhook.
	Converted []object.Type
}

// IsDown reports whether an error is a failure to call a webhook that the run may bring back.
func (o Own) IsDown(err error) bool {
	refusal := kube.RefusalOf(err)
	switch refusal.Reason {
	case kube.WebhookDown:
		_, isOwn := named(o.Admission, refusal.Name)
		return isOwn
	case kube.ConversionDown:
		return slices.ContainsFunc(o.Converted, func(kind object.Type) bool { return kind.String() == refusal.Name })
	default:
		return false
	}
}

// Failed is the admission webhook that the server could not call, if that is the error. It may be one of the Strays.
func (o Own) Failed(err error) (object.Webhook, bool) {
	name, hasFailed := kube.FailedWebhook(err)
	if !hasFailed {
		return object.Webhook{}, false
	}
	return named(slices.Concat(o.Admission, o.Strays), name)
}

func named(hooks []object.Webhook, name string) (object.Webhook, bool) {
	i := slices.IndexFunc(hooks, func(hook object.Webhook) bool { return hook.Name() == name })
	if i < 0 {
		return object.Webhook{}, false
	}
	return hooks[i], true
}
