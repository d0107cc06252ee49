package e2e

import (
	"fmt"
	"strings"
)

// This file builds small manifests. Each takes further fields in YAML's flow style.

func docs(texts ...string) string { return "---\n" + strings.Join(texts, "\n---\n") + "\n" }

func configMap(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: { %s } }`, name, data)
}

func secret(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: { %s } }`, name, data)
}

func service(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: { %s } }`, name, spec)
}

func workload(kind, name, labels, image, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {%s}},
		template: {metadata: {labels: {%[3]s}}, spec: {containers: [{name: web, image: "%s"}]}}, %s } }`, kind, name, labels, image, spec)
}

func deployment(image string) string { return workload("Deployment", "web", "app: web", image, "") }

// container is a patch, or a wish, for the container of a workload.
func container(fields string) string {
	return `{spec: {template: {spec: {containers: [{name: web, ` + fields + `}]}}}}`
}

func job(name, image, hook, spec string) string {
	if hook != "" {
		hook = `, annotations: {davit/hook: "` + hook + `"}`
	}
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s%s}, spec: {backoffLimit: 0,
		template: {spec: {restartPolicy: Never, containers: [{name: web, image: "%s"}]}}, %s } }`, name, hook, image, spec)
}

func claim(name, class string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
		spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name, class)
}

const widgets = "CustomResourceDefinition/widgets.NS.example.com"

func definition(spec string, versions ...string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.NS.example.com},
		spec: {group: NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s], %s } }`, strings.Join(versions, ", "), spec)
}

// crdVersion is a version whose spec has that schema.
func crdVersion(name string, storage bool, spec string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}`, name, storage, spec)
}

const sized = `properties: {size: {type: integer}}`

func widget(version, name, spec string) string {
	return fmt.Sprintf(`{apiVersion: NS.example.com/%s, kind: Widget, metadata: {name: %s}, spec: { %s } }`, version, name, spec)
}

// webhooks is a configuration that sees only the objects of the test's namespace that carry the label hooked=NS.
func webhooks(kind, name, clientConfig, resource string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: NS}, webhooks: [{
		name: %s.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {%s}, namespaceSelector: {matchLabels: {hooked: NS}},
		rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%s]}]}]}`, kind, name, clientConfig, resource)
}

// hookedNamespace is the namespace that such webhooks see.
const hookedNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: NS, labels: {hooked: NS}}}`
