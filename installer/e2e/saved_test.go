package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
)

// savePlan runs diff, which must find a difference, and returns the plan's file.
func (a *app) savePlan(flags string) string {
	a.t.Helper()
	file := filepath.Join(a.t.TempDir(), "change.plan")
	a.run("diff --save-plan "+file+" "+flags).exits(1).readOnly().says("Saved the plan sha256:", "may hold secrets")
	return file
}

func plannedApp(t *testing.T) *app {
	version := func(n int, more ...string) string {
		return docs(append(more, workload("Deployment", "web", "app: web", fmt.Sprint("web:", n), fmt.Sprint("replicas: ", n)),
			configMap("conf", fmt.Sprintf(`mode: m%d, other: same`, n)), configMap("still", "a: b"))...)
	}
	return newApp(t, version(1, configMap("old", "a: b")), version(2, secret("new", `password: {{ once "pw" (randAlpha 12) }}, at: "{{ now | unixEpoch }}"`)))
}

func TestASavedPlanAppliesWhatWasReviewed(t *testing.T) {
	t.Parallel()
	a := plannedApp(t)
	a.install(1)
	file := a.savePlan("--reason CHG-7 --label team=a")
	if mode := must(os.Stat(file)).Mode(); mode.Perm() != 0o600 {
		t.Errorf("the plan has the mode %s", mode)
	}
	saved := must(object.Decode(must(os.ReadFile(file))))
	// None of these alters a write.
	a.patchAs("kube-controller-manager", "Deployment/web", "spec: {replicas: 7}")
	a.patch("ConfigMap/conf", "data: {mine: x}")
	a.refused("install --plan "+file+" --set a=b", "--set cannot change a plan")
	resaved := tempFile(t, "\ufeff"+strings.ReplaceAll(string(must(os.ReadFile(file))), "\n", "\r\n"))
	a.ok("install --plan "+resaved).says("ConfigMap 'old' deleted", "Upgraded")
	a.has("Secret/new", "data: {password: "+object.Base64(saved.Str("plan", "store", "values", "pw", "value"))+"}")
	a.has("Deployment/web", "{metadata: {labels: {team: a}}, spec: {replicas: 7}}")
	a.ok("install --plan " + file).allUpToDate().readOnly()
	a.ok("history -o json").says(saved.Str("digest"), `"reason": "CHG-7"`)
	a.delete("ConfigMap/still")
	a.refused("install --plan "+file, "has been applied", "ConfigMap 'still': ")
}

func TestASavedPlanIsRefusedIfItWouldWriteAnythingElse(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags     string
		meanwhile func(a *app, file string)
		want      string
	}{
		"a conflict":          {"", func(a *app, _ string) { a.patch("ConfigMap/conf", "data: {mode: mine}") }, "ConfigMap 'conf': an edit conflicts"},
		"an edit that wins":   {"--on-conflict keep", func(a *app, _ string) { a.patch("ConfigMap/conf", "data: {mode: mine}") }, "ConfigMap 'conf': was to be updated"},
		"an edit to lose":     {"--reset-edits", func(a *app, _ string) { a.patch("ConfigMap/conf", "data: {other: mine}") }, "ConfigMap 'conf': has changed since"},
		"an edit to delete":   {"", func(a *app, _ string) { a.patch("ConfigMap/old", "data: {a: mine}") }, "ConfigMap 'old': has changed since"},
		"a spared object":     {"", func(a *app, _ string) { a.patch("ConfigMap/old", "data: {mine: x}") }, "ConfigMap 'old': was to be deleted"},
		"another run":         {"", func(a *app, _ string) { a.install(1, "--set a=b") }, "it is at revision 2"},
		"another installer":   {"", func(a *app, _ string) { a.file("manifests/1.0.0/more.yaml", configMap("more", "")) }, "another installer"},
		"a changed character": {"", func(_ *app, file string) { rewrite(file, "2.0.0", "1.0.0") }, "damaged"},
		"a cut file":          {"", func(_ *app, file string) { check(os.Truncate(file, 300)) }, "damaged"},
		"a newer format":      {"", func(_ *app, file string) { rewrite(file, `"format": 2`, `"format": 9`) }, "has format 9"},
		"another cluster": {"", func(a *app, _ string) {
			a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
				req.URL.Path = strings.Replace(req.URL.Path, "/namespaces/kube-system", "/namespaces/kube-public", 1)
				return next.RoundTrip(req)
			}
		}, "another cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := plannedApp(t)
			a.install(1)
			file := a.savePlan(test.flags)
			test.meanwhile(a, file)
			a.refused("install --plan "+file, test.want)
		})
	}
}

func rewrite(file, from, to string) {
	check(os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))), from, to, 1)), 0o600))
}

func TestASavedPlanFinishesAfterACrash(t *testing.T) {
	t.Parallel()
	for n := 2; n <= 7; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			a := plannedApp(t)
			a.install(1)
			file := a.savePlan("")
			a.intercept = cutAt(n, true, &atomic.Bool{})
			a.run("install --plan " + file)
			a.intercept = nil
			a.delete("Lease/davit.app")
			a.ok("install --plan " + file)
			a.ok("status").says("2 (upgrade, 2.0.0, complete)")
			a.gone("ConfigMap/old")
		})
	}
}
