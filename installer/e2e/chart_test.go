package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/object"
)

// chartFiles are the files of a chart, by name.
type chartFiles map[string]string

// templated is a chart of one template.
func templated(texts ...string) chartFiles { return chartFiles{"templates/all.yaml": docs(texts...)} }

// newChartApp makes a bundle whose versions 1.0.0, 2.0.0 and so on are these charts.
func newChartApp(t *testing.T, charts ...chartFiles) *app {
	a, metadata := newApp(t), "name: app\nnamespace: NS\nversions:\n"
	for i, files := range charts {
		version := fmt.Sprintf("%d.0.0", i+1)
		metadata += "  " + version + ": {chart: app}\n"
		a.chartFiles(i+1, files)
	}
	a.file("manifests/bundle.yaml", metadata)
	return a
}

// chartFiles puts files into the chart of a version.
func (a *app) chartFiles(version int, files chartFiles) {
	folder := fmt.Sprintf("manifests/%d.0.0/app/", version)
	a.file(folder+"Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: app, version: %d.0.0}", version))
	for name, text := range files {
		a.file(folder+name, text)
	}
}

// chartFolder writes the first version's chart where helm can read it.
func (a *app) chartFolder() string {
	return filepath.Join(a.folder(), "manifests", "1.0.0", "app")
}

func (a *app) secretValue(name, key string) string {
	return object.Unbase64(a.get("Secret/"+name).Str("data", key))
}

// shop is a chart with all that makes Helm's reruns differ: passwords, certificates, their checksum, the revision and the time.
func shop(image string) chartFiles {
	return chartFiles{
		"values.yaml":         "# How many to run.\nreplicas: 1\ngreeting: hello\n",
		"templates/text.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-text\ndata:\n  text: |+\n    last\n",
		"templates/NOTES.txt": "Visit {{ .Release.Name }}.",
		"templates/secret.yaml": `{{ $ca := genCA "ca" 365 }}{{ $tls := genSignedCert "web" nil nil 365 $ca }}` + docs(
			secret(`"{{ .Release.Name }}"`, `password: {{ randAlphaNum 16 | quote }}, users: {{ htpasswd "admin" "admin" | quote }}`),
			secret(`"{{ .Release.Name }}-ca"`, `ca: {{ $ca.Cert | quote }}`),
			secret(`"{{ .Release.Name }}-tls"`, `crt: {{ $tls.Cert | quote }}, key: {{ $tls.Key | quote }}`)),
		"templates/web.yaml": docs(
			configMap(`"{{ .Release.Name }}"`, `greeting: {{ .Values.greeting }}, run: "{{ .Release.Revision }} {{ .Release.IsInstall }}", at: "{{ now.UnixNano }}"`),
			service(`"{{ .Release.Name }}"`, `type: ClusterIP, ports: [{port: 80}], selector: {app: {{ .Release.Name }} }`),
			`{apiVersion: apps/v1, kind: Deployment, metadata: {name: {{ .Release.Name }} }, spec: {replicas: {{ .Values.replicas }},
			  selector: {matchLabels: {app: {{ .Release.Name }} }}, template: {
			    metadata: {labels: {app: {{ .Release.Name }} }, annotations: {checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }} }},
			    spec: {containers: [{name: web, image: "`+image+`", envFrom: [{secretRef: {name: {{ .Release.Name }} }}]}]}}}}`),
	}
}

// secrets is the data of the shop's Secrets.
func (a *app) secrets(release string) string {
	return string(object.JSON([]any{a.get("Secret/" + release)["data"], a.get("Secret/" + release + "-ca")["data"], a.get("Secret/" + release + "-tls")["data"]}))
}

func TestAChartsWholeLife(t *testing.T) {
	t.Parallel()
	first, second := shop("web:1"), shop("web:2")
	first["crds/widgets.yaml"] = definition("", crdVersion("v1", true, sized))
	second["crds/widgets.yaml"] = definition("", crdVersion("v1", true, `properties: {size: {type: integer}, colour: {type: string}}`))
	second["templates/kept.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}`
	a := newChartApp(t, first, second)
	a.ok("values").says("# How many to run.")
	a.install(1, "--set greeting=hi").says("Visit app.")
	a.has("ConfigMap/app", `data: {greeting: hi, run: "1 true"}`)
	generated := a.secrets("app")
	a.patch("Deployment/app", "spec: {replicas: 5}")
	a.patch("Service/app", "spec: {type: NodePort}")

	a.run("diff").exits(1).says("web:2").omits(a.secretValue("app", "password"))
	a.install(2, "--registry mirror.example.com", "--patch", tempFile(t, service("app", "sessionAffinity: ClientIP"))).says("kept spec.replicas", "kept spec.type")
	a.has("Deployment/app", container(`image: "mirror.example.com/library/web:2"`))
	a.has("Service/app", "spec: {type: NodePort, sessionAffinity: ClientIP}")
	a.has("ConfigMap/app", `data: {greeting: hi, run: "2 false"}`)
	a.has(widgets, "spec: {versions: [{schema: {openAPIV3Schema: {properties: {spec: {properties: {colour: {type: string}}}}}}}]}")

	a.ok("rollback").says("ConfigMap 'kept' left in place")
	a.has("Deployment/app", `spec: {replicas: 5, template: {spec: {containers: [{image: "web:1"}]}}}`)
	a.ok("uninstall")
	a.gone("Deployment/app", "Secret/app")
	a.install(2)
	if a.secrets("app") != generated {
		t.Error("the generated values have changed")
	}
}

func TestTwoInstallationsOfAChartShareANamespace(t *testing.T) {
	t.Parallel()
	files := shop("web:1")
	files["crds/widgets.yaml"] = definition("", crdVersion("v1", true, sized))
	a := newChartApp(t, files)
	a.ok("install --name blue")
	a.ok("install --name green --set greeting=hi")
	if a.secretValue("blue", "password") == a.secretValue("green", "password") {
		t.Error("both have one password")
	}
	a.run("install --upgrade --name blue").allUpToDate().readOnly()
	a.ok("uninstall --name blue --purge -y")
	a.gone("Deployment/blue")
	a.has(widgets, "metadata: {annotations: {davit/install: NS/green}}")
	a.ok("install --upgrade --name green").says("Deployment 'green' up-to-date", "Secret 'green' up-to-date")
	a.ok("history --name blue").says("blue is not installed")

	other := newApp(t, configMap("other", ""))
	other.file("manifests/bundle.yaml", "{name: other, namespace: "+a.ns+"}")
	other.refused("install --upgrade --name green", "is an installation of app")
}

func TestAChartThatCannotBeInstalledWritesNothing(t *testing.T) {
	t.Parallel()
	old := templated(configMap("a", ""))
	old["Chart.yaml"] = `{apiVersion: v2, name: app, version: 1.0.0, kubeVersion: "<1.10.0-0"}`
	a := newChartApp(t, old, templated(configMap("a", `host: {{ required "set host" .Values.host }}`)))
	a.refused("install --version 1.0.0", "needs Kubernetes <1.10")
	a.refused("install", "templates/all.yaml:2: set host")
	a.install(2, "--set host=h")
}

func TestAChartLooksUpTheCluster(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(
		configMap("copy", `zone: {{ dig "data" "zone" "none" (lookup "v1" "ConfigMap" .Release.Namespace "site") }}`),
		`{{ if not (lookup "v1" "Secret" .Release.Namespace "first") }}`+secret("first", "k: {{ randAlphaNum 16 | quote }}")+`{{ end }}`))
	a.create(configMap("site", "zone: west"))
	a.ok("template").says("zone: none")
	a.ok("install")
	a.has("ConfigMap/copy", "data: {zone: west}")
	password := a.secretValue("first", "k")
	a.ok("install --upgrade").readOnly().says("Secret 'first' left in place")
	a.patch("ConfigMap/site", "data: {zone: east}")
	a.ok("install --upgrade")
	if a.has("ConfigMap/copy", "data: {zone: east}"); a.secretValue("first", "k") != password {
		t.Error("the Secret has changed")
	}

	a.as(`[{apiGroups: ["*"], resources: [secrets, leases], verbs: ["*"]}]`)
	a.refused("install --upgrade", `looks up ConfigMap "site"`, "forbidden")
}

func TestRegenerateRenewsAnObjectAndWhatItSigned(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, shop("web:1"))
	a.install(1)
	password, authority := a.secretValue("app", "password"), a.secretValue("app-ca", "ca")
	a.refused("install --upgrade --regenerate=Service/app", "holds no generated value")
	a.install(1, "--regenerate=Secret/app-ca").says("Secret 'app-tls' updated", "Secret 'app' up-to-date")
	if renewed := a.secretValue("app-ca", "ca"); renewed == authority || !certs.SignedBy(a.secretValue("app-tls", "crt"), renewed) {
		t.Error("the CA is the old one, or has not signed the certificate")
	}
	if a.install(1, "--regenerate=Secret/app"); a.secretValue("app", "password") == password {
		t.Error("the password is the old one")
	}
}

func TestRegenerateRollsThePodsThatReadAValueOfOurOwnTemplates(t *testing.T) {
	t.Parallel()
	reader := strings.Replace(deployment("web:1"), "name: web, image", "name: web, envFrom: [{secretRef: {name: s}}], image", 1)
	a := newApp(t, docs(secret("s", `p: {{ once "p" (randAlphaNum 16) | quote }}`), reader, workload("Deployment", "other", "app: other", "web:1", "")))
	a.install(1)
	a.install(1, "--regenerate=Secret/s").says("Secret 's' updated", "Deployment 'web' updated", "Deployment 'other' up-to-date")
}

func TestACertificateNearItsEndIsWarnedOf(t *testing.T) {
	t.Parallel()
	const expired = `(genSelfSignedCert "old" nil nil -1)`
	sound := secret("sound", `crt: {{ (genSelfSignedCert "sound" nil nil 30).Cert | quote }}`)
	for _, a := range []*app{
		newChartApp(t, templated(secret("tls", `crt: {{ `+expired+`.Cert | quote }}`), sound)),
		newApp(t, secret("tls", `crt: {{ (once "tls" `+expired+`).Cert | quote }}`)),
	} {
		a.ok("install")
		for _, command := range []string{"status", "install --upgrade"} {
			a.ok(command).says(`certificate for "old"`).omits(`"sound"`)
		}
		a.run("status --check").exits(1).says("has expired")
	}
}

func TestAHelmReleaseIsAdoptedWithItsValues(t *testing.T) {
	t.Parallel()
	for _, major := range []int{3, 4} {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) {
			t.Parallel()
			needKubernetes(t, 25)
			a := newChartApp(t, shop("web:1"), shop("web:2"))
			a.helm(major, "install", "prod", a.chartFolder(), "-n", "NS", "--create-namespace", "--set", "greeting=hi,replicas=2")
			a.patch("Service/prod", "spec: {type: NodePort}")
			generated, pods := a.secrets("prod"), a.get("Deployment/prod").Map("spec", "template")

			a.refused("install --upgrade --name prod --version 1.0.0", "--take-ownership")
			a.ok("install --take-ownership --name prod --version 1.0.0").says("Deployment 'prod' adopted")
			if !object.Equal(a.get("Deployment/prod").Map("spec", "template"), pods) {
				t.Error("the pods restart")
			}
			a.run("install --upgrade --name prod --version 1.0.0").allUpToDate().readOnly()
			a.ok("install --upgrade --name prod").says("kept spec.type")
			a.has("Deployment/prod", `spec: {replicas: 2, template: {spec: {containers: [{image: "web:2"}]}}}`)
			if a.has("ConfigMap/prod", "data: {greeting: hi}"); a.secrets("prod") != generated {
				t.Error("the Secrets have changed")
			}
		})
	}
}
