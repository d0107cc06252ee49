package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about what pre hooks do to the application, and about the objects that serve them.

// hookedChart upgrades a Deployment, with a Job that runs first.
func hookedChart(version int, more ...string) chartFiles {
	return templated(append(more, workload("Deployment", "web", "app: web", fmt.Sprint("web:", version), "replicas: 2"),
		service("web", "ports: [{port: 80}]"), helmHook(job("prepare", "prepare:1", "", ""), "pre-upgrade", 0, ""))...)
}

// duringHook does what the hook's container would.
func (a *app) duringHook(act func()) { a.before(writeTo(http.MethodPost, "/jobs"), act) }

func TestWhatAPreHookDeletesIsCreatedAgain(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, hookedChart(1, configMap("early", "k: v")), hookedChart(2, configMap("early", "k: v")))
	a.install(1)
	a.patch("Deployment/web", "spec: {minReadySeconds: 1}")
	a.patch("ConfigMap/early", "data: {mine: kept}")
	a.duringHook(func() {
		for _, name := range []string{"Service/web", "Deployment/web", "ConfigMap/early"} {
			a.delete(name)
		}
	})
	a.install(2).says("Service 'web' created", "Deployment 'web' created", "ConfigMap 'early' created")
	a.has("Service/web", "{}")
	a.has("Deployment/web", "spec: {minReadySeconds: 1}")
	a.has("ConfigMap/early", "data: {mine: kept}")
}

func TestWhatAPreHookScalesDownGetsItsCountBack(t *testing.T) {
	t.Parallel()
	needControllers(t)
	for name, isKilled := range map[string]bool{"in the same run": false, "after a kill": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			still := workload("StatefulSet", "still", "app: still", "db:1", "replicas: 1, serviceName: db")
			a := newChartApp(t, hookedChart(1, still), hookedChart(2, still))
			a.install(1)
			a.patch("Deployment/web", "spec: {replicas: 3}")
			var cut atomic.Bool
			a.duringHook(func() {
				a.patchAs("kubectl", "Deployment/web", "spec: {replicas: 0}")
				a.patchAs("kubectl", "StatefulSet/still", "spec: {replicas: 0}")
				cut.Store(isKilled)
			})
			if hooked := a.intercept; isKilled {
				a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
					if cut.Load() {
						return answer(req, http.StatusTeapot), nil
					}
					return hooked(req, next)
				}
				a.run("install --upgrade").exits(1)
				a.intercept = nil
				a.delete("Lease/davit.app")
			}
			a.install(2)
			a.has("Deployment/web", "spec: {replicas: 3}")
			a.has("StatefulSet/still", "spec: {replicas: 1}")
		})
	}
}

func TestAHookSeesItsOwnFormOfAnObjectThatTheChartHoldsTwice(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, templated(configMap("db", "user: app"), helmHook(configMap("db", "user: admin"), "pre-install", -1, "hook-succeeded"),
		helmHook(job("prepare", "prepare:1", "", ""), "pre-install", 0, "")))
	var seen string
	a.duringHook(func() { seen = a.get("ConfigMap/db").Str("data", "user") })
	a.install(1)
	a.has("ConfigMap/db", "data: {user: app}")
	if seen != "admin" {
		t.Errorf("the hook has seen the user %q", seen)
	}
}

func TestAHooksConfigurationIsAnOrdinaryObject(t *testing.T) {
	t.Parallel()
	version := func(n int) chartFiles {
		const events = "pre-install,pre-upgrade"
		return templated(helmHook(configMap("conf", fmt.Sprintf(`level: info, version: "%d"`, n)), events, 0, ""),
			helmHook(secret("seed", "password: {{ randAlphaNum 16 }}"), events, 0, ""), configMap("plain", fmt.Sprintf(`version: "%d"`, n)))
	}
	a := newChartApp(t, version(1), version(2))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	password := a.secretValue("seed", "password")
	a.patch("ConfigMap/conf", "data: {level: debug}")
	a.install(1, "--take-ownership").says("ConfigMap 'conf' adopted", "Secret 'seed' adopted")
	a.install(2)
	a.ok("edits").says("kept data.level: debug")
	a.ok("edits --export").says("level: debug")
	a.ok("rollback -y")
	a.has("ConfigMap/conf", `data: {level: debug, version: "1"}`)
	a.has("Secret/seed", "data: {password: "+object.Base64(password)+"}")

	a.patch("Secret/seed", "stringData: {password: rotated-by-hand}")
	a.ok("edits").says("kept data.password: ***").omits("rotated-by-hand", object.Base64("rotated-by-hand"))
}

func TestEditsOutlastAHookThatDeletesTheirObjectAndFails(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, deployment("web:1"), docs(deployment("web:2"), job("prepare", "prepare:{{ .Values.tag }}", "pre-upgrade", "")))
	a.install(1)
	a.patch("Deployment/web", container("env: [{name: MINE, value: x}]"))
	a.duringHook(func() { a.delete("Deployment/web") })
	a.run("install --upgrade --set tag=failing").exits(1)
	a.install(2, "--set tag=1")
	a.has("Deployment/web", container("image: web:2, env: [{name: MINE, value: x}]"))
}

func TestAScaleDownAfterAHookThatWasCutOffIsAnEdit(t *testing.T) {
	t.Parallel()
	needControllers(t)
	web := workload("Deployment", "web", "app: web", "web:1", "replicas: 3")
	a := newApp(t, web, docs(web, job("prepare", "prepare:endless", "pre-upgrade", "")), web)
	a.install(1)
	a.run("install --upgrade --version 2.0.0 --timeout 1s").exits(1)
	a.patch("Deployment/web", "spec: {replicas: 1}")
	a.install(3).says("kept spec.replicas: 1")
}

func TestAHookMayDeleteAJobACRDAndAnotherHook(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(n int) chartFiles {
		reader := strings.Replace(deployment(fmt.Sprint("web:", n)), "name: web, image", "envFrom: [{configMapRef: {name: once}}], name: web, image", 1)
		return templated(reader, job("seed", "seed:1", "", ""), definition("", crdVersion("v1", true, sized)), widget("v1", "w", "size: 1"),
			helmHook(configMap("once", "k: v"), "pre-install", 0, ""), helmHook(job("prepare", "prepare:1", "", ""), "pre-upgrade", 0, ""))
	}
	a := newChartApp(t, version(1), version(2))
	a.install(1)
	a.duringHook(func() {
		for _, name := range []string{"Job/seed", "ConfigMap/once", widgets} {
			a.delete(name)
		}
	})
	a.install(2).says("Job 'seed' created", "ConfigMap 'once' created", "Widget 'w' created")
}

func TestAHookOfTheInstallAloneIsWrittenOnce(t *testing.T) {
	t.Parallel()
	version := func(class string) chartFiles {
		return templated(configMap("conf", "class: "+class), helmHook(claim("data", class), "pre-install", 0, ""),
			helmHook(secret("once", "{{ if .Release.IsInstall }}password: {{ randAlpha 12 }}{{ end }}"), "pre-install", 0, ""))
	}
	a := newChartApp(t, version("slow"), version("fast"))
	a.install(1)
	password := a.secretValue("once", "password")
	a.install(2).says("Secret 'once' up-to-date", "PersistentVolumeClaim 'data' up-to-date")
	a.has("Secret/once", "data: {password: "+object.Base64(password)+"}")
}

func TestAnObjectKeepsItsPasswordAndEditsThroughTheFormOfItsHook(t *testing.T) {
	t.Parallel()
	needControllers(t)
	const looksUp = `{{ $found := lookup "v1" "Secret" .Release.Namespace "db" }}`
	a := newChartApp(t, templated(
		looksUp+secret("db", `user: app, password: {{ if $found }}{{ dig "data" "password" "" $found | b64dec | default "lost" }}{{ else }}first{{ end }}`),
		helmHook(secret("db", "user: admin"), "pre-upgrade", -1, ""), helmHook(job("prepare", "prepare:{{ .Values.tag }}", "", ""), "pre-upgrade", 0, "")))
	a.install(1, "--set tag=1")
	a.patch("Secret/db", "stringData: {password: rotated, user: mine}")
	a.run("install --upgrade --set tag=failing").exits(1).says("hook did not succeed")
	a.install(1, "--set tag=2")
	a.has("Secret/db", "data: {password: "+object.Base64("rotated")+", user: "+object.Base64("mine")+"}")
}
