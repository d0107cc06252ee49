package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
)

func taggedChart(more ...string) chartFiles {
	files := templated(append(more, deployment("web:{{ .Values.tag }}"))...)
	files["values.yaml"] = "tag: 1"
	return files
}

func TestARollbackRestoresWhatWasInstalledUnderTheSameVersion(t *testing.T) {
	t.Parallel()
	source := func(image string) chartFiles {
		return templated(deployment(image), configMap("run", `isUpgrade: "{{ .Release.IsUpgrade }}"`))
	}
	a := newChartApp(t, source("web:1"))
	a.install(1, "--label team=a")
	a.chartFiles(1, source("web:bad"))
	a.refused("install", "from other files")
	a.install(1, "--label team- --label site=b")
	a.has("ConfigMap/run", `data: {isUpgrade: "true"}`)
	a.ok("rollback 1")
	a.has("Deployment/web", container("image: web:1"))
	a.has("Deployment/web", "{metadata: {labels: {site: b, team: null}}, spec: {template: {metadata: {labels: {site: b, team: null}}}}}")
}

func TestAnUpgradeHookIsNeverRenderedAsAnInstall(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, templated(configMap("a", ""), helmHook(job("db", "db:{{ ternary `create` `migrate` .Release.IsInstall }}", "", ""), "pre-install,pre-upgrade", 0, "")))
	a.install(1)
	a.delete("ConfigMap/a")
	a.install(1)
	a.has("Job/db", container("image: db:migrate"))
}

func TestAFailureIsRolledBackAfterAChartsHooks(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, taggedChart(helmHook(job("certificates", "certs:1", "", ""), "pre-install,pre-upgrade", 0, ""), helmHook(job("back", "back:1", "", ""), "post-rollback", 0, "")))
	a.install(1)
	a.run("install --upgrade --set tag=missing --rollback-on-failure --timeout 3s").exits(1).says("Rolled back", "Job 'back' created").omits("Warning")
	a.has("Deployment/web", container("image: web:1"))
}

func TestAnInterruptedRunIsRolledBack(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, taggedChart())
	a.install(1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := a.connect(installer.ConnectOptions{Events: func(e installer.Event) {
		if e.Code == code.Waiting {
			cancel()
		}
	}})
	opts := installer.Options{Upgrade: true, RollbackOnFailure: true, Settings: installer.Settings{Values: map[string]any{"tag": "missing"}}}
	result, err := in.Apply(ctx, must(in.Plan(ctx, opts)))
	if !errors.Is(err, context.Canceled) || result.RolledBack == nil {
		t.Errorf("got %v", err)
	}
	a.has("Deployment/web", container("image: web:1"))
}

func TestWhatMayHaveChangedDataIsNotTakenBackUnasked(t *testing.T) {
	t.Parallel()
	needControllers(t)
	for name, test := range map[string]struct{ facts, more, warning, risk string }{
		"a hook":                  {"{}", job("migrate", "migrate:1", "pre-upgrade", ""), "once the hook Job 'migrate' has started", "has started a hook"},
		"an irreversible version": {"{irreversible: true}", configMap("a", ""), "version 2.0.0 is irreversible", "2.0.0 is marked as irreversible"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, deployment("web:1"), docs(deployment("web:2"), test.more), docs(deployment("web:{{ .Values.tag }}"), test.more), deployment("web:4"))
			a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {2.0.0: "+test.facts+"}}")
			a.install(1, "--rollback-on-failure").omits("Warning")
			a.ok("install --upgrade --version 3.0.0 --set tag=3 --rollback-on-failure --dry-run").says(test.warning)
			a.run("install --upgrade --version 3.0.0 --set tag=missing --rollback-on-failure --timeout 3s").exits(1).says(test.warning, "Not rolled back")
			a.refused("rollback", test.risk, "-y")
			a.install(3, "--set tag=3")
			a.install(4, "--rollback-on-failure").omits("not rolled back")
			a.ok("rollback").omits("Warning")

			if test.facts != "{}" {
				a.ok("install --upgrade --version 1.0.0 --allow-downgrade --dry-run").says(test.risk)
			}

			// The record knows, whatever the installer holds.
			a.file("manifests/bundle.yaml", "{name: app, namespace: NS}")
			a.refused("rollback 1", test.risk)
			a.ok("rollback 1 -y")
			a.has("Deployment/web", container("image: web:1"))
		})
	}
}

func TestARunThatOnlyWaitsGivesWayToARollback(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newChartApp(t, taggedChart())
	a.install(1)
	ended := make(chan outcome)
	go func() {
		ended <- a.run("install --upgrade --set tag=missing --rollback-on-failure --reason pipeline-7")
	}()
	eventually(t, "the upgrade waiting", func() bool { return a.runs("web:missing") })
	a.run("install --upgrade --set tag=other --timeout 1s").exits(1).says(` for "pipeline-7" on`)
	a.ok("rollback --timeout 30s")
	(<-ended).exits(1).says("gave way to a rollback by ").omits("rolling back")
	a.has("Deployment/web", container("image: web:1"))
}

func TestARolloutUndoIsAnEdit(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(image string) string {
		return docs(deployment(image), configMap("a", `title: "{{ .Values.title }}"`))
	}
	a := newApp(t, version("web:1"), version("web:2"))
	a.install(1, "--wait")
	a.install(2, "--wait")
	a.ok("edits --check")
	a.program(a.cluster.Kubectl, "-n", "NS", "rollout", "undo", "deployment/web").exits(0)
	a.run("edits --check").exits(1).says("image: web:1")
	a.install(2, "--set title=b").omits("Warning")
	a.has("Deployment/web", container("image: web:1"))
}

func TestAWholeRollbackTakesBackBothHalves(t *testing.T) {
	t.Parallel()
	a := splitApp(t)
	for _, step := range []string{"1.0.0 --scope cluster", "1.0.0 --scope namespace", "2.0.0 --scope cluster", "2.0.0 --scope namespace", "2.0.0 --scope cluster"} {
		a.ok("install --upgrade --version " + step)
	}
	a.ok("rollback").says("-old' created", "-new' deleted", "ConfigMap 'old' created")
}

func TestTheHalvesHaveToBeOfOneSource(t *testing.T) {
	t.Parallel()
	source := func(role, data string) string {
		return docs(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS-`+role+`}}`, configMap("a", data))
	}
	a := newApp(t, source("one", "k: one"))
	a.install(1, "--scope cluster")
	a.install(1, "--scope namespace")
	a.file("manifests/1.0.0/all.yaml.tmpl", source("one", "k: two"))
	a.install(1, "--scope namespace")
	a.file("manifests/1.0.0/all.yaml.tmpl", source("two", "k: two"))
	a.refused("install --upgrade --scope namespace", "another copy of version 1.0.0")
	a.ok("install --upgrade --scope cluster").says("-one': is deleted by the next run")
	a.install(1, "--scope namespace")
	a.install(1, "--scope cluster").says("-one' deleted")
}
