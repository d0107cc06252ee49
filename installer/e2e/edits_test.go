package e2e

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/merge/cases"
	"github.com/davit/davit/installer/internal/model/object"
)

func editPaths(edits []installer.Edit) []string {
	var paths []string
	for _, e := range edits {
		paths = append(paths, e.Path)
	}
	return paths
}

func TestMergeCases(t *testing.T) {
	t.Parallel()
	for _, c := range cases.All() {
		for _, restored := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/restored=%t", c.Name, restored), func(t *testing.T) {
				t.Parallel()
				runMergeCase(t, c, restored)
			})
		}
	}
}

func runMergeCase(t *testing.T, c cases.Case, restored bool) {
	grouped := strings.NewReplacer("example.com", "NS.example.com").Replace
	a := newApp(t, grouped(docs(c.CRD, c.Base)), grouped(docs(c.CRD, c.New)))
	id := a.parse(c.Base).ID()
	if id.Kind == "Ingress" {
		needKubernetes(t, 19)
	}
	name := id.Ref()
	a.install(1)
	if c.Edit != "" {
		a.patch(name, c.Edit)
	}
	if restored {
		a.restore(name, "Secret/davit.app.v1")
	}
	var result installer.Result
	if c.Conflicts != nil {
		a.refused("install --upgrade -o json", "--on-conflict "+name+"=overwrite").decode(&result)
		if got := editPaths(result.Objects[len(result.Objects)-1].Conflicts); !slices.Equal(got, c.Conflicts) {
			t.Errorf("conflicts %q, want %q", got, c.Conflicts)
		}
		a.install(2, "--on-conflict "+name+"=overwrite").omits("kept")
		a.has(name, grouped(c.New))
		return
	}
	a.install(2, "-o json").decode(&result)
	a.has(name, c.Want)
	if got := editPaths(result.Objects[len(result.Objects)-1].Kept); !slices.Equal(got, c.Kept) {
		t.Errorf("kept %q, want %q", got, c.Kept)
	}
	var status installer.Status
	a.ok("status -o json").decode(&status)
	if got := editPaths(status.Objects[len(status.Objects)-1].Kept); !slices.Equal(got, c.Kept) {
		t.Errorf("afterwards the edits are %q, want %q", got, c.Kept)
	}
	// What a platform injects is no edit, and nothing here injects it again.
	if !restored && c.Edit != "" && !strings.HasPrefix(c.Name, "platform-") {
		a.equalsFreshInstallWithItsEdits(newApp(t, grouped(docs(c.CRD, c.New))), name)
	}
}

// equalsFreshInstallWithItsEdits installs the exported edits with a twin of the app, and compares one object.
func (a *app) equalsFreshInstallWithItsEdits(twin *app, name string) {
	a.t.Helper()
	asTwin := regexp.MustCompile(`\b` + a.ns + `\b`)
	exported := asTwin.ReplaceAllString(a.ok("edits --export --show-secrets").out, twin.ns)
	twin.ok("install --patch " + tempFile(a.t, exported))
	edited := must(object.Decode(asTwin.ReplaceAll(object.JSON(a.get(name)), []byte(twin.ns))))
	if diff := gocmp.Diff(withoutIdentity(edited), withoutIdentity(twin.get(name))); diff != "" {
		a.t.Errorf("with the patch\n%s(-edited +fresh):\n%s", exported, diff)
	}
}

func TestABlanketKeepDoesNotCoverAnImage(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"), deployment("web:2"))
	a.install(1)
	a.patch("Deployment/web", container("image: web:1-hotfix"))
	a.refused("install --upgrade --on-conflict keep", "before: web:1\n", "bundle: web:2\n", "live:   web:1-hotfix (edited by kubectl-patch)", "an image is kept only where")
	a.install(2, "--on-conflict Deployment/web=keep").says("kept spec.template.spec.containers[web].image: web:1-hotfix")
}

func TestWhatAWebhookRewritesIsNoEdit(t *testing.T) {
	t.Parallel()
	mirror := serveWebhook(t, func(request object.Object) object.Object {
		image := request.Maps("object", "spec", "template", "spec", "containers")[0].Str("image")
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/%s"}]`, strings.TrimPrefix(image, "mirror/"))
		return object.Object{"allowed": true, "patchType": "JSONPatch", "patch": []byte(patch)}
	})
	a := newApp(t, deployment("web:1"), deployment("web:2"), deployment("web:3"))
	a.create(webhooks("Mutating", "mirror", mirror.clientConfig, "deployments"))
	a.patch("Namespace/NS", hookedNamespace)
	a.awaitAdmission(deployment("web:1"), func(o object.Object, _ error) bool { return cases.Has(o, a.parse(container("image: mirror/web:1"))) })
	a.install(1)
	a.install(2).omits("kept")
	a.restore("Deployment/web")
	a.install(3).omits("kept")
	a.has("Deployment/web", container("image: mirror/web:3"))
}

func TestInjectedValuesStay(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(hook string) string {
		return docs(webhooks("Validating", hook, "service: {name: hook, namespace: NS}, caBundle: Cg==", "pods"),
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS, labels: {v: `+hook+`}}, rules: [],
			  aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: NS}}]}}`,
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS-part, labels: {part: NS}}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	}
	a := newApp(t, version("old"), version("new"))
	a.install(1)
	ca := serveWebhook(t, allow).caBundle
	a.patch("ValidatingWebhookConfiguration/NS", "webhooks: [{name: old.example.com, clientConfig: {caBundle: "+ca+"}}]")
	eventually(t, "aggregated rules", func() bool { return len(a.get("ClusterRole/NS").List("rules")) > 0 })
	a.run("install --version 1.0.0").allUpToDate().readOnly().omits("kept")
	a.install(2).omits("kept")
	a.has("ValidatingWebhookConfiguration/NS", "webhooks: [{name: new.example.com, clientConfig: {caBundle: "+ca+"}}]")
	a.has("ClusterRole/NS", "rules: [{resources: [pods]}]")
}

func TestAChangedValueOrPatchBeatsAnOlderEdit(t *testing.T) {
	t.Parallel()
	text := workload("Deployment", "web", "app: web", "web:1", "replicas: {{ .Values.replicas | default 1 }}")
	a := newApp(t, text, text)
	a.install(1)
	a.patch("Deployment/web", "spec: {replicas: 5, minReadySeconds: 9}")
	patch := tempFile(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 3}}")
	a.install(1, "--set replicas=2 --patch", patch).omits("kept")
	a.has("Deployment/web", "spec: {replicas: 2, minReadySeconds: 3}")
	a.patch("Deployment/web", "spec: {replicas: 4}")
	a.install(2, "--set replicas=2").says("kept spec.replicas: 4")
	a.has("Deployment/web", "spec: {replicas: 4, minReadySeconds: 3}")
}

func TestResetEdits(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", "k: v"), configMap("b", "k: v")))
	a.install(1)
	a.patch("ConfigMap/a", "data: {k: mine, extra: mine}")
	a.patch("ConfigMap/b", "data: {k: null}")
	a.install(1, "--reset-edits=configmap/a").says("overwrote data.k: mine\nConfigMap 'b' up-to-date\n  kept data.k: removed")
	a.has("ConfigMap/a", "data: {k: v, extra: null}")
	a.install(1, "--reset-edits").omits("kept")
	a.has("ConfigMap/b", "data: {k: v}")
}

func TestDiffAndStatus(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(deployment("web:1"), configMap("old", "")), docs(deployment("web:2"), configMap("new", "")))
	a.ok("status").says("not installed")
	a.install(1)
	a.patch("Deployment/web", "spec: {replicas: 3}")
	if o := a.ok("diff --version 1.0.0"); o.out != "" {
		o.fatalf("want no output")
	}
	a.run("diff").exits(1).readOnly().says("-      - image: web:1\n+      - image: web:2\n", "ConfigMap/new (created)", "ConfigMap/old (deleted)").
		omits("managedFields", "resourceVersion", "davit/", "\x1b", "Error")
	a.run("diff --version 7").exits(2)

	a.delete("ConfigMap/old")
	a.ok("status").readOnly().says("Installed:  1.0.0", "Available:  2.0.0", "ConfigMap 'old' missing", "kept spec.replicas: 3 (bundle: not set, edited by kubectl-patch)")
	var status installer.Status
	a.ok("status -o json").decode(&status)
	if status.Objects[0].Health != "missing" || status.Objects[1].Kept[0].Editor != "kubectl-patch" {
		t.Errorf("status is %+v", status)
	}
}

func TestSecretValuesAreNeverShown(t *testing.T) {
	t.Parallel()
	a := newApp(t, secret("s", "a: hidden-1, b: hidden-2"), secret("s", "a: hidden-3, b: hidden-2"),
		`{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: "hidden-not-base64!"}}`)
	a.install(1, "--set unused=hidden-4")
	a.patch("Secret/s", `{stringData: {a: hidden-5, b: hidden-6}, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hidden-7}}}`)
	encoded := base64.StdEncoding.EncodeToString([]byte("hidden"))
	for _, command := range []string{
		"status", "diff --version 2.0.0", "diff --version 2.0.0 --on-conflict overwrite", "install --upgrade --version 2.0.0",
		"install --upgrade --on-conflict overwrite --verbose", "install --upgrade --version 1.0.0",
	} {
		a.run(command).says("s").omits("hidden", encoded)
		a.run(command+" -o json").omits("hidden", encoded)
	}
	a.run("diff --version 2.0.0 --on-conflict overwrite").says("-  a: '*** (before)'")
	a.ok("status --show-secrets").says(encoded, "hidden-4")
}

func TestACountThatTheBundleLeftIsNoEdit(t *testing.T) {
	t.Parallel()
	counted := func(spec string) string { return workload("Deployment", "web", "app: web", "web:1", spec) }
	a := newApp(t, counted("replicas: 2"), counted("replicas: 3"), counted(""), counted("replicas: 4"))
	a.install(1)
	a.patch("Deployment/web", "spec: {minReadySeconds: 1}")
	a.install(2)
	a.install(3).omits("kept spec.replicas")
	a.patch("Deployment/web", "spec: {replicas: 9}")
	a.install(3, "--reset-edits").omits("kept")
	a.has("Deployment/web", "spec: {replicas: 3}")
	a.restore("Deployment/web")
	a.install(4).omits("kept")
	a.has("Deployment/web", "spec: {replicas: 4}")
}

func TestResetLeavesACountThatIsUnsafeToLower(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 27)
	a := newApp(t, docs(deployment("web:1"), workload("StatefulSet", "db", "app: db", "db:1", "serviceName: db, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")))
	a.install(1)
	a.patchAs("kube-controller-manager", "Deployment/web", "spec: {replicas: 3}")
	a.patch("StatefulSet/db", "spec: {replicas: 2}")
	a.install(1, "--reset-edits")
	a.has("Deployment/web", "spec: {replicas: 3}")
	a.has("StatefulSet/db", "spec: {replicas: 2}")
}

func TestDerivedDefaultsFollowTheirSource(t *testing.T) {
	t.Parallel()
	policy := `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: {podSelector: {}, %s}}`
	a := newApp(t, docs(fmt.Sprintf(policy, "egress: [{}]"), deployment("web:latest")), docs(fmt.Sprintf(policy, ""), deployment("web:2")))
	a.install(1)
	a.install(2)
	a.has("NetworkPolicy/p", "spec: {policyTypes: [Ingress]}")
	a.has("Deployment/web", container("imagePullPolicy: IfNotPresent"))
}

// Only a server before Kubernetes 1.28 fills in a template's host ports.
func TestAHostPortFollowsTheHostNetwork(t *testing.T) {
	t.Parallel()
	version := func(hostNetwork bool, port int) string {
		ports := fmt.Sprintf("ports: [{name: free, containerPort: %d}, {name: pinned, containerPort: 90, hostPort: 90}]", port)
		return withContainer(withPod(deployment("web:1"), fmt.Sprintf("hostNetwork: %t", hostNetwork)), ports)
	}
	a := newApp(t, version(true, 80), version(true, 81), version(false, 81))
	a.install(1)
	a.install(2).omits("kept")
	a.install(2).says("Deployment 'web' up-to-date")
	a.install(3).omits("kept")
	a.has("Deployment/web", container("ports: [{containerPort: 81, hostPort: null}, {hostPort: 90}]"))
}

func TestAValueBeatsAnEditThoughTheOldValuesAreRefused(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"), workload("Deployment", "web", "app: web", "web:1", `replicas: {{ required "give it" .Values.replicas }}`))
	a.install(1)
	a.patch("Deployment/web", "spec: {replicas: 5}")
	a.install(2, "--set replicas=7").omits("kept")
}

func TestEditsThatCannotStayAreNamed(t *testing.T) {
	t.Parallel()
	asking := strings.Replace(deployment("web:1"), "name: web, image", "name: web, resources: {requests: {memory: 512Mi}}, image", 1)
	a := newApp(t, deployment("web:1"), asking, strings.Replace(deployment("web:2"), "name: web, image", "name: renamed, image", 1), configMap("other", ""))
	a.install(1)
	a.patch("Deployment/web", container("image: web:1-hotfix, resources: {limits: {memory: 256Mi}}"))
	a.refused("install --upgrade --version 2.0.0", "resources.limits.memory", "--reset-edits=Deployment/web")
	a.refused("install --upgrade --version 3.0.0 --on-conflict keep", "conflicts")
	a.install(4).says("is deleted with your edits of spec.template.spec.containers[web].image")
}

func TestNamesakesAreToldApart(t *testing.T) {
	t.Parallel()
	version := func(value string) string {
		return docs(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-b}}`, configMap("cfg", "k: "+value), configMap("cfg, namespace: NS-b", "k: "+value))
	}
	a := newApp(t, version("one"), version("two"))
	a.install(1).says("ConfigMap 'cfg' created\n  namespace: "+a.ns+"\n", "ConfigMap 'cfg' created\n  namespace: "+a.ns+"-b\n")
	a.patch("ConfigMap/cfg", "data: {k: mine}")
	a.patch("ConfigMap/cfg/NS-b", "data: {k: mine}")
	a.ok("status").says("ConfigMap 'cfg' ready\n  namespace: " + a.ns + "-b\n  kept data.k")

	a.refused("install --upgrade", a.expand("--on-conflict ConfigMap/NS-b/cfg=keep"))
	a.refused("install --upgrade --reset-edits=ConfigMap/cfg", "would discard edits of more than one")
	a.refused("install --upgrade --on-conflict ConfigMap/cfg=overwrite", "would discard edits of more than one")
	a.install(2, "--on-conflict ConfigMap/cfg=keep --on-conflict ConfigMap/NS-b/cfg=overwrite").says("Warning: ConfigMap/cfg names")
	a.has("ConfigMap/cfg", "data: {k: mine}")
	a.has("ConfigMap/cfg/NS-b", "data: {k: two}")
	// Now only one of them has an edit to lose.
	a.install(2, "--reset-edits=ConfigMap/cfg").says("Warning: ConfigMap/cfg names")
	a.has("ConfigMap/cfg", "data: {k: two}")
}
