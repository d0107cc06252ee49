package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file is about whether an application will run, and about what a wait says.

// addNode registers a node that no kubelet stands behind.
func (a *app) addNode(name, labels, spec, cpu string) {
	node := a.parse(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, %s}}, spec: {%s},
		status: {allocatable: {cpu: "%s", memory: 8Gi, pods: "20"}, capacity: {cpu: "%[4]s", memory: 8Gi, pods: "20"}}}`, name, labels, spec, cpu))
	created := must(a.client().Create(a.t.Context(), kube.Nodes.In(""), node, kube.WriteOptions{}))
	must(a.client().Set(a.t.Context(), kube.Nodes, created, append([]any{}, node.List("spec", "taints")...), "spec", "taints")) // the server has added not-ready
}

func requesting(manifest, cpu string) string {
	return strings.Replace(manifest, "name: web, image", "name: web, resources: {requests: {cpu: "+cpu+"} }, image", 1)
}

func TestCheckNamesWhatTheClusterLacks(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(claim("data", `"{{ .Values.storageClass }}"`),
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80} } } } }`,
		reading(requesting(deployment("web:1"), `"{{ .Values.resources.requests.cpu }}"`), "secretRef", "login")))
	a.on(ownCluster(t, testcluster.Options{}))
	needKubernetes(t, 19)
	a.file("manifests/1.0.0/values.yaml", "{storageClass: fast, resources: {requests: {cpu: 8}}}")
	a.refused("check", "Unknown: whether the pods can be scheduled: the cluster has no nodes")
	a.ok("install --dry-run").omits("no nodes").says("no StorageClass 'fast'")

	a.addNode("small", "", "", "4")
	a.addNode("large", "", "taints: [{key: gpu, effect: NoSchedule}]", "16")
	a.refused("check", "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {gpu: }", "see resources.requests.cpu",
		"no StorageClass 'fast'", "see storageClass", "names no IngressClass", "need Secret 'login'")
	var verdict installer.Verdict
	if a.run("check -o json").exits(1).decode(&verdict); len(verdict.Misfits) != 4 || len(verdict.Stops) > 0 {
		t.Errorf("got %+v", verdict)
	}

	a.create(docs(secret("login", ""), `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}`,
		`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}, spec: {controller: example.com/edge}}`))
	a.ok("check --set resources.requests.cpu=3").readOnly().says("Nothing was found")
	a.create(strings.Replace(requesting(pod("theirs", "other:1"), "2"), "restartPolicy", "nodeName: small, restartPolicy", 1))
	a.refused("check --set resources.requests.cpu=3", "Insufficient cpu")

	a.as(everything)
	a.ok("check").says("Unknown: whether the pods can be scheduled", "Unknown: whether the new claims can bind")
	a.ok("install").omits("Unknown")
	a.config = a.cluster.Config
	a.refused("check", "Insufficient cpu") // though nothing would change
}

func TestAllRequiredValuesAreNamedAtOnce(t *testing.T) {
	t.Parallel()
	chart := templated(configMap("conf", `host: {{ required "Give the database's host." .Values.db.host | quote }}, key: {{ .Values.licence | required "Buy one." | quote }}`))
	chart["values.yaml"] = `{db: {host: ""}, domain: ""}`
	chart["values.schema.json"] = `{"properties": {"domain": {"type": "string", "minLength": 1, "description": "Where it is served."}}}`
	a := newChartApp(t, chart)
	o := a.refused("install", "3 required values", "db:\n  # Give the database's host.\n  host: \"\"\n# Where it is served.\ndomain: \"\"\n# Buy one.\nlicence: \"\"").omits("minLength")
	_, file, _ := strings.Cut(o.errOut, "\n\n")
	a.ok("install -f " + tempFile(t, strings.ReplaceAll(file, `""`, "given")))
}

func TestARequiredValueIsNamedThroughParentheses(t *testing.T) {
	t.Parallel()
	a := newChartApp(t, templated(configMap("conf", `a: {{ required "Where." ((.Values.global).web).domain }}, b: {{ (.Values.db).user | required "Who." }}`)))
	a.refused("install", "db:\n  # Who.\n  user: \"\"\nglobal:\n  web:\n    # Where.\n    domain: \"\"")
}

func TestCheckTakesNoHostForTheMakerOfASecret(t *testing.T) {
	t.Parallel()
	reader := strings.Replace(reading(deployment("web:1"), "secretRef", "postgres"), "name: web, ", "name: web, env: [{name: HOST, value: postgres}], ", 1)
	newApp(t, reader).refused("check", "need Secret 'postgres'")
	rights := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]}`
	newApp(t, docs(reader, rights)).ok("check").says("will be made by a controller")
}

func TestCheckCountsThePodsThatGoOnlyAfterAWait(t *testing.T) {
	t.Parallel()
	a := newApp(t, requesting(named("old", "old:1"), "3"), requesting(named("new", "new:1"), "3")).on(ownCluster(t, testcluster.Options{}))
	a.addNode("only", "", "", "4")
	a.install(1)
	a.create(`{apiVersion: v1, kind: Pod, metadata: {name: old, labels: {app: old}}, spec: {nodeName: only, containers: [{name: old, image: "old:1", resources: {requests: {cpu: 3}}}]}}`)
	a.ok("check")
	a.refused("check --wait", "Deployment 'new'", "Insufficient cpu", "Deployment 'old' goes only after")
}

func TestAWaitSaysWhatHoldsItUp(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newChartApp(t, templated(deployment("web:missing"), helmHook(job("migrate", "migrate:1", "", ""), "post-install", 0, "")))
	o := a.run("install --wait --timeout 6s").exits(1).omits("allows longer")
	whileWaiting, _, _ := strings.Cut(o.errOut, "Error:")
	if strings.Count(whileWaiting, "ImagePullBackOff") != 1 || !strings.Contains(whileWaiting, "post hook Job 'migrate'") {
		o.fatalf("want the cause once, and the hook")
	}
}

func TestAReportFollowsARefusedFirstInstall(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(widget("v1", "w", ""), secret("login", "password: {{ .Values.password }}")))
	file := filepath.Join(t.TempDir(), "report.tar.gz")
	a.ok("report --set password=correct-horse -o " + file).readOnly()
	a.program("/bin/tar", "-xzOf", file).exits(0).says("does not serve", "kubernetes: v1.", "no nodes").omits("correct-horse", object.Base64("correct-horse"))
}
