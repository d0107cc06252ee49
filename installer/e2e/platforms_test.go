package e2e

import "testing"

func TestWhatAKSAddsToAWebhookIsNoEdit(t *testing.T) {
	t.Parallel()
	version := func(terms string) string {
		return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS}, webhooks: [{
			name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: hook, namespace: NS}},
			namespaceSelector: {matchExpressions: [` + terms + `]}}]}`
	}
	selector := func(terms string) string {
		return "webhooks: [{name: a.example.com, namespaceSelector: {matchExpressions: [" + terms + "]}}]"
	}
	const (
		name, first, second = "ValidatingWebhookConfiguration/NS", "{key: a, operator: Exists}, ", "{key: b, operator: Exists}, "
		injected            = `{key: control-plane, operator: NotIn, values: ["true"]}, {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}`
	)
	a := newApp(t, version(first), version(second), version(""))
	a.install(1)
	a.patchAs("admissionsenforcer", name, selector(first+injected))
	a.run("install --version 1.0.0").allUpToDate().readOnly().omits("kept")
	a.install(2).omits("kept")
	a.has(name, selector(second+injected))
	a.restore(name)
	a.install(3, "--reset-edits").omits("kept", "overwrote")
	a.has(name, selector(injected))
}

func TestWhatADistributionsControllersAddIsNoEdit(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("web", "a: one"), configMap("web", "a: two"))
	a.install(1)
	a.patchAs("k3s", "ConfigMap/web", "metadata: {labels: {by-k3s: x}}")
	a.patchAs("cluster-policy-controller", "ConfigMap/web", "metadata: {labels: {by-openshift: x}}")
	a.install(2, "--reset-edits").omits("kept", "overwrote")
	a.has("ConfigMap/web", "metadata: {labels: {by-k3s: x, by-openshift: x}}")
}

func TestADefaultOfAnOlderSchemaIsReplacedWhole(t *testing.T) {
	t.Parallel()
	version := func(authDefault, spec string) string {
		schema := `properties: {auth: {type: object, ` + authDefault + ` additionalProperties: {type: string} } }`
		return docs(definition("", crdVersion("v1", true, schema)), widget("v1", "w", spec))
	}
	a := newApp(t, version("default: {anonymous: allowed},", ""), version("", "auth: {oidc: x}"))
	a.install(1)
	a.patchAs("k3s", "Widget/w", "spec: {auth: {added: by-a-controller}}")
	a.install(2).omits("kept")
	a.has("Widget/w", "spec: {auth: {oidc: x, anonymous: null, added: by-a-controller}}")
}
