package e2e

import (
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func TestVersionCheck(t *testing.T) {
	t.Parallel()
	same := configMap("a", "")
	a := newApp(t, same, same, same, same)
	a.file("manifests/bundle.yaml", `{name: app, namespace: NS, versions: {3.0.0: {upgradeFrom: ">=2"}, 4.0.0: {kubeVersion: "<1.10"}}}`)
	a.install(1)
	a.refused("install --upgrade --version 3.0.0", "--version 2.0.0 first")
	a.refused("install --upgrade", "needs Kubernetes <1.10")
	a.run("diff").exits(2).says("needs Kubernetes")
	a.install(3, "--skip-check version")
	a.refused("install --upgrade --version 2.0.0 --dry-run", "--allow-downgrade")
	a.install(2, "--allow-downgrade")
}

func TestEveryProblemIsListedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	bad := docs(configMap("good", "k: new"), service("bad", "ports: [{port: 99999}]"), configMap("theirs", ""),
		`{apiVersion: example.org/v1beta1, kind: Removed, metadata: {name: old}}`)
	newApp(t, bad).refused("install", "2 problems", "Service 'bad'", "99999", "does not serve example.org/v1beta1 Removed")

	a := newApp(t, configMap("good", ""), bad)
	a.install(1)
	a.create(configMap("theirs", ""))
	a.refused("install --upgrade", "3 problems", "[check admission]", "[check api]", "ConfigMap 'theirs': exists", "--take-ownership")
}

func TestAnUnknownFieldIsRefused(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 25)
	newApp(t, service("web", "ports: [{port: 80}], bogus: 1")).refused("install", `unknown field "spec.bogus"`)
	newApp(t, docs(definition("", crdVersion("v1", true, sized)), widget("v1", "w", "bogus: 1"))).refused("install", `unknown field "spec.bogus"`)
}

func TestAPolicysRefusalStopsTheRun(t *testing.T) {
	t.Parallel()
	policy := serveWebhook(t, func(object.Object) object.Object {
		return object.Object{"allowed": false}.With("no new images today", "status", "message")
	})
	a := newApp(t, docs(configMap("a", ""), deployment("web:1")), docs(configMap("a", "k: v"), deployment("web:2")))
	a.install(1)
	a.create(webhooks("Validating", "policy", policy.clientConfig, "deployments"))
	a.patch("Namespace/NS", hookedNamespace)
	a.awaitAdmission(deployment("web:1"), refuses)
	a.refused("install --upgrade", "Deployment 'web'", "no new images today")
	policy.down.Store(true)
	a.refused("install --upgrade", "not part of this installation")
}

func TestOurOwnWebhookNeverBlocksItsRepair(t *testing.T) {
	t.Parallel()
	broken, working := serveWebhook(t, allow), serveWebhook(t, allow)
	version := func(w *webhook, value string) string {
		return docs(hookedNamespace, webhooks("Validating", "own", w.clientConfig, `"*"`), configMap("a", "k: "+value))
	}
	a := newApp(t, version(broken, "one"), version(working, "two")).on(ownCluster(t, testcluster.Options{}))
	a.install(1)
	broken.down.Store(true)
	a.awaitAdmission(configMap("a", ""), refuses)
	a.install(2)
	a.has("ConfigMap/a", "data: {k: two}")
}

func TestRightsInOneNamespaceSuffice(t *testing.T) {
	t.Parallel()
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`
	binding := `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, subjects: [{kind: User, name: u}], roleRef: {kind: Role, name: r}}`
	a := newApp(t, docs(hookedNamespace, role, binding, deployment("web:1")), docs(hookedNamespace, role, binding, deployment("web:2")))
	a.as(`[{apiGroups: ["", apps, coordination.k8s.io, rbac.authorization.k8s.io], resources: ["*"], verbs: [get, list, create, patch, delete]}]`)
	a.install(1)
	a.install(2)
	a.ok("uninstall --purge -y")
	a.gone("Deployment/web", "Secret/davit.app.v1")
}

func TestEveryDeniedVerbIsListed(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", ""), configMap("old", "")), docs(configMap("a", "k: v"), deployment("web:1")))
	a.install(1)
	a.as(`[{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}, {apiGroups: ["*"], resources: [secrets, leases], verbs: ["*"]}]`)
	a.run("install --version 1.0.0").allUpToDate()
	a.refused("install --upgrade", "3 problems", "may not patch configmaps (a)", "may not delete configmaps (old)", "may not create deployments.apps")
}

func TestAnUnrelatedAPIThatIsDownChangesNothing(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""), configMap("a", "k: v")).on(ownCluster(t, testcluster.Options{}))
	a.create(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.example.org}, spec: {group: down.example.org,
		version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: none, namespace: NS}}}`)
	eventually(t, "the group down", func() bool { return must(a.client().Discover(t.Context())).Down["down.example.org"] })
	a.install(1).omits("Warning")
	a.install(2).omits("Warning")
}

func TestASelectorThatMatchesForeignPodsWarns(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(service("hook", "selector: {control-plane: manager}, ports: [{port: 443}]"), workload("Deployment", "ours", "control-plane: manager, app: ours", "web:1", "")))
	a.create(workload("Deployment", "theirs", "control-plane: manager, app: theirs", "web:1", ""))
	eventually(t, "a foreign pod", func() bool { return len(a.list("Pod")) == 1 })
	a.install(1, "--wait").says("Warning: Service 'hook': its selector control-plane=manager also matches pods of Deployment 'theirs' [")
	a.install(1, "--set again=true").says("matches pods of Deployment 'theirs' [")
}

func TestDroppingAStatefulSetNeedsRightsOnItsClaims(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 27)
	needControllers(t)
	set := strings.Replace(pair("web:1", "data"), "serviceName", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, serviceName", 1)
	a := newApp(t, docs(set, configMap("a", "k: one")), configMap("a", "k: two"))
	a.install(1, "--wait")
	a.as(`[{apiGroups: ["*"], resources: [secrets, leases, statefulsets, configmaps], verbs: ["*"]}]`)
	a.refused("install --upgrade --dry-run", "may not list persistentvolumeclaims", "may not patch persistentvolumeclaims")

	// With no claims there is nothing to patch.
	a = newApp(t, strings.Replace(set, "replicas: 2", "replicas: 0", 1), configMap("a", ""))
	a.install(1, "--wait")
	a.as(`[{apiGroups: ["*"], resources: [secrets, leases, statefulsets, configmaps], verbs: ["*"]}, {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}]`)
	a.install(2)
}
