package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sirupsen/logrus"
	logtest "github.com/sirupsen/logrus/hooks/test"
	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/model/object"
)

func TestLabelsReachEveryObjectAndNoSelector(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"), docs(deployment("web:2"), configMap("added", "")))
	a.refused("install --label app=other", "out of the selector of Deployment 'web'")
	a.refused("install --label team", "KEY=VALUE")
	a.refused("install --label team=a/b", "is not valid")
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if req.Method == http.MethodPost && isWrite(req) {
			if sent := must(object.Decode(must(io.ReadAll(must(req.GetBody()))))); sent.Labels()["team"] != "007" || sent.Annotation("note") != "a=b,c" {
				t.Errorf("%s has the metadata %v", sent.ID(), sent["metadata"])
			}
		}
		return next.RoundTrip(req)
	}
	a.install(1, "--label team=007 --annotation note=a=b,c")
	a.install(2)
	a.has("Deployment/web", `spec: {selector: {matchLabels: {team: null}}, template: {metadata: {labels: {team: "007"}}}}`)
	a.intercept = nil
	a.install(2, "--label team- --annotation note-")
	a.has("ConfigMap/added", "metadata: {labels: null}")
}

func TestAnExportHoldsSecretValuesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(secret("login", "password: one"), configMap("conf", "a: b")))
	a.install(1, "--patch", tempFile(t, configMap("conf", "patched: here")))
	a.patch("Secret/login", "{metadata: {labels: {mine: x}}, stringData: {password: my-own}}")
	a.patch("ConfigMap/conf", `data: {a: "no"}`)
	a.ok("edits --export").says("patched: here", `a: "no"`, "mine: x", "Secret 'login': its values are left out").omits(object.Base64("my-own"))
	a.install(1, "--reset-edits")
	a.install(1, "--patch", tempFile(t, a.ok("edits --export --revision 2 --show-secrets").out))
	a.has("Secret/login", "data: {password: "+object.Base64("my-own")+"}")
	a.has("ConfigMap/conf", `data: {a: "no"}`)
}

func TestAFailureIsExplainedByStatusHistoryAndReport(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(image, password string) string {
		return docs(secret("login", "password: "+password), configMap("conf", "url: db://u:"+password+"@db"),
			reading(workload("Deployment", "web", "app: web", image, "progressDeadlineSeconds: 2"), "secretRef", "login"))
	}
	a := newApp(t, version("web:1", "first-password"), version("web:crashing", "second-password"))
	a.run("status --check").exits(1).says("is not installed")
	a.install(1, "--wait")
	a.ok("status --check")
	a.intercept = logging("no table users, with first-password or " + object.Base64("admin:second-password") + "\n")
	a.run("install --upgrade --wait --reason CHG-9").exits(1)
	a.run("status --check").exits(1).says("Deployment 'web' failed", "log: no table users", "to go on: its pods fail")
	a.ok("history").says("CHG-9", "Progress deadline exceeded", "CrashLoopBackOff")

	file := filepath.Join(t.TempDir(), "report.tar.gz")
	a.ok("report -o " + file).readOnly()
	archive := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(file))))))))
	outcome{t: t, command: "the report", out: archive}.
		says("app-report/versions.txt", "/web.log", "objects/"+a.ns+"/Deployment/web.yaml", "no table users", "CHG-9", "web:crashing").
		omits("first-password", "second-password", object.Base64("first-password"), object.Base64("second-password"))
}

func TestQuietAndSummaryPrintOnlyWhatChanges(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", "x: one"), configMap("b", "")), docs(configMap("a", "x: two"), configMap("b", "")))
	a.install(1).says("\n  cluster: https://")
	const line = "ConfigMap 'a' updated\n"
	for _, o := range []outcome{a.run("diff --summary").exits(1), a.ok("install --upgrade --quiet --dry-run=server").readOnly(), a.ok("install --upgrade --quiet")} {
		if o.out != line {
			o.fatalf("want only %q", line)
		}
	}
	if o := a.ok("install --upgrade --quiet"); o.out+o.errOut != "" {
		o.fatalf("want no output")
	}
}

func TestAHostsLoggerGetsLevelsAndFields(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	logger, heard := logtest.NewNullLogger()
	logger.SetLevel(logrus.DebugLevel)
	root := cli.New(must(installer.Load(a.files)), cli.Options{RESTConfig: func() (*rest.Config, error) { return a.config, nil }, Logger: logger, Out: io.Discard})
	root.SetArgs([]string{"install", "--set", "unknown=1"})
	check(root.ExecuteContext(t.Context()))
	for level, want := range map[logrus.Level][2]string{logrus.DebugLevel: {"method", "POST"}, logrus.WarnLevel: {"code", "unknown-value"}, logrus.InfoLevel: {"version", "1.0.0"}} {
		if !slices.ContainsFunc(heard.AllEntries(), func(e *logrus.Entry) bool {
			return e.Level == level && e.Data[want[0]] == want[1] && e.Data["namespace"] == a.ns
		}) {
			t.Errorf("no entry at level %s has %v", level, want)
		}
	}
}
