package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// namedFile is a file in a folder of its own.
func namedFile(t *testing.T, name, text string) string {
	file := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(file, []byte(text), 0o600))
	return file
}

func TestAFileThatIsGivenAgainReplacesWhatItGave(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("a", `all: {{ toJson .Values | quote }}, count: "{{ kindOf .Values.count }}"`)))
	has := func(values string) { t.Helper(); a.has("ConfigMap/a", `data: {all: '`+values+`'}`) }
	site := func(text string) string { return "-f " + namedFile(t, "site.yaml", text) }
	a.install(1, site("{anonymous: true, list: [{k: 1}]}"), "-f", namedFile(t, "extra.yaml", "debug: true"), "--set count=3")
	a.refused("install --upgrade "+site("{}"), "extra.yaml has set debug", "--reuse-values", "--reset-values")
	a.run("diff --reuse-values " + site("{}")).exits(1)
	a.install(1, site("list: [{k: 1}]"), "--reuse-values --set list[0].l=2").says("site.yaml no longer sets anonymous")
	has(`{"count":3,"debug":true,"list":[{"k":1,"l":2}]}`)
	a.has("ConfigMap/a", "data: {count: int64}")
	a.ok("rollback")
	a.install(1, site("{}"), "-f", namedFile(t, "extra.yaml", "")).says("site.yaml no longer sets anonymous, list")
	has(`{"count":3}`)

	a.stdin = "piped: 1"
	a.ok("install --upgrade -f -")
	a.stdin = "other: 2"
	a.ok("install --upgrade -f -").says("a pipe no longer sets piped")
	has(`{"count":3,"other":2}`)
}

func TestAFileThatTakesOverAKeyIsRememberedWithoutRunningHooks(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(configMap("a", `k: "{{ .Values.k }}"`), job("migrate", "migrate:1", "pre-upgrade", "")))
	a.install(1, "--set k=v")
	a.install(1, "-f", tempFile(t, "k: v")).omits("Job")
	a.install(1, "-f", tempFile(t, ""))
	a.has("ConfigMap/a", `data: {k: ""}`)
}

func TestAPatchFileIsTheTruthToo(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	a.install(1, "--patch", tempFile(t, configMap("a", "one: x, two: x")))
	a.install(1, "-f", tempFile(t, "")).omits("Warning")
	a.install(1, "--patch", tempFile(t, configMap("a", "one: x"))).says("no longer sets data.two of ConfigMap 'a'")
	a.has("ConfigMap/a", "data: {one: x, two: null}")
	a.refused("install --upgrade --patch "+namedFile(t, "other.yaml", configMap("a", "three: x")), "has set data.one of ConfigMap 'a'")
}

func TestTheValuesOfAHelmReleaseCountAsAFileThatIsLeftOut(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("a", `all: {{ toJson .Values | quote }}`)))
	a.helm(4, "install", "app", a.chartFolder(), "-n", "NS", "--create-namespace", "--set", "a=x,b=x")
	a.refused("install --take-ownership -f "+tempFile(t, "a: x"), "has set b")
	a.install(1, "--take-ownership")
	a.install(1, "-f", tempFile(t, "{a: x, b: x}"))
	a.install(1, "-f", tempFile(t, "{a: x}")).says("no longer sets b")
}

func TestASecondCopyNeedsAName(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap(`"{{ .Release.Name }}"`, "")))
	a.helm(4, "install", "old", a.chartFolder(), "-n", "NS", "--create-namespace")
	a.refused("install", "Helm release 'old'", "--name old --take-ownership")
	a.helm(4, "uninstall", "old", "-n", "NS")
	a.ok("install --name prod")
	a.refused("install --upgrade", "installation 'prod'", "--name prod", "--name app")
	a.ok("uninstall --name prod")
	a.ok("install")
	a.ok("install --name second")
	a.ok("install --upgrade").allUpToDate()

	other := newApp(t, configMap("other", ""))
	other.ns = a.ns
	other.file("manifests/bundle.yaml", "{name: other, namespace: NS}")
	other.ok("install")
}

func TestARenamedApplicationGoesOnWithLeaveToTakeOwnership(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	a.ok("install --name db")
	a.file("manifests/bundle.yaml", "{name: fork, namespace: NS}")
	a.refused("install --upgrade --name db", "--take-ownership")
	a.ok("install --upgrade --name db --take-ownership").allUpToDate()
	a.ok("install --upgrade --name db").readOnly()
}

func TestDiffNeedsNoRightToWrite(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", "k: one"), configMap("old", "")), docs(configMap("a", "k: two"), deployment("web:1")))
	a.install(1)
	a.as(`[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]`)
	a.ok("diff --version 1.0.0").omits("Warning")
	if o := a.run("diff").exits(1).says("+  k: two", "you could not apply it"); strings.Count(o.errOut, "Warning") != 1 {
		o.fatalf("want one warning")
	}
	a.refused("install --upgrade --dry-run", "you may not")
}
