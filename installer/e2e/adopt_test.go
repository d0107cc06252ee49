package e2e

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func (a *app) helm(major int, args ...string) outcome {
	a.t.Helper()
	helm, err := testcluster.Helm(major)
	if err != nil {
		lacks(a.t, err)
	}
	return a.program(helm, args...).exits(0)
}

// installWith installs manifests in the app's namespace with another tool.
func (a *app) installWith(tool, manifests string) {
	a.t.Helper()
	a.create("")
	file := tempFile(a.t, a.expand(manifests))
	major, err := strconv.Atoi(strings.TrimPrefix(tool, "helm"))
	if err != nil {
		a.program(a.cluster.Kubectl, append(strings.Fields(tool), "-n", "NS", "--validate=false", "-f", file)...).exits(0)
		return
	}
	a.helm(major, "install", "app", a.chart(manifests), "-n", "NS")
}

// chart writes a Helm chart that renders the manifests.
func (a *app) chart(manifests string) string {
	return a.chartOf("manifests.txt", manifests, "templates/all.yaml", `{{ .Files.Get "manifests.txt" }}`)
}

// chartOf writes a chart of files, each given as its name and its text.
func (a *app) chartOf(pairs ...string) string {
	chart, files := a.t.TempDir(), fstest.MapFS{"Chart.yaml": {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")}}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(a.expand(pairs[i+1]))}
	}
	check(os.CopyFS(chart, files))
	return chart
}

func TestAdoptionKeepsEarlierEdits(t *testing.T) {
	t.Parallel()
	for tool, flags := range map[string]string{"apply": "", "helm3": "", "helm4": "", "create": "--from-version 1.0.0", "apply --server-side": ""} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			if tool == "helm4" {
				needKubernetes(t, 25)
			}
			first := docs(workload("Deployment", "web", "app: web", "web:1", "replicas: 1"), configMap("conf", "a: one, dropped: one"))
			a := newApp(t, first, docs(workload("Deployment", "web", "app: web", "web:2", "replicas: 2"), configMap("conf", "a: two")))
			a.installWith(tool, first)
			a.patch("Deployment/web", "spec: {replicas: 3}")
			uid := a.get("Deployment/web").UID()
			a.refused("install --upgrade", "--take-ownership")
			o := a.install(2, "--take-ownership", flags).says("Deployment 'web' adopted\n  kept spec.replicas: 3", "1 edit kept")
			if strings.HasPrefix(tool, "helm") {
				o.says("Helm release 'app' is retired")
			}
			a.has("Deployment/web", "{metadata: {uid: "+uid+"}, spec: {replicas: 3}}")
			a.has("Deployment/web", container("image: web:2"))
			a.has("ConfigMap/conf", "data: {a: two, dropped: null}")
		})
	}
}

func TestWithNoBaseEveryDifferenceIsAConflict(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("conf", "a: bundle"), deployment("web:1")))
	a.create(docs(configMap("conf", "a: live"), deployment("web:0")))
	a.refused("install --upgrade --take-ownership", "2 problems", "data.a", "no base was found")
	a.install(1, "--take-ownership --on-conflict keep --on-conflict Deployment/web=overwrite").says("kept data.a: live")
}

func TestAdoptionAfterAFailedHelmUpgrade(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"))
	a.installWith("helm3", docs(deployment("web:1"), configMap("dropped", "")))
	helm := must(testcluster.Helm(3))
	a.program(helm, "upgrade", "app", a.chart(docs(deployment("web:missing"), configMap("dropped", ""))), "-n", "NS", "--wait", "--timeout", "1s").exits(1)
	a.install(1, "--take-ownership").omits("kept").says("ConfigMap 'dropped': was part of the old installation")
	a.has("Deployment/web", container("image: web:1"))
}

// site is an application into whose manifests settings can be written.
func site(image, replicas, volume, level, serviceType, keys string) string {
	web := workload("Deployment", "web", "app: web", image, "replicas: "+replicas+" ")
	web = strings.Replace(web, "containers: [{", `volumes: [{name: data, `+volume+` }], containers: [{args: [--level=`+level+` ], `, 1)
	return docs(web, service("web", "type: "+serviceType+" , ports: [{port: 80}]"), secret("s", keys))
}

func (a *app) hasSiteSettings(level string) {
	a.t.Helper()
	a.has("Deployment/web", "spec: {replicas: 3, template: {spec: {volumes: [{persistentVolumeClaim: {claimName: db}}], containers: [{args: [--level="+level+"]}]}}}")
	a.has("Service/web", "spec: {type: LoadBalancer}")
	a.has("Secret/s", "data: {password: bWluZQ==}")
}

func TestAdoptionKeepsWhatWasWrittenIntoTheManifests(t *testing.T) {
	t.Parallel()
	vendors := func(image string) string {
		return site(image, "1", "emptyDir: {}", "info", "ClusterIP", "password: "+strings.ReplaceAll(image, "web:3", "web:1"))
	}
	customised := site("mirror.example.com/web:1", "3", "persistentVolumeClaim: {claimName: db}", "debug", "LoadBalancer", "password: mine, own: key")
	const takeOver = "--take-ownership --on-conflict Deployment/web=overwrite"

	t.Run("with the installed version embedded", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, vendors("web:1"), vendors("web:3"))
		a.installWith("apply", customised)
		a.install(2, takeOver).says("from 1.0.0 to 2.0.0").omits("no base")
		a.hasSiteSettings("debug")
		a.ok("history").says("1         1.0.0    found    complete", "2         2.0.0    upgrade  complete")

		a.ok("rollback")
		a.hasSiteSettings("debug")
		a.has("Deployment/web", container("image: mirror.example.com/web:1"))
		// The settings are still edits after the rollback.
		a.install(2, takeOver)
		a.hasSiteSettings("debug")
	})
	t.Run("without it", func(t *testing.T) {
		t.Parallel()
		a := newApp(t, vendors("web:2"))
		a.installWith("apply", customised)
		const dropped = `overwrote spec.template.spec.containers[web].args: ["--level=debug"]`
		a.install(1, "--take-ownership").says("no base was found", dropped)
		a.hasSiteSettings("info")
		a.has("Secret/s", "data: {own: a2V5}")

		a.ok("rollback").says("back to as-found")
		a.hasSiteSettings("debug")
		a.install(1).says(dropped)
		a.hasSiteSettings("info")
	})
}

func TestAdoptionKeepsTheSettingsOfAHelmRelease(t *testing.T) {
	t.Parallel()
	const volume = `{{ if .Values.claim }}persistentVolumeClaim: {claimName: db}{{ else }}emptyDir: {}{{ end }}`
	const values = "replicas=3,claim=true,level=debug,type=LoadBalancer,password=mine"
	template := site("web:1", "{{ .Values.replicas }}", volume, "{{ .Values.level }}", "{{ .Values.type }}", "password: {{ .Values.password | default (randAlpha 9) }}")
	newRelease := func(pairs ...string) *app {
		a := newApp(t, site("web:2", "2", "emptyDir: {}", "info", "ClusterIP", "password: shipped"))
		a.helm(3, "install", "app", a.chartOf(append(pairs, "values.yaml", "{replicas: 1, level: info, type: ClusterIP}")...), "-n", "NS", "--create-namespace", "--set", values)
		return a
	}
	a := newRelease("templates/all.yaml", template)
	a.install(1, "--take-ownership")
	a.hasSiteSettings("debug")
	a.has("Deployment/web", container("image: web:2"))

	// Helm does not store a library chart, so what the values did cannot be told from the rest.
	a = newRelease("templates/all.yaml", `{{ include "all" . }}`, "charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
		"charts/lib/templates/_all.tpl", `{{ define "all" }}`+template+`{{ end }}`)
	a.refused("install --upgrade --take-ownership", "conflicts", "--level=debug", "no base was found")
}

func TestEveryReleaseThatHelmReadsIsAdopted(t *testing.T) {
	t.Parallel()
	const twice = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels: {x: z}\n  labels: {x: z}\ndata: {schema: one, level: info}\n"
	const hook = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}, data: {schema: one}}"
	for name, c := range map[string]struct{ driver, storage, record string }{
		"Secrets":               {"secret", "NS", "Secret/sh.helm.release.v1.NS.v1"},
		"ConfigMaps":            {"configmap", "NS", "ConfigMap/sh.helm.release.v1.NS.v1"},
		"a namespace elsewhere": {"secret", "NS-flux", "Secret/sh.helm.release.v1.NS.v1/NS-flux"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, docs(configMap("a", "schema: two, level: info"), configMap("hook", "schema: two")))
			a.create(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-flux}}`)
			a.program(must(exec.LookPath("env")), "HELM_DRIVER="+c.driver, must(testcluster.Helm(3)), "install", "NS", a.chart(twice+hook), "-n", "NS").exits(0)
			if stored := "Secret/sh.helm.release.v1.NS.v1"; c.storage != "NS" {
				a.createAs("helm-controller", a.backUp(stored).With(a.expand(c.storage), "metadata", "namespace"))
				a.delete(stored)
			}
			a.patch("ConfigMap/a", "{metadata: {labels: {helm.toolkit.fluxcd.io/name: app}}, data: {level: debug}}")
			a.install(1, "--take-ownership").says("is managed by Flux")
			a.has(c.record, "metadata: {labels: {owner: davit-retired}}")
			a.has("ConfigMap/a", "data: {schema: two, level: debug}")
			a.has("ConfigMap/hook", "data: {schema: two}")
		})
	}
}

func TestAdoptionCancelsNoKeepMark(t *testing.T) {
	t.Parallel()
	marked := func(name, mark string) string { return configMap(name+", annotations: {"+mark+"}", "") }
	const helms, ours = "helm.sh/resource-policy: keep", `davit/keep: "true"`
	a := newApp(t, docs(marked("manifest", ours), marked("live", ""), marked("overruled", ours), marked("plain", "")))
	a.installWith("apply", docs(marked("manifest", ""), marked("live", helms), marked("overruled", ""), marked("plain", "")))
	a.install(1, "--take-ownership")
	a.patch("ConfigMap/overruled", `metadata: {annotations: {davit/keep: "false"}}`)
	a.ok("uninstall").says("'manifest' left in place", "'live' left in place", "'overruled' deleted", "'plain' deleted")
}
