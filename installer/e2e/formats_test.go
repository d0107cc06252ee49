package e2e

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// The fixtures are what released versions have stored. Add one for each new format, and change none.

var writeFixtures = flag.Bool("write-fixtures", false, "write the fixtures of the current formats to testdata/new")

const fixtureNamespace = "fixture"

func fixtureApp(t *testing.T, versions ...string) *app {
	a := newApp(t)
	a.ns = fixtureNamespace
	a.file("manifests/bundle.yaml", "{name: app, namespace: NS}")
	for _, version := range versions {
		labels := map[string]string{"1.0.0": "app: old", "2.0.0": "app: new"}[version]
		a.file("manifests/"+version+"/all.yaml.tmpl", docs(workload("Deployment", "web", labels, "example.com/web:1", ""),
			configMap("conf", `size: "{{ .Values.size }}", password: {{ once "password" (randAlpha 8) }}`)))
	}
	return a
}

// TestRecordFormat1 resumes an upgrade that was cut off between deleting a Deployment and creating its successor.
func TestRecordFormat1(t *testing.T) {
	t.Parallel()
	a := fixtureApp(t, "2.0.0")
	a.create(string(must(os.ReadFile("testdata/record-1.yaml"))))
	password := a.get("ConfigMap/conf").Str("data", "password")
	a.ok("history").says("1         1.0.0    install  complete", "2         2.0.0    upgrade  pending")
	a.install(2).says("Deployment 'web' replaced\n  kept spec.replicas: 3 (bundle: not set, edited by kubectl-patch)", "revision 2")
	a.has("ConfigMap/conf", `data: {size: "20310405", patched: "yes", password: `+password+`}`)
	a.has("Deployment/web", container("image: mirror.example.com/web:1"))
	a.ok("rollback -y")
	a.has("Deployment/web", "spec: {replicas: 3, selector: {matchLabels: {app: old}}}")
}

// TestRecordFormat2 upgrades the namespace half of an installation that has a label.
func TestRecordFormat2(t *testing.T) {
	t.Parallel()
	a := fixtureApp(t, "2.0.0")
	a.ns += "-2"
	a.create(string(must(os.ReadFile("testdata/record-2.yaml"))))
	password := a.get("ConfigMap/conf").Str("data", "password")
	a.ok("history -n NS").says("1         1.0.0    install  complete", "a-fixture")
	a.ok("install -n NS --upgrade --scope namespace").says("Deployment 'web' created")
	a.has("ConfigMap/conf", `data: {password: `+password+`}`)
	a.has("Deployment/web", "metadata: {labels: {team: a}}")
}

func TestPlanFormats(t *testing.T) {
	for _, file := range []string{"testdata/plan-1.json", "testdata/plan-2.json"} {
		saved, err := installer.ParsePlan(must(os.ReadFile(file)))
		if err != nil || saved.Target().Scope != installer.NamespaceScope {
			t.Errorf("%s: got %v, %v", file, saved, err)
		}
	}
}

func TestAnArchiveKeepsTheTagOfAPinnedImage(t *testing.T) {
	t.Parallel()
	mirror, _ := serveRegistry(t, nil)
	newApp(t, deployment("web:1")).ok("images push --from testdata/images-pinned.tar --registry " + mirror).says("/library/web:1@sha256:")
}

func TestImageArchiveFormat1(t *testing.T) {
	t.Parallel()
	mirror, _ := serveRegistry(t, nil)
	newApp(t, deployment("web:1")).ok("images push --from testdata/images-1.tar --registry " + mirror)

	var content bytes.Buffer
	check(crane.Export(must(crane.Pull(mirror+"/library/web:1")), &content))
	if !strings.Contains(content.String(), "a fixture") {
		t.Error("the image has lost its file")
	}
}

// TestImageArchiveFormat2 pushes a delta on the fixture of format 1, whose image has a signature.
func TestImageArchiveFormat2(t *testing.T) {
	t.Parallel()
	mirror, _ := serveRegistry(t, nil)
	a := newApp(t, deployment("web:2"))
	a.ok("images push --from testdata/images-1.tar --registry " + mirror)
	a.ok("images push --from testdata/images-2.tar --registry " + mirror)
	var content bytes.Buffer
	check(crane.Export(must(crane.Pull(mirror+"/library/web:2")), &content))
	if tags := must(crane.ListTags(mirror + "/library/web")); !strings.Contains(content.String(), "a fixture") || len(tags) != 3 {
		t.Errorf("the image has lost its file, or its signature: the tags are %q", tags)
	}
}

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("not a test: it runs with -write-fixtures")
	}
	check(os.MkdirAll("testdata/new", 0o755))
	a := fixtureApp(t, "1.0.0", "2.0.0").on(ownCluster(t, testcluster.Options{}))
	a.ns += "-2"
	a.ok("install -n NS --version 1.0.0 --scope cluster")
	a.ok("install -n NS --version 1.0.0 --scope namespace --label team=a --reason a-fixture")
	a.ok("install -n NS --upgrade --scope cluster")
	a.run("diff -n NS --scope namespace --set size=3 --save-plan testdata/new/plan.json").exits(1)
	var text string
	for _, o := range append(a.list("Secret"), a.list("ConfigMap")...) {
		text += "---\n" + document.YAML(shape.Of(o, nil).Normalize(o).Get())
	}
	check(os.WriteFile("testdata/new/record.yaml", []byte(text), 0o644))

	source, _ := serveRegistry(t, nil)
	check(crane.Push(must(crane.Image(map[string][]byte{"note": []byte("a fixture")})), source+"/library/web:1"))
	newApp(t, deployment("web:1@"+must(crane.Digest(source+"/library/web:1")))).ok("images save -o testdata/new/images.tar --source-registry " + source)
}
