package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// These tests run under the rules of a production cluster. Each rule has a case in which it must stay quiet.

// withContainer gives a workload's container more fields.
func withContainer(manifest, fields string) string {
	return strings.Replace(manifest, "name: web, image", fields+", name: web, image", 1)
}

// withPod gives a workload's pod spec more fields.
func withPod(manifest, fields string) string {
	return strings.Replace(manifest, "containers: [", fields+", containers: [", 1)
}

func namespaceWith(labels string) string {
	return `{apiVersion: v1, kind: Namespace, metadata: {name: NS, labels: {` + labels + `}}}`
}

func resourceQuota(hard string) string {
	return `{apiVersion: v1, kind: ResourceQuota, metadata: {name: room}, spec: {hard: {` + hard + `}}}`
}

func limitRange(limits string) string {
	return `{apiVersion: v1, kind: LimitRange, metadata: {name: bounds}, spec: {limits: [{type: Container, ` + limits + `}]}}`
}

// limit creates a quota, and waits until its controller has counted.
func (a *app) limit(hard string) {
	a.t.Helper()
	a.create(resourceQuota(hard))
	a.awaitQuota()
}

func (a *app) awaitQuota() {
	a.t.Helper()
	eventually(a.t, "the quota counted", func() bool {
		q := a.get("ResourceQuota/room")
		return object.Equal(q.Get("status", "hard"), q.Get("spec", "hard")) && len(q.Map("status", "used")) == len(q.Map("spec", "hard"))
	})
}

// police makes a policy that refuses the resources in the test's namespace unless the expression holds.
func (a *app) police(resources, expression, refusedSample string) {
	a.t.Helper()
	a.create(docs(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
		matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [`+resources+`]}]},
		validations: [{expression: "`+expression+`", message: against the house rules}]}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, spec: {policyName: NS,
		validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}}}}`))
	a.awaitAdmission(refusedSample, func(_ object.Object, err error) bool { return strings.Contains(fmt.Sprint(err), "house rules") })
}

// foresees sees that an upgrade stops before its first write, in a dry run and in JSON too.
func (a *app) foresees(flags, check, kind string, texts ...string) {
	a.t.Helper()
	a.refused("install --upgrade "+flags, append(texts, "[check "+check+"]")...)
	var plan installer.Plan
	o := a.refused("install --upgrade --dry-run -o json " + flags)
	if o.decode(&plan); !slices.ContainsFunc(plan.Findings, func(f installer.Finding) bool { return f.Check == check && f.Object.Kind == kind && !f.Warning }) {
		o.fatalf("want a stop of check %s at a %s", check, kind)
	}
}

func TestTheReferenceApplicationUnderProductionRules(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 30)
	needControllers(t)
	a := newApp(t).on(ownCluster(t, testcluster.Options{Controllers: true}))
	a.create(limitRange("max: {memory: 1Gi}"))
	a.patch("Namespace/NS", namespaceWith("pod-security.kubernetes.io/enforce: restricted"))
	a.limit(`services: "2", secrets: "10", pods: "20", requests.memory: 4Gi`)
	a.police("deployments", "!has(object.metadata.labels) || !('banned' in object.metadata.labels)",
		strings.Replace(deployment("web:1"), "metadata: {", "metadata: {labels: {banned: it}, ", 1))
	myapp := func(args ...string) outcome { return a.program("myapp", append(args, "-n", "NS")...) }
	myapp("install", "--version", "1.0.0", "--wait").exits(0).omits("Warning")

	const server = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: myapp-server`
	for _, c := range []struct{ check, patch, rule string }{
		{"pods", server + `}, spec: {template: {spec: {hostNetwork: true}}}}`, `PodSecurity "restricted`},
		{"pods", server + `}, spec: {template: {spec: {containers: [{name: server, image: "web:1", resources: {limits: {memory: 2Gi}}}]}}}}`, "LimitRange"},
		{"quota", server + `}, spec: {replicas: 30}}`, "ResourceQuota 'room'"},
		{"admission", server + `, labels: {banned: it}}}`, "house rules"},
	} {
		patch := tempFile(t, c.patch)
		myapp("install", "--upgrade", "--patch", patch).exits(1).says("nothing was changed", "Deployment 'myapp-server'", c.rule, "[check "+c.check+"]")
		myapp("install", "--upgrade", "--patch", patch, "--dry-run", "-o", "json").exits(1).says(`"check": "` + c.check + `"`)
	}
	a.gone("Secret/davit.myapp.v2")
	myapp("install", "--upgrade", "--wait").exits(0).omits("Warning")
}

func TestPodSecurityIsForeseen(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 26)
	privileged := func(manifest string) string { return withContainer(manifest, "securityContext: {privileged: true}") }
	a := newApp(t, privileged(deployment("web:1")), docs(privileged(deployment("web:1")), configMap("a", "")), privileged(deployment("web:2")),
		docs(deployment("web:2"), privileged(job("migrate", "web:1", "pre-upgrade", ""))),
		privileged(workload("Deployment", "web", "app: web", "web:2", "replicas: 0")), deployment("web:2"))
	a.install(1)
	a.patch("Namespace/NS", namespaceWith("pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted"))
	a.awaitAdmission(privileged(pod("p", "web:1")), refuses)
	a.install(2).omits("PodSecurity")
	a.foresees("--version 3.0.0", "pods", "Deployment", `violates PodSecurity "baseline`, "privileged")
	a.foresees("--version 4.0.0", "pods", "Job")
	a.ok("install --upgrade --version 3.0.0 --dry-run --skip-check admission")
	a.ok("install --upgrade --version 5.0.0 --dry-run").says("Warning: Deployment 'web': its pods would be refused")

	// Without the right to create pods, only the server's warning is left, which counts at the enforced level alone.
	a.as(`[{apiGroups: ["*"], resources: [secrets, leases, deployments, configmaps, namespaces], verbs: ["*"]}]`)
	var plan installer.Plan
	o := a.ok("install --upgrade --version 6.0.0 --dry-run -o json").says(`Warning: Deployment 'web': would violate PodSecurity "restricted`)
	if o.decode(&plan); len(plan.Findings) != 1 || plan.Findings[0].Code != code.ServerSays || plan.Findings[0].Object.Name != "web" {
		o.fatalf("want the server's warning as a finding")
	}
	a.patch("Namespace/NS", namespaceWith("pod-security.kubernetes.io/warn: baseline"))
	eventually(t, "the stop", func() bool { return a.run("install --upgrade --version 3.0.0 --dry-run").status == 1 })
	a.foresees("--version 3.0.0", "pods", "Deployment")
}

func TestWhatThePlanCuresOrOnlyAPolicyRefusesWarns(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 30)
	const class = `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: NS}, value: 1}`
	large := withContainer(withPod(deployment("web:2"), "hostNetwork: true"), "resources: {limits: {memory: 2Gi}}")
	a := newApp(t,
		docs(namespaceWith("pod-security.kubernetes.io/enforce: baseline"), limitRange("max: {memory: 1Gi}"), deployment("web:1")),
		docs(namespaceWith("pod-security.kubernetes.io/enforce: privileged"), limitRange("max: {memory: 4Gi}"), large),
		docs(namespaceWith(""), limitRange("max: {memory: 4Gi}"), class, withPod(pair("web:1", "data"), "priorityClassName: NS")),
		docs(namespaceWith(""), limitRange("max: {memory: 4Gi}"), withPod(deployment("web:3"), "priorityClassName: absent")))
	a.install(1).omits("Warning")
	a.install(2).says("which may allow them")
	a.ok("install --upgrade --version 3.0.0 --dry-run").omits("its pods")
	a.police("pods", "false", pod("p", "web:1"))
	a.ok("install --upgrade --dry-run").says("no PriorityClass with name absent", "its pods may be refused", "house rules")
}

func TestALevelThatTheRunSetsIsForeseen(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 25)
	level := func(name string) string { return namespaceWith("pod-security.kubernetes.io/enforce: " + name) }
	a := newApp(t, docs(level("restricted"), deployment("web:1")), docs(level("baseline"), deployment("web:1")), docs(level("restricted"), deployment("web:2")))
	a.foresees("--version 1.0.0", "pods", "Deployment", "which this run sets", "runAsNonRoot")
	a.install(2).omits("its pods")
	a.foresees("--version 3.0.0", "pods", "Deployment")
}

func TestALimitRangeStopsWhatANewOneCannotCure(t *testing.T) {
	t.Parallel()
	large := func(spec string) string {
		return withContainer(workload("Deployment", "web", "app: web", "web:1", spec), "resources: {limits: {memory: 2Gi}}")
	}
	another := strings.Replace(limitRange("min: {cpu: 1m}"), "bounds", "more", 1)
	a := newApp(t, large("replicas: 0"), large("replicas: 2"), docs(large("replicas: 1"), another), pair("web:1", "data"))
	a.create(limitRange("max: {memory: 1Gi}}, {type: PersistentVolumeClaim, max: {storage: 1Mi}"))
	a.install(1).says("Warning")
	a.foresees("--version 2.0.0", "pods", "Deployment")
	a.foresees("--version 3.0.0", "pods", "Deployment")
	a.foresees("--version 4.0.0", "pods", "StatefulSet", "per PersistentVolumeClaim")
}

func TestAQuotaCountsWhatIsThereAndWhatOutlastsTheWait(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 25)
	a := newApp(t, docs(resourceQuota(`services: "1"`), service("ours", "ports: [{port: 80}]")))
	a.create(service("theirs", "ports: [{port: 80}]"))
	a.foresees("", "quota", "Service", "1 are in use")

	renamed := newApp(t, deployment("web:1"), workload("Deployment", "new", "app: new", "web:1", ""))
	renamed.install(1, "--wait")
	renamed.limit(`pods: "1"`)
	renamed.foresees("--wait", "quota", "Deployment", "its pods")
	renamed.install(2)
}

func TestAQuotaIsHeldAgainstThePlansPeak(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 25)
	services := func(names ...string) string {
		for i, name := range names {
			names[i] = service(name, "ports: [{port: 80}]")
		}
		return docs(names...)
	}
	hungry := withContainer(deployment("web:1"), "resources: {requests: {cpu: 8}}")
	a := newApp(t, services("a"), services("b", "c"), docs(services("a"), pair("web:1", "data")), docs(services("a"), hungry), services("a", "b"))
	a.install(1)
	a.limit(`services: "2", requests.storage: 1Gi, requests.cpu: "1"`)
	a.foresees("--version 2.0.0", "quota", "Service", "allows 2 of services, 1 are in use, and the run needs 3")
	a.foresees("--version 3.0.0", "quota", "StatefulSet", "its new claims", "requests.storage")
	a.ok("install --upgrade --version 4.0.0 --dry-run").says("Warning: Deployment 'web': its pods would exceed")
	a.ok("install --upgrade --version 2.0.0 --dry-run --skip-check admission")
	a.as(`[{apiGroups: ["*"], resources: [secrets, leases, services], verbs: ["*"]}]`)
	a.install(5).omits("Warning")

	raised := newApp(t, docs(resourceQuota(`services: "1"`), services("a")), docs(resourceQuota(`services: "2"`), services("a", "b", "c")),
		docs(resourceQuota(`services: "3"`), services("a", "b", "c")))
	raised.install(1)
	raised.awaitQuota()
	// The controller's first count may miss a Service that is created along with the quota.
	raised.setStatus("ResourceQuota/room", `{used: {services: "0"}}`)
	raised.foresees("--version 2.0.0", "quota", "Service", "allows 2 of services")
	raised.install(3)
}

func (a *app) revisions() (numbers []int) {
	var history []installer.Revision
	a.ok("history -o json").decode(&history)
	for _, r := range history {
		numbers = append(numbers, r.Revision)
	}
	return numbers
}

func TestHistoryMakesRoomInAFullQuota(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 25)
	a := newApp(t, configMap("a", `k: "{{ .Values.n }}"`))
	for n := range 3 {
		a.install(1, fmt.Sprint("--set n=", n))
	}
	a.limit(`secrets: "3"`)
	a.install(1, "--set n=3")
	a.ok("rollback")
	a.ok("uninstall")
	if got := a.revisions(); !slices.Equal(got, []int{4, 5, 6}) {
		t.Errorf("the revisions are %v", got)
	}

	full := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"))
	full.install(1)
	full.limit(`secrets: "1"`)
	full.refused("install --upgrade --dry-run", "the record would exceed ResourceQuota 'room'", "have secrets raised to 2")
	full.ok("uninstall --purge -y")
	full.gone("ConfigMap/a", "Secret/davit.app.v1")
}

func TestHistoryIsBounded(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(configMap("a", `k: "{{ .Values.n }}"`), configMap("b", `k: "{{ .Values.b }}"`), job("check", "web:{{ .Values.tag }}", "pre-upgrade", "")))
	for n := range 4 {
		a.install(1, fmt.Sprint("--history-max 3 --set tag=1,n=", n))
	}
	// Revision 5 fails after it has written b, whose mark then names it.
	for n := 4; n < 8; n++ {
		a.run(fmt.Sprint("install --upgrade --set tag=failing,b=new,n=", n)).exits(1)
	}
	if got := a.revisions(); !slices.Equal(got, []int{4, 5, 7, 8}) {
		t.Errorf("after failures the revisions are %v", got)
	}
	a.install(1, "--set tag=1,b=newer").omits("kept")
	if got := a.revisions(); len(got) != 3 || got[0] != 4 {
		t.Errorf("the revisions are %v", got)
	}
}

func TestTheRecordAndTheLeaseAreChecked(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 30)
	a := newApp(t, configMap("a", ""))
	a.police("secrets, leases", "false", secret("s", ""))
	a.foresees("", "admission", "Secret", "the record of this run is refused", "Lease 'davit.app'", "house rules")
}

func TestACustomResourceIsJudgedByItsNewCRD(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 25)
	version := func(maximum int, spec string) string {
		schema := fmt.Sprintf(`properties: {size: {type: integer, maximum: %d}, engine: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf"}]}}`, maximum)
		return docs(definition("", crdVersion("v1", true, schema)), strings.Replace(widget("v1", "w", spec), "name: w", `name: w, labels: {build: "{{ .Values.build }}"}`, 1))
	}
	a := newApp(t, version(10, "engine: pg"), version(20, "engine: mysql"), version(30, "engine: pg, size: 30"))
	a.foresees("--version 1.0.0 --set build=1+a", "admission", "Widget", "metadata.labels")
	a.install(1, "--set build=1-a")
	a.foresees("--version 2.0.0", "admission", "Widget", "spec.engine")
	a.install(3)
}

// asClusterUser makes the app run as a user with the rules of a ClusterRole.
func (a *app) asClusterUser(rules string) {
	a.createAs("kubectl-create", a.parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}, rules: `+rules+`}`))
	a.createAs("kubectl-create", a.parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NS},
		subjects: [{kind: User, name: NS}], roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NS}}`))
	a.config = rest.CopyConfig(a.cluster.Config)
	a.config.Impersonate.UserName = a.ns
	eventually(a.t, "the role in force", func() bool { return a.run("history").status == 0 })
}

func TestARoleThatWouldEscalateInANewNamespaceIsForeseen(t *testing.T) {
	t.Parallel()
	role := func(resource string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r}, rules: [{apiGroups: [""], resources: [` + resource + `], verbs: [get]}]}`
	}
	a := newApp(t, role("pods"), role("secrets"))
	a.asClusterUser(`[{apiGroups: ["*"], resources: [namespaces, secrets, leases, roles], verbs: [get, list, create, patch, delete]}]`)
	a.refused("install --version 1.0.0", "Role 'r'", "not currently held", "escalate").omits("vendor")
	a.install(2)
}

func TestAPurgeTakesItsRightFromInsideTheNamespace(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, configMap("a", ""))
	a.install(1)
	a.as(`[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`)
	a.ok("uninstall --purge -y --timeout 1s").says("Namespace '" + a.ns + "' deleted")
}

func TestAnObjectIsMeasuredAsItIsStored(t *testing.T) {
	t.Parallel()
	newApp(t, configMap("table", `csv: {{ repeat 84000 "\"a\",\"b\",\"c\"\n" | quote }}`)).install(1)
	newApp(t, withContainer(deployment("web:1"), `args: [{{ repeat 1600000 "x" }}]`)).refused("install", "larger than the 1.5 MiB")
}

func TestAClashWithOurOwnOutgoingObjectIsNamed(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 30)
	a := newApp(t, configMap("old", ""), configMap("new", ""))
	a.install(1)
	policy := serveWebhook(t, func(object.Object) object.Object {
		return object.Object{"allowed": false}.With("the host is taken by "+a.ns+"/old", "status", "message")
	})
	a.create(webhooks("Validating", "hosts", policy.clientConfig, "configmaps"))
	a.patch("Namespace/NS", hookedNamespace)
	a.awaitAdmission(configMap("a", ""), refuses)
	a.refused("install --upgrade", "ConfigMap 'old', which this version drops, has to go first").omits("vendor")
}

func TestARollbackNeedsTheVersionThatItStores(t *testing.T) {
	t.Parallel()
	old, current := crdVersion("v1beta1", false, sized), crdVersion("v1", true, sized)
	a := newApp(t, definition("", crdVersion("v1beta1", true, sized)), definition("", old, current), definition("", current))
	for version := range 3 {
		a.install(version + 1)
	}
	a.refused("rollback 1", "no longer serves v1beta1, in which version 1.0.0 stores", "[check crd]")
	a.refused("install --upgrade --version 1.0.0 --allow-downgrade", "[check crd]")
	a.ok("rollback 2").says("Warning", "no longer serves v1beta1")
	a.ok("rollback 1 --skip-check crd")
	a.ok("install --upgrade --version 1.0.0").readOnly()
}
