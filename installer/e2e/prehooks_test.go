package e2e

import (
	"fmt"
	"net/http"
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
