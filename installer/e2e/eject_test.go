package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file is about leaving Helm, working from the record alone, and going back.

// helmsList is the releases that Helm lists, with their statuses.
func (a *app) helmsList(major int) string {
	var releases []struct{ Name, Status string }
	a.helm(major, "list", "-n", "NS", "-o", "json").decode(&releases)
	return fmt.Sprint(releases)
}

func switchable() chartFiles {
	files := templated(
		configMap("conf", "level: {{ .Values.level }}"), secret("db", "password: {{ randAlphaNum 16 | quote }}"),
		strings.Replace(deployment("web:1"), "name: web, image", `name: web, env: [{name: A, value: a}{{ if .Values.debug }}, {name: DEBUG, value: "1"}{{ end }}], image`, 1),
		helmHook(job("migrate", "migrate:1", "", ""), "pre-upgrade", 0, ""))
	files["values.yaml"], files["crds/widgets.yaml"] = "level: info\ndebug: false\n", definition("", crdVersion("v1", true, sized))
	return files
}

func TestAnInstallationComesFromHelmAndGoesBack(t *testing.T) {
	needControllers(t)
	t.Parallel()
	for _, major := range []int{3, 4} {
		t.Run(fmt.Sprint("helm", major), func(t *testing.T) {
			t.Parallel()
			a := newChartApp(t, switchable())
			a.helm(major, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
			a.ok("install --take-ownership").says("Helm release 'app' is retired")
			if listed := a.helmsList(major); listed != "[]" {
				t.Errorf("Helm lists %s", listed)
			}
			a.program(must(testcluster.Helm(major)), "uninstall", "app", "-n", "NS").exits(1)
			a.install(1, "--set debug=true")
			a.patch("ConfigMap/conf", "data: {note: mine}")
			pods := a.get("Deployment/web").TemplateDigest()

			a.refused("eject", "Helm may undo your edits of data.note", "generated values in data.password")
			a.ok("eject -y").says("Deployment 'web' ejected")
			a.ok("eject -y").readOnly()
			if listed := a.helmsList(major); listed != "[{app deployed}]" || a.get("Deployment/web").TemplateDigest() != pods {
				t.Errorf("Helm lists %s, or the pods have changed", listed)
			}
			a.helm(major, "get", "values", "app", "-n", "NS").says("debug: true")
			a.helm(major, "get", "manifest", "app", "-n", "NS").says("kind: Deployment").omits("CustomResourceDefinition", "kind: Job")
			a.helm(major, "upgrade", "app", a.chartFolder(), "-n", "NS", "--reuse-values", "--set", "debug=false")
			a.has("ConfigMap/conf", "data: {level: info}")
			if env := a.get("Deployment/web").Containers()[0].List("env"); len(env) != 1 {
				t.Errorf("the variables are %v", env)
			}

			a.refused("install --upgrade", "belongs to Helm release 'app'")
			a.ok("install --take-ownership")
			a.ok("eject -y")
			a.helm(major, "uninstall", "app", "-n", "NS")
			a.gone("ConfigMap/conf", "Secret/db")
			a.helm(major, "install", "app", a.chartFolder(), "-n", "NS")
		})
	}
}

func TestARerunFinishesATakeOverAndAnEjectionThatWereKilled(t *testing.T) {
	t.Parallel()
	chart := switchable()
	delete(chart, "crds/widgets.yaml")
	for write, wasCut := 1, true; wasCut; write++ {
		a := newChartApp(t, chart)
		a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
		password := a.secretValue("db", "password")
		wasCut = false
		for _, step := range [][2]string{{"install --take-ownership", "[]"}, {"eject -y", "[{app deployed}]"}} {
			var cut atomic.Bool
			a.intercept = cutAt(write, true, &cut)
			a.run(step[0])
			a.intercept, wasCut = nil, wasCut || cut.Load()
			a.delete("Lease/davit.app")
			a.ok(step[0])
			isOurs := a.get("Deployment/web").Mark().Install != ""
			if listed := a.helmsList(4); listed != step[1] || isOurs != (listed == "[]") || a.secretValue("db", "password") != password {
				t.Fatalf("%s, cut at write %d: Helm lists %s, and ours is %t", step[0], write, listed, isOurs)
			}
		}
	}
}

func TestAReleaseTooLargeForHelmIsRefused(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(`{{ range $n := until 3 }}`, configMap("c{{ . }}", `noise: "{{ range $i := until 9000 }}{{ sha256sum (print $i "-" $.Release.Name "-" $n) }}{{ end }}"`), `{{ end }}`))
	a.ok("install")
	a.refused("eject -y", "holds at most")
}

func TestHelmThatComesBackStopsTheNextRun(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(deployment("web:1")), templated(deployment("web:2")))
	a.install(2)
	a.helm(3, "install", "app", a.chartFolder(), "-n", "NS", "--take-ownership")
	a.refused("install --upgrade", "Helm has written it")
	a.run("status --check").exits(1)
	a.install(2, "--take-ownership")
	a.has("Deployment/web", container(`image: "web:2"`))
}

func TestATakeOverKeepsWhatTheSiteHasAndDropsWhatTheChartHas(t *testing.T) {
	t.Parallel()
	files := func(tag, extra string) chartFiles {
		chart := templated(deployment("db:{{ .Values.tag }}"), configMap(extra, ""))
		chart["values.yaml"] = "tag: " + tag
		return chart
	}
	a := newChartApp(t, files("11", "old"), files("12", "old"), files("12", "new"))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.helm(4, "upgrade", "app", strings.Replace(a.chartFolder(), "1.0.0", "2.0.0", 1), "-n", "NS", "--reuse-values")
	a.install(3, "--take-ownership").says("ConfigMap 'old' deleted", "kept spec.template.spec.containers[web].image")
	a.has("Deployment/web", container(`image: "db:11"`))
}

func TestATakeOverLeavesAnotherReleaseAlone(t *testing.T) {
	t.Parallel()
	theirs := newChartApp(t, templated(configMap("shared", "")))
	theirs.file("manifests/1.0.0/app/Chart.yaml", "{apiVersion: v2, name: other, version: 5.0.0}")
	a := newChartApp(t, templated(configMap("shared", ""), configMap("own", "")))
	a.helm(4, "install", "theirs", theirs.chartFolder(), "-n", "NS", "--create-namespace")
	for _, flags := range []string{"", " --take-ownership"} {
		a.refused("install --upgrade"+flags, "release 'theirs'").omits("--take-ownership", "remove it")
	}
}

func TestSomeoneElsesCRDIsUsedIfItHasAllThatOursHas(t *testing.T) {
	t.Parallel()
	with := func(fields string) string { return definition("", crdVersion("v1", true, "properties: {"+fields+"}")) }
	const size, colour, age = "size: {type: integer}", "colour: {type: string}", "age: {type: integer}"
	a := newChartApp(t, chartFiles{"crds/w.yaml": with(size)}, chartFiles{"crds/w.yaml": with(size + ", " + age), "templates/c.yaml": configMap("c", "")})
	a.createAs("platform", a.parse(with(size+", "+colour)))
	fields := func() string {
		return fmt.Sprint(object.Keys(crd.SchemaOf(a.get("CustomResourceDefinition/widgets.NS.example.com"), "v1").Map("properties", "spec", "properties")))
	}
	a.install(1)
	a.refused("install --upgrade", "lacks spec.age", "--skip-crds", "--take-ownership")
	a.install(2, "--skip-crds")
	if got := fields(); got != "[colour size]" {
		t.Errorf("the fields are %s", got)
	}
	a.install(2, "--skip-crds=false --take-ownership")
	if got := fields(); got != "[age colour size]" {
		t.Errorf("the fields are %s", got)
	}
}

func TestAChartThatLooksUpWhatItCreatesSettlesAtOnce(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("site", "region: north"), `{{ $site := lookup "v1" "ConfigMap" .Release.Namespace "site" }}`,
		configMap("copy", `region: {{ dig "data" "region" "unknown" $site }}, owner: {{ dig "metadata" "annotations" "meta.helm.sh/release-name" "none" $site }}`)))
	a.install(1)
	a.has("ConfigMap/copy", "data: {region: north, owner: app}")
}

func TestTheRecordServesWithoutAnInstaller(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", "level: one")), templated(configMap("conf", "level: two")))
	a.install(1)
	a.install(2)
	a.ok("install --name shop.second --patch " + tempFile(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, $patch: delete}`))
	davit := func(command string) outcome { return a.program("davit", strings.Fields(command+" -n NS")...) }
	davit("list").exits(0).says("shop.second", "2.0.0")
	davit("list -A -o json").exits(0).says(`"namespace": "` + a.ns)
	davit("status app --check").exits(0).says("ConfigMap 'conf' ready")
	davit("status other --check").exits(1)
	davit("history app").exits(0).says("upgrade")
	davit("edits app").exits(0)
	davit("report app -o " + filepath.Join(t.TempDir(), "r.tgz")).exits(0)
	davit("rollback app 1").exits(0)
	a.has("ConfigMap/conf", "data: {level: one}")
	davit("uninstall shop.second --purge -y").exits(0)
	davit("eject app -y").exits(0)
	a.helm(4, "get", "metadata", "app", "-n", "NS").says("VERSION: 1.0.0")
	davit("list").exits(0).omits("app")
}

func TestChartsComeFromClassicRepositories(t *testing.T) {
	t.Parallel()
	a, served := newChartApp(t, templated(configMap("one", "")), templated(configMap("two", ""), configMap("more", ""))), t.TempDir()
	for _, version := range []string{"1.0.0", "2.0.0"} {
		a.helm(4, "package", strings.Replace(a.chartFolder(), "1.0.0", version, 1), "-d", served)
	}
	a.helm(4, "repo", "index", served)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, password, _ := req.BasicAuth(); user+":"+password != "vendor:test-only" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(served)).ServeHTTP(w, req)
	}))
	defer server.Close()
	list := tempFile(t, fmt.Sprintf("repositories: [{name: shop, url: %s, username: vendor, password: test-only}]", server.URL))
	davit := func(args string) outcome {
		return a.program("/usr/bin/env", append([]string{"HELM_REPOSITORY_CONFIG=" + list, filepath.Join(must(programs()), "davit")}, strings.Fields(args)...)...)
	}
	davit("run shop/app version").exits(0).says("app 2.0.0")
	davit("run shop/app:^1 version").exits(0).says("app 1.0.0")
	davit("run --repo " + server.URL + " app:1.0.0 version").exits(0).says("app 1.0.0")
	davit("lint " + server.URL + "/app-2.0.0.tgz").exits(0)
	davit("run shop/app:3.0.0 version").exits(1).says(`no version "3.0.0"`)
	davit("run other/app version").exits(1).says("helm repo add")
	davit("run shop/app template -s templates/none.yaml").exits(1).says("no file templates/none.yaml")
	davit("run shop/app template -s templates/all.yaml --kube-version 1.30 --api-versions a.example/v1").exits(0).says("name: two")
	davit("run shop/app install --atomic").exits(1).says("--rollback-on-failure")
}

func TestAChecksumThatHelm3MadeOfNullDefaultsIsNoEdit(t *testing.T) {
	t.Parallel()
	chart := templated(configMap("conf", `text: "id: {{ toYaml .Values.agent | sha256sum }}"`))
	chart["values.yaml"] = "agent: {command: null, size: 1}"
	a := newChartApp(t, chart)
	a.helm(3, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	helms := a.get("ConfigMap/conf").Str("data", "text")
	a.install(1, "--take-ownership")
	a.has("ConfigMap/conf", "data: {text: '"+helms+"'}")
	a.install(1, "--set agent.size=2").says("ConfigMap 'conf' updated")
}

func TestNullDefaultsThatHelm3HasPrintedOutlastAnUpgrade(t *testing.T) {
	t.Parallel()
	withLevel := func(level string) chartFiles {
		chart := templated(secret("conf", `file: {{ printf "%s\npassword: %s" (toYaml .Values.agent) (randAlphaNum 16) | quote }}`))
		chart["values.yaml"] = "agent: {level: " + level + ", receivers: {grpc: null}}"
		return chart
	}
	for name, takeOver := range map[string]func(*app){
		"at the release's version": func(a *app) { a.install(1, "--take-ownership").omits("kept") },
		"with the upgrade":         func(a *app) { a.install(2, "--take-ownership") },
		"with no copy of its chart": func(a *app) {
			a.chartFiles(1, templated(configMap("other", "a: b")))
			a.install(2, "--take-ownership")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newChartApp(t, withLevel("info"), withLevel("warn"))
			a.helm(3, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
			helms := a.secretValue("conf", "file")
			holds := func(level string) {
				t.Helper()
				if got, want := a.secretValue("conf", "file"), strings.Replace(helms, "level: info", "level: "+level, 1); got != want || !strings.Contains(got, "grpc: null") {
					t.Errorf("the file is %q, and should be %q", got, want)
				}
			}
			takeOver(a)
			a.install(2)
			holds("warn")
			a.ok("rollback -y")
			holds("info")
			a.install(2, "--reset-values --set agent.level=debug")
			holds("debug")
			a.refused("eject", "Helm 4 drops the defaults of null")
		})
	}
}

func TestAnObjectThatHelmsReleaseLacksStaysOut(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", "v: x{{ .Values.v }}"), named("telemetry", "telemetry:1")))
	filter := filepath.Join(t.TempDir(), "filter")
	if err := os.WriteFile(filter, []byte("#!/bin/sh\nexec grep -v telemetry\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	a.helm(3, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace", "--post-renderer", filter)
	a.install(1, "--take-ownership").says("a remembered patch leaves it out")
	a.install(1, "--set v=2")
	a.gone("Deployment/telemetry")
	a.install(1, "--reset-values").says("Deployment 'telemetry' created")
}

func TestHelmGetsTheChartThatWasFoundAndTheClaimThatWasLeft(t *testing.T) {
	t.Parallel()
	chart := templated(configMap("conf", "v: {{ .Chart.Version }}"), `{{ if .Values.db }}`+claim("data", "none")+`{{ end }}`)
	a := newChartApp(t, chart)
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.chartFiles(2, chart)
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS, versions: {1.0.0: {chart: app}, 2.0.0: {chart: app}}}")
	a.install(2, "--take-ownership --set db=true")
	a.ok("rollback")
	a.ok("eject -y")
	a.helm(4, "list", "-n", "NS").says("app-1.0.0")
	a.helm(4, "upgrade", "app", a.chartFolder(), "-n", "NS", "--set", "db=true")
}
