package object

import "slices"

// Webhook is one element of a webhook configuration.
type Webhook struct {
	Object
	// Configuration is the object that holds it.
	Configuration ID
}

// Webhooks lists the webhooks of a configuration. Any other object has none.
func (o Object) Webhooks() []Webhook {
	if !o.Traits().Webhooks {
		return nil
	}
	var hooks []Webhook
	for _, hook := range o.Maps("webhooks") {
		hooks = append(hooks, Webhook{hook, o.ID()})
	}
	return hooks
}

// Name is the one by which the API server's errors know the webhook.
func (w Webhook) Name() string { return w.Str("name") }

// Service is the one that the API server calls. It has no name if the webhook is at a URL.
func (w Webhook) Service() ID {
	service := w.Map("clientConfig", "service")
	return NewID(Service, service.Str("namespace"), service.Str("name"))
}

// Guards reports whether the webhook may be asked about an operation, such as "DELETE", on a resource.
func (w Webhook) Guards(operation, group, resource string) bool {
	return slices.ContainsFunc(w.Maps("rules"), func(rule Object) bool {
		lists := func(field, value string) bool {
			return slices.ContainsFunc(rule.Strings(field), func(listed string) bool { return listed == value || listed == "*" || listed == "*/*" })
		}
		return lists("operations", operation) && lists("apiGroups", group) && lists("resources", resource)
	})
}

// Exemption takes some objects out of a webhook's sight, for as long as a run needs to repair it.
// It is one more requirement in a selector, so it narrows what the webhook sees and changes nothing else.
type Exemption struct {
	selector, label string
	values          []any
}

// exemptionTag is among the values of every exemption, so that one which a killed run has left can be found.
// It is part of the stored format.
const exemptionTag = "davit-exempts-for-repair"

// ExemptRecord is the exemption of the record and the Lease.
func ExemptRecord() Exemption {
	return Exemption{"objectSelector", RecordLabel, []any{"revision", "replacement", "part", "lease", "note", exemptionTag}}
}

// ExemptNamespace is the exemption of all that is in a namespace.
func ExemptNamespace(name string) Exemption {
	return Exemption{"namespaceSelector", namespaceNameLabel, []any{name, exemptionTag}}
}

// AddTo returns a configuration in which the named webhook has the exemption.
func (e Exemption) AddTo(configuration Object, webhook string) Object {
	requirement := map[string]any{"key": e.label, "operator": "NotIn", "values": e.values}
	return configuration.Rewrite([]string{"webhooks", Each}, func(v any) any {
		hook := AsMap(v)
		requirements := hook.List(e.selector, "matchExpressions")
		if hook["name"] != webhook || slices.ContainsFunc(requirements, func(r any) bool { return Equal(r, requirement) }) {
			return v
		}
		return hook.With(append(slices.Clip(requirements), requirement), e.selector, "matchExpressions").Get()
	})
}

// RemoveFrom returns a configuration in which no webhook has an exemption of this sort.
func (e Exemption) RemoveFrom(configuration Object) Object {
	return configuration.Rewrite([]string{"webhooks", Each, e.selector}, func(v any) any {
		selector := AsMap(v)
		requirements := selector.List("matchExpressions")
		others := slices.DeleteFunc(slices.Clone(requirements), func(r any) bool { return slices.Contains(AsMap(r).Strings("values"), exemptionTag) })
		switch len(others) {
		case len(requirements):
			return v
		case 0:
			return selector.With(nil, "matchExpressions").Get()
		}
		return selector.With(others, "matchExpressions").Get()
	})
}

// WithoutExemptions returns a configuration as it was before any was added.
func (o Object) WithoutExemptions() Object {
	return ExemptRecord().RemoveFrom(ExemptNamespace("").RemoveFrom(o))
}

// FailsClosed reports whether a request is refused while the webhook cannot be called.
func (w Webhook) FailsClosed() bool { return w.Str("failurePolicy") != "Ignore" }

// Selects reports whether the webhook's object selector lets it see an object.
func (w Webhook) Selects(o Object) bool {
	selector := w.Map("objectSelector").AsSelector()
	return selector == nil || selector.Matches(o.Labels())
}

// IsIn reports whether any webhook of a configuration has an exemption of this sort.
func (e Exemption) IsIn(configuration Object) bool {
	return !Equal(e.RemoveFrom(configuration), configuration)
}

// IsOfRecord tells the exemption of the record from that of a namespace.
func (e Exemption) IsOfRecord() bool { return e.label == RecordLabel }

// SelectsNamespace reports whether the webhook's namespace selector lets it see into a namespace.
func (w Webhook) SelectsNamespace(namespace Object) bool {
	selector := w.Map("namespaceSelector").AsSelector()
	return selector == nil || selector.Matches(namespace.With(namespace.Name(), "metadata", "labels", namespaceNameLabel).Labels())
}

// namespaceNameLabel is one that the server gives every namespace.
const namespaceNameLabel = "kubernetes.io/metadata.name"

// WithoutExemptions is the webhook as it was before any was added.
func (w Webhook) WithoutExemptions() Webhook {
	w.Object = Object{"webhooks": []any{w.Get()}}.WithoutExemptions().Maps("webhooks")[0]
	return w
}
