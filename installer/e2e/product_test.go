package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about versions with components.

// newProduct makes a bundle of versions 1.0.0, 2.0.0 and so on, which all have these components. NS-ops is a second namespace.
func newProduct(t *testing.T, components string, mains ...string) *app {
	a, metadata := newApp(t, mains...), "name: app\nnamespace: NS\nversions:\n"
	for i := range mains {
		metadata += fmt.Sprintf("  %d.0.0: {components: { %s } }\n", i+1, components)
	}
	a.file("manifests/bundle.yaml", metadata)
	return a
}

func (a *app) component(version int, name string, manifests ...string) {
	a.file(fmt.Sprintf("manifests/%d.0.0/components/%s/all.yaml.tmpl", version, name), docs(manifests...))
}

func (a *app) componentChart(version int, name string, files chartFiles) {
	folder := fmt.Sprintf("manifests/%d.0.0/components/%s/chart/", version, name)
	a.file(folder+"Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: %s, version: %d.0.0}", name, version))
	for file, text := range files {
		a.file(folder+file, text)
	}
}

func named(name, image string) string { return workload("Deployment", name, "app: "+name, image, "") }

const (
	operatorComponent = `operator: {namespace: NS-ops, unlessPresent: [Widget.v1.NS.example.com]}`
	wholeProduct      = operatorComponent + `, db: {chart: chart, needs: [operator]}, reports: {enabled: false, needs: [main]}`
)

// shopProduct has a prerequisite, a database with a password and a hook, a main part and an optional one.
func shopProduct(t *testing.T) *app {
	a := newProduct(t, wholeProduct, named("web", "web:1"), named("web", "web:2"))
	for version := 1; version <= 2; version++ {
		a.component(version, "operator", definition("", crdVersion("v1", true, sized)), named("operator", fmt.Sprint("operator:", version)))
		db := templated(named("db", "db:{{ .Values.tag }}"), secret("{{ .Release.Name }}", "password: {{ randAlphaNum 16 | quote }}"),
			`{{ if .Capabilities.APIVersions.Has "NS.example.com/v1/Widget" }}`+widget("v1", "db", "size: 1")+`{{ end }}`,
			helmHook(job("migrate", "migrate:1", "", ""), "pre-upgrade", 0, ""))
		db["values.yaml"] = fmt.Sprintf("tag: %d", version)
		a.componentChart(version, "db", db)
		a.component(version, "reports", configMap("reports", fmt.Sprintf(`version: "%d"`, version)))
	}
	return a
}

// writesInOrder fails unless the first write of each path comes in that order.
func (o outcome) writesInOrder(paths ...string) {
	o.t.Helper()
	last := -1
	for _, path := range paths {
		at := slices.IndexFunc(o.writes, func(write string) bool { return strings.Contains(write, path) })
		if at <= last {
			o.fatalf("%s is out of order in %q", path, o.writes)
		}
		last = at
	}
}

func TestAProductGoesThroughItsLifeAsOne(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := shopProduct(t)
	a.install(1).writesInOrder(a.ns+"-ops/deployments", a.ns+"/deployments")
	a.has("Deployment/db", "status: {readyReplicas: 1}") // it is needed, so it is waited for
	a.has("Widget/db", "spec: {size: 1}")
	a.gone("ConfigMap/reports", "Job/migrate")
	password := a.secretValue("db", "password")
	a.patch("Deployment/operator/NS-ops", "spec: {replicas: 2}")

	a.ok("install --plan "+a.savePlan("--version 2.0.0 --set components.reports.enabled=true")).says("kept spec.replicas").
		writesInOrder("deployments/operator", "/jobs", "deployments/db", "deployments/web", "/configmaps")
	a.ok("status").says("operator", "reports")
	a.ok("status -o json").says(`"component": "db"`)
	a.ok("edits").says("Deployment 'operator'")

	a.run("install --upgrade --set components.db.values.tag=missing --set components.reports.enabled=false --timeout 2s").exits(1).says("Deployment 'db'")
	a.has("ConfigMap/reports", `data: {version: "2"}`)
	a.ok("rollback 1")
	a.has("Deployment/db", container(`image: "db:1"`))
	a.has("Deployment/operator/NS-ops", "spec: {replicas: 2}")
	a.gone("ConfigMap/reports")
	if a.secretValue("db", "password") != password {
		t.Error("the password has changed")
	}
	a.ok("uninstall --purge -y").writesInOrder("deployments/web", "deployments/db", "deployments/operator")
	a.gone(widgets)
}

func TestAPrerequisiteOfSomeoneElseIsNeverWritten(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := shopProduct(t)
	a.create(definition("", crdVersion("v1beta1", true, sized)))
	a.resource("Widget")
	a.refused("install", "someone else provides Widget", "v1beta1")
	a.patch(widgets, "spec: {versions: ["+crdVersion("v1beta1", true, sized)+", "+crdVersion("v1", false, sized)+"]}")
	a.create(widget("v1", "theirs", "size: 2"))
	eventually(t, "the new version", func() bool { return a.run("install --dry-run").status == 0 })

	runs := []outcome{a.install(1).says("component operator is someone else's"), a.install(2), a.ok("status").says("someone else's"), a.ok("rollback 1"), a.ok("uninstall --purge -y")}
	for _, o := range runs {
		if slices.ContainsFunc(o.writes, func(write string) bool {
			return strings.Contains(write, "customresourcedefinitions") || strings.Contains(write, a.ns+"-ops")
		}) {
			o.fatalf("wrote %q", o.writes)
		}
	}
	a.has("Widget/theirs", "spec: {size: 2}")
	a.gone("Widget/db", "Namespace/NS-ops")
}

func TestAComponentStaysWhileOthersDependOnIt(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, operatorComponent, configMap("conf", ""))
	a.component(1, "operator", definition("", crdVersion("v1", true, sized)), named("operator", "operator:1"))
	a.install(1)
	a.create(widget("v1", "theirs", "size: 2"))
	a.refused("install --upgrade --set components.operator.enabled=false", "other people's objects depend on it", "theirs")
	a.delete("Widget/theirs")
	a.ok("install --upgrade --set components.operator.enabled=false")
	a.gone("Deployment/operator/NS-ops")
}

func TestAFaultInTheLastComponentStopsTheRunBeforeTheFirst(t *testing.T) {
	needControllers(t)
	t.Parallel()
	product := func(last string) *app {
		a := newProduct(t, `first: {}, last: {needs: [main]}`, configMap("main", ""))
		a.component(1, "first", configMap("first", ""))
		a.component(1, "last", last)
		return a
	}
	a := product(service("last", "ports: [{port: 80}]"))
	a.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {services: "0"}}}`)
	eventually(t, "the quota in force", func() bool { return a.get("ResourceQuota/quota").Map("status", "used") != nil })
	a.refused("install", "quota")

	a = product(service("last", "ports: [{port: 80}]"))
	a.as(`[{apiGroups: ["", coordination.k8s.io], resources: [configmaps, secrets, leases], verbs: ["*"]}, {apiGroups: [""], resources: [services], verbs: [get, list]}]`)
	a.refused("install", "services")

	a = product(widget("v1", "last", "size: large"))
	a.component(1, "first", definition("", crdVersion("v1", true, sized)))
	a.refused("install", "Widget 'last'", "spec.size")
}

func TestMistakesInAProductAreNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ components, flags, inB, want string }{
		{"a: {}, b: {}", "--set components.c.enabled=true", "b", `a component "c"`},
		{"a: {enabled: false}, b: {needs: [a]}", "", "b", "switched off"},
		{"a: {}, b: {}", "", "a", "ConfigMap 'a'"},
	} {
		a := newProduct(t, c.components, configMap("main", ""))
		a.component(1, "a", configMap("a", ""))
		a.component(1, "b", configMap(c.inB, ""))
		a.refused("install "+c.flags, c.want)
		a.program("davit", append([]string{"lint", a.folder()}, strings.Fields(c.flags)...)...).exits(1).says(c.want)
	}
	a := newProduct(t, "a: {needs: [b]}, b: {needs: [a]}", configMap("main", ""))
	a.component(1, "a", configMap("a", ""))
	a.component(1, "b", configMap("b", ""))
	a.program("davit", "lint", a.folder()).exits(1).says("a needs b needs a")

	a = newProduct(t, "a: {enabled: false}, b: {enabled: false}", configMap("main", ""))
	a.component(1, "a", configMap("same", ""))
	a.component(1, "b", configMap("same", ""))
	a.program("davit", "lint", a.folder()).exits(1).says("ConfigMap 'same'")
}

func TestAChartGrowsComponentsWithNoRestart(t *testing.T) {
	needControllers(t)
	t.Parallel()
	db := []string{named("db", "db:1"), secret("db", "password: {{ randAlphaNum 16 | quote }}"), claim("db", "none")}
	a := newChartApp(t, templated(append(db, named("web", "web:1"))...), templated(named("web", "web:1")))
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app, components: {db: {chart: chart}}}}}")
	a.componentChart(2, "db", templated(append(db, helmHook(job("first-time", "init:1", "", ""), "pre-install", 0, ""))...))
	a.install(1)
	for _, o := range []outcome{a.install(2), a.ok("rollback 1")} {
		o.omits("' updated", "' deleted", "' created", "' replaced")
	}
}

func TestEachComponentComesFromHelmAndGoesBack(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newApp(t)
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app, components: {db: {chart: chart, namespace: NS-ops, enabled: false}}}}}")
	a.chartFiles(1, templated(named("web", "web:1")))
	a.componentChart(1, "db", templated(secret("db", "password: {{ randAlphaNum 16 | quote }}, size: {{ (.Values.global).size | default .Values.size | quote }}")))
	db := filepath.Join(a.folder(), "manifests/1.0.0/components/db/chart")
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace", "--set", "global.size=9")
	a.helm(4, "install", "db", db, "-n", "NS-ops", "--create-namespace", "--set", "size=7")
	password := a.secretValue("db/NS-ops", "password")

	a.install(1, "--take-ownership").says("Helm release 'db' is retired", "Helm release 'app' is retired")
	if a.secretValue("db/NS-ops", "password") != password || a.secretValue("db/NS-ops", "size") != "7" {
		t.Error("the component has lost its password or its values")
	}
	a.ok("eject -y")
	a.helm(4, "get", "values", "db", "-n", "NS-ops").says("size: 7")
	a.helm(4, "get", "manifest", "app", "-n", "NS").says("Deployment").omits("Secret")
	a.helm(4, "uninstall", "db", "-n", "NS-ops")
	a.gone("Secret/db/NS-ops")
}

func TestAProductIsRunInHalves(t *testing.T) {
	needControllers(t)
	t.Parallel()
	admin := shopProduct(t)
	team := admin.team()
	for version := 1; version <= 2; version++ {
		admin.install(version, "--scope cluster")
		team.install(version, "--scope namespace")
		admin.has("Deployment/operator/NS-ops", container(fmt.Sprintf(`image: "operator:%d"`, version)))
		admin.has("Deployment/db", container(fmt.Sprintf(`image: "db:%d"`, version)))
	}
}

// stoppingProduct has to stop at 2.0.0, where a Job migrates. Its component reports is on from there.
func stoppingProduct(t *testing.T) *app {
	a := newApp(t, configMap("conf", "v: one"), docs(configMap("conf", "v: two"), job("migrate", `migrate:{{ .Values.tag | default "1" }}`, "", "")), configMap("conf", "v: three"))
	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {1.0.0: {components: {db: {}, old: {}}},
		2.0.0: {components: {db: {}, reports: {enabled: false, needs: [main]}}}, 3.0.0: {upgradeFrom: ">=2.0.0", components: {db: {}, reports: {needs: [main]}}}}}`)
	a.component(1, "old", configMap("old", ""))
	for version := 1; version <= 3; version++ {
		a.component(version, "db", named("web", fmt.Sprint("web:", version)))
		if version > 1 {
			a.component(version, "reports", configMap("reports", ""))
		}
	}
	a.ok("install --version 1.0.0")
	return a
}

func TestARequiredStopCountsOnlyOnceItHasRun(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := stoppingProduct(t)
	a.refused("install --upgrade", "2.0.0", "--stepwise")
	a.ok("install --upgrade --version 2.0.0 --set tag=missing")
	a.refused("install --upgrade", "required stop", "Job 'migrate'")
	a.delete("Job/migrate")
	a.refused("install --upgrade", "has gone before any run saw it succeed")
	a.ok("install --upgrade --stepwise --set tag=2").says("to 3.0.0")
	a.gone("Job/migrate")
}

func TestCrashSweepOfAProduct(t *testing.T) {
	needControllers(t)
	t.Parallel()
	const command = "install --upgrade --stepwise"
	whole := stoppingProduct(t)
	writes := len(whole.ok(command).says("Going through 2.0.0, 3.0.0").writes)
	want := whole.stateOf("ConfigMap", "Deployment", "Job", "Lease")
	for n := 1; n <= writes; n++ {
		if !*thorough && n%2 == 0 {
			continue
		}
		t.Run(fmt.Sprint("write=", n), func(t *testing.T) {
			t.Parallel()
			a := stoppingProduct(t)
			a.intercept = cutAt(n, true, new(atomic.Bool))
			a.run(command)
			a.intercept = nil
			a.delete("Lease/davit.app")
			a.ok(command)
			if diff := gocmp.Diff(want, a.stateOf("ConfigMap", "Deployment", "Job", "Lease")); diff != "" {
				t.Errorf("the state differs from an undisturbed run's:\n%s", diff)
			}
			a.run(command).allUpToDate().readOnly()
		})
	}
}

func TestAPrerequisiteComesAndGoes(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, operatorComponent, configMap("conf", ""))
	a.component(1, "operator", definition("", crdVersion("v1", true, sized)), named("operator", "operator:1"))
	saved := a.savePlan("")
	a.create(definition("", crdVersion("v1", true, sized)))
	a.resource("Widget")
	a.refused("install --plan "+saved, "Deployment 'operator': was to be created")
	a.install(1)
	a.delete(widgets)
	eventually(t, "their kind gone", func() bool { return a.run("diff").status == 1 })
	a.install(1).says("Deployment 'operator' created")
	a.ok("rollback 1").omits("' deleted")
	a.ok("status").omits("someone else's")
}

func TestAComponentDoesNotMoveAwayFromItsData(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, "db: {}", configMap("conf", ""))
	a.component(1, "db", claim("data", "none"), withPod(named("db", "db:1"), "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"))
	a.install(1)
	a.refused("install --upgrade --set components.db.namespace=NS-ops", "without its data")
}

func TestAnUpgradeThatHasFailedBeyondAStopCanBeTriedAgain(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := stoppingProduct(t)
	a.ok("install --upgrade --version 2.0.0 --wait")
	a.component(3, "db", named("web", "web:missing"))
	a.run("install --upgrade --timeout 1s").exits(1).says("timed out")
	a.component(3, "db", named("web", "web:3"))
	a.install(3)
}

func TestTheClusterHalfDoesNotLeaveTheOtherBehindARequiredStop(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := stoppingProduct(t)
	a.run("install --upgrade --stepwise --scope cluster").exits(1).says("the step from 2.0.0 to 3.0.0")
	a.refused("install --upgrade --scope cluster", "the namespace half is at 1.0.0", "upgrade both halves with --version 2.0.0 first")
	a.ok("install --upgrade --scope namespace --version 2.0.0 --wait")
	a.ok("install --upgrade --stepwise --scope cluster")
	a.ok("install --upgrade --stepwise --scope namespace")
	a.has("ConfigMap/conf", "data: {v: three}")
}

func TestTheClusterHalfGoesOnFromWhereRunsOfBothHaveCome(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := stoppingProduct(t)
	a.ok("install --upgrade --scope cluster --version 1.0.0 --label team=a")
	a.ok("install --upgrade --stepwise --version 3.0.0")
	a.ok("install --upgrade --stepwise --scope cluster --version 3.0.0 --label team=a")
}

func TestASavedPlanInstallsIntoANewNamespace(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("conf", ""))
	a.ok("install --plan " + a.savePlan("")).says("ConfigMap 'conf' created")
}

func TestKindsThatAPrerequisiteRegistersByItselfAreItsOwn(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, operatorComponent, named("web", "web:{{ .Values.tag }}"))
	a.component(1, "operator", named("operator", "operator:1"))
	a.run("install --wait --timeout 2s --set tag=missing").exits(1).says("Deployment 'operator' created")
	a.create(definition("", crdVersion("v1", true, sized))) // as the controller would
	a.resource("Widget")
	a.install(1, "--set tag=1").omits("someone else's", "deleted")

	a.create(widget("v1", "theirs", "size: 2"))
	a.refused("install --upgrade --set components.operator.enabled=false", "other people's objects depend on it", "theirs")
	a.delete("Widget/theirs")
	a.install(1, "--set components.operator.enabled=false").says("Deployment 'operator' deleted")
	a.install(1, "--set components.operator.enabled=true").says("Deployment 'operator' created")
	a.ok("uninstall -y")
	a.install(1).says("Deployment 'operator' created")
}

func TestAnOwnedObjectInAnotherNamespaceKeepsAComponent(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a, team := newProduct(t, operatorComponent, configMap("conf", "")), newApp(t, configMap("site", ""))
	a.component(1, "operator", definition("", crdVersion("v1", true, sized)), named("operator", "operator:1"))
	a.install(1)
	team.install(1)
	ownedBy := func(owner object.Object) string {
		return fmt.Sprintf(`{apiVersion: %s.example.com/v1, kind: Widget, metadata: {name: made,
			ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]}}`, a.ns, owner.Name(), owner.UID())
	}
	a.create(ownedBy(a.get("ConfigMap/conf")))
	a.ok("install --upgrade --set components.operator.enabled=false --dry-run")
	must(a.client().Create(t.Context(), a.resource("Widget").In(team.ns), a.parse(ownedBy(team.get("ConfigMap/site"))), kube.WriteOptions{}))
	a.refused("install --upgrade --set components.operator.enabled=false", "other people's objects depend on it", team.ns)
}

func TestAnUnfinishedStopIsNotForgotten(t *testing.T) {
	needControllers(t)
	t.Parallel()
	stuck := docs(claim("data", "none"), job("migrate", `migrate:{{ .Values.tag | default "missing" }}`, "", ""))
	for name, commands := range map[string][]string{
		"a patch release":     {"install --upgrade --version 2.0.1"},
		"a short history":     {"install --upgrade --version 2.0.0 --history-max 1 --label a=b"},
		"an uninstall":        {"uninstall -y"},
		"a reinstall":         {"uninstall -y", "install --version 2.0.0"},
		"a wait that ran out": {"install --upgrade --version 2.0.1 --wait --timeout 1s", "install --upgrade --version 2.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, claim("data", "none"), stuck, claim("data", "none"))
			a.file("manifests/2.0.1/all.yaml.tmpl", stuck)
			a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {3.0.0: {upgradeFrom: ">=2.0.0"}}}`)
			a.ok("install --version 1.0.0")
			a.ok("install --upgrade --version 2.0.0")
			for _, command := range commands {
				if o := a.run(command); !strings.Contains(command, "--wait") {
					o.exits(0)
				}
			}
			a.refused("install --upgrade", "required stop")
			a.ok("install --upgrade --stepwise --set tag=1").says("Job 'migrate' deleted")
		})
	}
}

func TestStepwiseLooksAhead(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newApp(t, configMap("conf", "v: one"), configMap("conf", "v: two"), docs(configMap("conf", "v: {{ .Values.host }}"), configMap("new", "a: b")))
	a.file("manifests/2.0.0/values.schema.json", `{"additionalProperties": false}`)
	a.file("manifests/3.0.0/values.schema.json", `{"required": ["host"]}`)
	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {3.0.0: {upgradeFrom: ">=2.0.0", kubeVersion: ">=1.999"}}}`)
	a.ok("install --version 1.0.0")
	const stepwise = "install --upgrade --stepwise"
	a.refused(stepwise+" --set host=a", "the step to 3.0.0", "needs Kubernetes")

	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {3.0.0: {upgradeFrom: ">=2.0.0"}}}`)
	a.refused(stepwise, "the step to 3.0.0", "1 required value")
	a.refused(stepwise+" --set host=a --patch "+tempFile(t, configMap("mistyped", "a: c")), "matches no object of version 3.0.0")
	given := " --set host=a --patch " + tempFile(t, configMap("new", "a: c"))
	a.ok("check --stepwise --quiet" + given).readOnly()
	a.ok(stepwise + given).says("Version 2.0.0 does not take all")
	a.has("ConfigMap/conf", "data: {v: a}")
	a.has("ConfigMap/new", "data: {a: c}")
}

func TestATakeOverGoesThroughRequiredStops(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", "v: one")))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.chartFiles(2, templated(configMap("conf", "v: two"), job("migrate", "migrate:1", "", "")))
	a.chartFiles(3, templated(configMap("conf", "v: three")))
	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app}, 3.0.0: {chart: app, upgradeFrom: ">=2.0.0"}}}`)
	a.ok("install --upgrade --take-ownership --stepwise").says("Going through 2.0.0, 3.0.0", "Job 'migrate' created")
	a.has("ConfigMap/conf", "data: {v: three}")
}

func TestWhatAComponentReadsOfALaterPartIsWrittenFirst(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, "db: {}", docs(secret("login", "password: {{ .Values.global.password }}"), configMap("other", "")))
	a.component(1, "db", reading(deployment("db:1"), "secretRef", "login"))
	a.install(1, "--set global.password=first-one").writesInOrder("/deployments", "/configmaps")
	a.install(1, "--set global.password=second-one").writesInOrder("secrets/login", "deployments/web")
}
