package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func (a *app) helm(major int, args ...string) outcome {
	a.t.Helper()
	helm, err := testcluster.Helm(major)
	if err != nil {
		lacks(a.t, err)
	}
	return a.program(helm, args...).exits(0)
}

// installWith installs manifests in the app's namespace with another tool.
func (a *app) installWith(tool, manifests string) {
	a.t.Helper()
	a.create("")
	file := tempFile(a.t, a.expand(manifests))
	major, err := strconv.Atoi(strings.TrimPrefix(tool, "helm"))
	if err != nil {
		a.program(a.cluster.Kubectl, append(strings.Fields(tool), "-n", "NS", "--validate=false", "-f", file)...).exits(0)
		return
	}
	a.helm(major, "install", "app", a.chart(manifests), "-n", "NS")
}

// chart writes a Helm chart that renders the manifests.
func (a *app) chart(manifests string) string {
	chart := a.t.TempDir()
	check(os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"manifests.txt":      {Data: []byte(a.expand(manifests))},
		"templates/all.yaml": {Data: []byte(`{{ .Files.Get "manifests.txt" }}`)},
	}))
	return chart
}

func TestAdoptionKeepsEarlierEdits(t *testing.T) {
	t.Parallel()
	for tool, flags := range map[string]string{"apply": "", "helm3": "", "helm4": "", "create": "--from-version 1.0.0", "apply --server-side": "--from-version 1.0.0"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			if tool == "helm4" {
				needKubernetes(t, 25)
			}
			first := docs(workload("Deployment", "web", "app: web", "web:1", "replicas: 1"), configMap("conf", "a: one, dropped: one"))
			a := newApp(t, first, docs(workload("Deployment", "web", "app: web", "web:2", "replicas: 2"), configMap("conf", "a: two")))
			a.installWith(tool, first)
			a.patch("Deployment/web", "spec: {replicas: 3}")
			uid := a.get("Deployment/web").UID()
			a.refused("install --upgrade", "--take-ownership")
			o := a.install(2, "--take-ownership", flags).says("Deployment 'web' adopted\n  kept spec.replicas: 3", "1 edit kept")
			if strings.HasPrefix(tool, "helm") {
				o.says("kubectl delete secret -n " + a.ns + " -l owner=helm,name=app")
			}
			a.has("Deployment/web", "{metadata: {uid: "+uid+"}, spec: {replicas: 3}}")
			a.has("Deployment/web", container("image: web:2"))
			a.has("ConfigMap/conf", "data: {a: two, dropped: null}")
		})
	}
}

func TestWithNoBaseEveryDifferenceIsAConflict(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("conf", "a: bundle"), deployment("web:1")))
	a.create(docs(configMap("conf", "a: live"), deployment("web:1")))
	a.refused("install --upgrade --take-ownership", "1 problem", "data.a")
	a.install(1, "--take-ownership --on-conflict keep").says("kept data.a: live")
}

func TestAdoptionAfterAFailedHelmUpgrade(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"))
	a.installWith("helm3", docs(deployment("web:1"), configMap("dropped", "")))
	helm := must(testcluster.Helm(3))
	a.program(helm, "upgrade", "app", a.chart(docs(deployment("web:missing"), configMap("dropped", ""))), "-n", "NS", "--wait", "--timeout", "1s").exits(1)
	a.install(1, "--take-ownership").omits("kept").says("ConfigMap 'dropped': was part of the old installation")
	a.has("Deployment/web", container("image: web:1"))
}
