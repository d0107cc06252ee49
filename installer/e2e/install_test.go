package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/davit/davit"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func exampleApp(t *testing.T) *app {
	a := newApp(t)
	a.files = fstest.MapFS{}
	check(fs.WalkDir(davit.Example, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			a.files[name] = &fstest.MapFile{Data: must(davit.Example.ReadFile(name))}
		}
		return err
	}))
	return a
}

func TestExampleApplication(t *testing.T) {
	t.Parallel()
	a := exampleApp(t)
	a.ok("install -n NS --version 1.0.0 --dry-run").readOnly().says("Deployment 'myapp-server' created")
	a.program("myapp", "install", "-n", "NS", "--version", "1.0.0").exits(0).says("Namespace '"+a.ns+"' created", "port-forward").omits("Warning")
	a.has("RoleBinding/myapp-server", `subjects: [{namespace: NS}]`)
	password := a.get("Secret/myapp-secret").Str("data", "password")
	a.run("install -n NS --version 1.0.0 --upgrade").allUpToDate().readOnly()

	a.refused("install -n NS", "--upgrade", "1.0.0 is installed")
	a.ok("install -n NS --upgrade").says("Upgrade notes for 1.1.0", "Upgrade notes for 1.2.0", "Deployment 'myapp-repo-server' replaced").omits("Warning")
	a.run("install -n NS").allUpToDate().readOnly()
	a.has("Secret/myapp-secret", "data: {password: "+password+"}")
}

func TestLoadBalancerSurvivesANewPort(t *testing.T) {
	t.Parallel()
	for _, typeField := range []string{"", "type: ClusterIP,"} {
		a := newApp(t, service("web", typeField+"ports: [{name: a, port: 80}]"), service("web", typeField+"ports: [{name: a, port: 80}, {name: b, port: 81}]"))
		a.install(1)
		a.patch("Service/web", "spec: {type: LoadBalancer}")
		was := a.get("Service/web").Map("spec")
		a.install(2).says("Service 'web' updated\n  kept spec.type: LoadBalancer (bundle: ", "edited by kubectl-patch)")
		a.has("Service/web", fmt.Sprintf("spec: {type: LoadBalancer, clusterIP: %s, ports: [{nodePort: %d}, {port: 81}]}", was["clusterIP"], was.Maps("ports")[0]["nodePort"]))
	}
}

func TestEveryChangeOfServiceTypeIsInPlace(t *testing.T) {
	t.Parallel()
	all := []string{"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"}
	var there, back []string
	of := func(name, kind string) string {
		return service(name, "ports: [{port: 80}], type: "+strings.Replace(kind, "ExternalName", "ExternalName, externalName: example.com", 1))
	}
	for _, from := range all {
		for _, to := range all {
			name := strings.ToLower(from + "-" + to)
			there, back = append(there, of(name, to)), append(back, of(name, from))
		}
	}
	a := newApp(t, docs(back...), docs(there...), docs(back...))
	a.install(1)
	before := a.list("Service")
	for version := 2; version <= 3; version++ {
		a.install(version).omits("replaced", "kept")
		for i, now := range a.list("Service") {
			want := strings.Split(now.Name(), "-")[3-version]
			keepsAddress := strings.Contains(now.Name(), "externalname") || now.Str("spec", "clusterIP") == before[i].Str("spec", "clusterIP")
			if now.UID() != before[i].UID() || !keepsAddress || !strings.EqualFold(now.Str("spec", "type"), want) {
				t.Errorf("version %d: %s went from %v to %v", version, now.Name(), before[i]["spec"], now["spec"])
			}
		}
	}
}

func TestPlainInstallOnlyCreates(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", `k: "{{ .Values.k }}"`), configMap("b", "")))
	a.ok("install").says("Created namespace")
	a.delete("ConfigMap/b")
	a.ok("install").says("ConfigMap 'a' up-to-date\nConfigMap 'b' created\n")
	a.refused("install --set k=new", "ConfigMap 'a'", "--upgrade")
}

func TestValuesAreRememberedWithTheirTypes(t *testing.T) {
	t.Parallel()
	text := configMap("a", `all: {{ toJson .Values | quote }}, date: "{{ .Values.date }}"`)
	a := newApp(t, text, text)
	a.file("manifests/1.0.0/values.yaml", "{fresh: old, count: 5, flag: true}")
	a.file("manifests/2.0.0/values.yaml", "{fresh: new, count: 5, flag: true}")
	a.install(1, "--set date=20310405,count=0,flag=false --set-string tag=1.10 --set-file text="+tempFile(t, "é: no\n"))
	a.install(2, "-f", tempFile(t, "\uFEFFextra: 0.5\r\n"))
	a.has("ConfigMap/a", `data: {date: "20310405", all: '{"count":0,"date":20310405,"extra":0.5,"flag":false,"fresh":"new","tag":"1.10","text":"é: no\n"}'}`)
	a.install(2, "--reset-values")
	a.has("ConfigMap/a", `data: {all: '{"count":5,"flag":true,"fresh":"new"}'}`)
}

func TestAGeneratedValueNeverOverwritesALiveOne(t *testing.T) {
	t.Parallel()
	generated := `password: {{ once "p" (randAlphaNum 12) | quote }}`
	a := newApp(t, secret("s", "password: fixed"), docs(secret("s", generated), secret("copy", generated)))
	a.install(1)
	a.install(2)
	a.has("Secret/s", "data: {password: Zml4ZWQ=}")
	a.has("Secret/copy", "data: {password: Zml4ZWQ=}")
}

func TestCustomResourcesFollowTheirDefinition(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(widget("v1", "w", "size: 1"), definition("", crdVersion("v1", true, sized))),
		docs(widget("v1", "w", "size: 1, colour: red"), definition("", crdVersion("v1", true, "properties: {size: {type: integer}, colour: {type: string}}"))))
	a.install(1)
	a.install(2)
	a.has("Widget/w", "spec: {colour: red}")
}

func TestAManifestSavedFromAClusterInstalls(t *testing.T) {
	t.Parallel()
	origin := newApp(t, docs(deployment("web:1"), configMap("a", "k: v")))
	origin.install(1)
	var saved []string
	for _, name := range []string{"Deployment/web", "ConfigMap/a"} {
		saved = append(saved, string(object.JSON(origin.get(name).With(nil, "metadata", "namespace"))))
	}
	a := newApp(t, configMap("a", "k: old"), docs(saved...))
	a.install(1)
	a.install(2).says("ConfigMap 'a' updated", "Deployment 'web' created").omits("kept")
}

func TestJSONOutput(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"))
	var report object.Object
	a.ok("install --version 1.0.0 -o json").decode(&report)
	want := a.parse(`{name: app, namespace: NS, action: install, version: 1.0.0, revision: 1, changes: true, dryRun: false,
		objects: [{kind: ConfigMap, namespace: NS, name: a, verb: created}]}`)
	if !object.Equal(report, want) {
		t.Error(gocmp.Diff(want, report))
	}
	a.refused("install -o json").decode(&report)
	if !strings.Contains(report.Str("error"), "--upgrade") || len(report.List("findings")) != 1 {
		t.Errorf("a refusal is reported as %v", report)
	}
}

func TestBadInputGivesOneClearMessage(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""), "\n{{ .Values.a.b.c }}")
	a.file("manifests/1.0.0/values.schema.json", `{"properties": {"size": {"type": "integer"}}}`)
	a.refused("install --version 9", `no version "9"`, "1.0.0, 2.0.0")
	a.refused("install --version 1.0.0 --set size=big", "size: got string, want integer")
	a.refused("install", "manifests/2.0.0/all.yaml.tmpl:2")
	a.refused("install --skip-check nothing", "the checks are version, api")
	a.refused("install --version 1.0.0 --on-conflict Pod/x=keep", `no object "Pod/x"`)
	a.refused("install --version 1.0.0 -n Not_Valid", "lower-case")

	a.config = rest.AnonymousClientConfig(shared.Config)
	a.config.BearerToken = "expired"
	a.refused("install --version 1.0.0", "refused the login")

	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	check(closed.Close())
	a.config = &rest.Config{Host: "https://" + closed.Addr().String()}
	a.refused("install --version 1.0.0", "cannot reach the API server")

	a.cluster = &testcluster.Cluster{Kubeconfig: filepath.Join(t.TempDir(), "none")}
	a.program("myapp", "install").exits(1).says("no cluster is configured")
	a.program("myapp", "diff").exits(2)
	a.program("myapp", "diff", "--nonsense").exits(2)
}

func TestRequestCounts(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 27) // before that, discovery takes a request for each group
	var many []string
	for i := range 100 {
		many = append(many, configMap(fmt.Sprint("c", i), ""))
	}
	a := newApp(t, docs(append(many, deployment("web:1"))...), docs(append(many, configMap("new", ""), deployment("web:1"))...))
	a.install(1)
	// Discovery (3), the record, the namespace, one list of ConfigMaps and the Deployment.
	if o := a.ok("install --version 1.0.0"); len(o.requests) != 7 {
		t.Errorf("a rerun sent %d requests: %q", len(o.requests), o.requests)
	}
	// Then a look for a cluster half, reviews of the user and their access, dry runs of the write, the lease and the record, and
	// lists of pods and quotas; the lease (2), the record (4) and the write.
	if o := a.ok("install --upgrade"); len(o.requests) != 22 {
		t.Errorf("a one-object upgrade sent %d requests: %q", len(o.requests), o.requests)
	}
}
