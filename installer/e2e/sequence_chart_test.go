package e2e

import "fmt"

// This file holds the application of the random sequence test.

// sequenceVersions is how many versions it has. The last one changes the Deployment's selector.
const sequenceVersions = 3

// requiredStop is the version that an upgrade from the first to the last has to go through.
const requiredStop = 2

const sequenceBundle = `{name: app, namespace: NS, versions: {
	1.0.0: {chart: app, components: {cache: {chart: chart, enabled: false}}},
	2.0.0: {chart: app, components: {cache: {chart: chart, enabled: false}}},
	3.0.0: {chart: app, components: {cache: {chart: chart, enabled: false, needs: [main]}}, upgradeFrom: ">=2.0.0"}}}`

// sequenceComponent is an optional part with a hook of its own.
func sequenceComponent(version int) chartFiles {
	return templated(configMap("cache", fmt.Sprintf(`version: "%d"`, version)), service("cache", "ports: [{port: 80}]"),
		helmHook(job("warm", "warm:1", "", ""), "post-install,post-upgrade", 0, "hook-succeeded,before-hook-creation"))
}

// sequenceChart has hooks, a lookup, generated values, a claim, a CRD and a webhook. Its builds differ under one version.
func sequenceChart(version, build int, webhookAddress string) chartFiles {
	labels := "app: web"
	if version == sequenceVersions {
		labels += ", track: stable"
	}
	columns := fmt.Sprintf(`{name: v1, served: true, storage: true, additionalPrinterColumns: [{name: V%d, type: integer, jsonPath: .spec.size}],
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s}}}}}`, version, sized)
	const everyChange = "pre-install,pre-upgrade"
	return chartFiles{
		"values.yaml":         "level: info\nextra: false\nport: 80\nhookTag: '1'\ntag: ''\n",
		"templates/NOTES.txt": `Log in with {{ .Values.password }}.{{ if .Values.refuse }}{{ fail (print .Values.password (lookup "v1" "Secret" .Release.Namespace "db").data) }}{{ end }}`,
		"crds/widgets.yaml":   definition("", columns),
		"templates/passwords.yaml": `{{ $found := lookup "v1" "Secret" .Release.Namespace "db" }}{{ $token := randAlphaNum 20 }}` + docs(
			`{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: "{{ if $found }}{{ $found.data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}"}}`,
			secret("token", `password: {{ quote $token }}`),
			secret("given", `password: {{ quote .Values.password }}`),
			secret("file", `conf: "requirepass {{ randAlphaNum 32 | sha256sum | trunc 24 }}"`),
			configMap("copies", `url: "db://{{ .Values.level }}:{{ $token }}@db", given: "use {{ .Values.password }}"`),
			helmHook(secret("seed", `password: {{ randAlphaNum 20 | quote }}`), everyChange, -1, "")),
		"templates/hooks.yaml": docs(
			helmHook(configMap("schema", fmt.Sprintf(`version: "%d"`, version)), everyChange, -1, ""),
			helmHook(job("migrate", "migrate:{{ .Values.hookTag }}", "", ""), everyChange, 0, "")),
		"templates/web.yaml": docs(
			configMap("conf", fmt.Sprintf(`version: "%d", build: "%d", level: {{ .Values.level }}`, version, build)),
			configMap(fmt.Sprintf("only-in-%d", version), ""),
			claim("data", "none"),
			service("web", `ports: [{port: {{ .Values.port }}, protocol: TCP}], selector: {app: web}`),
			withPod(reading(workload("Deployment", "web", labels, fmt.Sprintf(`web:{{ .Values.tag | default %d }}`, version), "replicas: 1"), "configMapRef", "conf"),
				`volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: db, secret: {secretName: db}}]`),
			widget("v1", "main", fmt.Sprintf("size: %d", version))),
		"templates/extra.yaml": `{{ if .Values.extra }}` + docs(configMap("extra", ""), widget("v1", "route", "size: 1")) + `{{ end }}`,
		"templates/cluster.yaml": docs(
			fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, labels: {version: "%d"}}}`, version),
			`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS}, webhooks: [{
			  name: NS.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {`+webhookAddress+`},
			  rules: [{apiGroups: [NS.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [widgets]}]}]}`),
	}
}
