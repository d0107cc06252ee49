package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/model/object"
)

func selected(labels, image string) string {
	return docs(workload("Deployment", "web", labels, image, ""), service("web", "ports: [{port: 80}], selector: {"+labels+"}"))
}

// served reports whether a ready pod stands behind the Service.
func (a *app) served() bool {
	selector := a.get("Service/web").Selector()
	return slices.ContainsFunc(a.list("Pod"), func(pod object.Object) bool { return selector.Matches(pod.Labels()) && pod.Holds("Ready") })
}

func (a *app) hasOneReplicaSet() {
	a.t.Helper()
	eventually(a.t, "one ReplicaSet", func() bool { return len(a.list("ReplicaSet")) == 1 })
}

func TestASelectorChangesAndChangesBackWithNoGap(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, selected("app: web", "web:1"), selected("app: web, part: front", "web:1"), selected("app: web", "web:1"), selected("app: other", "web:1"))
	a.install(1, "--wait")
	a.patch("Deployment/web", "spec: {replicas: 2}")
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if isWrite(req) && !a.served() {
			t.Errorf("no pod serves after %s %s", req.Method, req.URL.Path)
		}
		return resp, err
	}
	for version := 2; version <= 4; version++ {
		a.install(version).says("Deployment 'web' replaced\n  kept spec.replicas: 2").omits("Warning")
		a.hasOneReplicaSet()
		a.has("Deployment/web", "spec: {replicas: 2}")
	}
}

func TestOldPodsServeUntilNewOnesAreReady(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, selected("app: old", "web:1"), selected("app: new", "web:missing"), selected("app: new", "web:3"))
	a.install(1, "--wait")
	a.holdAnswers(writeTo(http.MethodDelete, "/deployments"), func() bool { return a.get("Deployment/web") == nil })
	a.run("install --upgrade --version 2.0.0 --timeout 3s").exits(1).says("old pods keep serving")
	a.has("Service/web", "spec: {selector: {app: old}}")
	if !a.served() {
		t.Fatal("no pod serves")
	}
	a.install(3)
	eventually(t, "only new pods", func() bool {
		return !slices.ContainsFunc(a.list("Pod"), func(pod object.Object) bool { return pod.Labels()["app"] != "new" })
	})
}

func TestImmutableFieldsAreReplaced(t *testing.T) {
	t.Parallel()
	binding := func(role string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, roleRef: {kind: Role, name: ` + role + `}}`
	}
	sealed := func(value string) string {
		return strings.Replace(configMap("web", "k: "+value), " data", " immutable: true, data", 1)
	}
	class := func(provisioner string) string {
		return `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NS}, provisioner: example.com/` + provisioner + `}`
	}
	for name, c := range map[string]struct {
		from, to string
		since    int
	}{
		"roleRef":       {binding("a"), binding("b"), 0},
		"Job":           {job("web", "web:1", "", ""), job("web", "web:2", "", ""), 0},
		"immutable":     {sealed("a"), sealed("b"), 21},
		"to headless":   {service("web", "ports: [{port: 80}]"), service("web", "clusterIP: None, ports: [{port: 80}]"), 0},
		"from headless": {service("web", "clusterIP: None, ports: [{port: 80}]"), service("web", "ports: [{port: 80}]"), 0},
		"StorageClass":  {class("a"), class("b"), 0},
		"DaemonSet":     {workload("DaemonSet", "web", "app: a", "web:1", ""), workload("DaemonSet", "web", "app: b", "web:1", ""), 0},
		"Secret type":   {secret("web", "k: v"), `{apiVersion: v1, kind: Secret, metadata: {name: web}, type: example.com/own}`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needKubernetes(t, c.since)
			needControllers(t)
			a := newApp(t, c.from, c.to)
			ref := a.parse(c.from).ID().Ref()
			a.install(1, "--wait")
			a.patch(ref, "metadata: {annotations: {mine: kept}}")
			a.install(2).says("' replaced")
			a.has(ref, c.to)
			a.has(ref, "metadata: {annotations: {mine: kept}}")
		})
	}
}

func TestAStatefulSetIsReplacedAroundItsPodsAndClaims(t *testing.T) {
	t.Parallel()
	needControllers(t)
	set := func(labels, size string) string {
		spec := `serviceName: web, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}}]`
		if shared.Minor >= 27 {
			spec += ", persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"
		}
		return workload("StatefulSet", "web", labels, "web:1", spec)
	}
	a := newApp(t, set("app: a", "1Gi"), set("app: a", "2Gi"), set("app: b", "2Gi"), configMap("only", ""))
	a.install(1, "--wait")
	same := func(name string) string { return "metadata: {deletionTimestamp: null, uid: " + a.get(name).UID() + "}" }
	pod, data := same("Pod/web-0"), same("PersistentVolumeClaim/data-web-0")
	a.install(2, "--wait").says("StatefulSet 'web' replaced")
	a.has("Pod/web-0", pod)
	a.install(3, "--wait").says("StatefulSet 'web' replaced")
	a.install(4).says("StatefulSet 'web' deleted")
	eventually(t, "the pod gone", func() bool { return a.get("Pod/web-0") == nil })
	a.has("PersistentVolumeClaim/data-web-0", data)
	a.has("PersistentVolumeClaim/data-web-0", "metadata: {ownerReferences: []}")
}

func TestWhatCannotBeReplacedStopsTheRun(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(claim("data", "slow"), deployment("web:1")), docs(claim("data", "fast"), deployment("web:2")),
		docs(claim("data", "slow"), workload("Deployment", "web", "app: new", "web:1", "replicas: -1")))
	a.install(1)
	a.refused("install --upgrade --version 2.0.0", "PersistentVolumeClaim 'data'", "spec.storageClassName is immutable")
	a.refused("install --upgrade --version 3.0.0", "Deployment 'web'", "spec.replicas")
}

func TestSkippingACheckDoesNotRiskAReplacedObject(t *testing.T) {
	t.Parallel()
	a := newApp(t, deployment("web:1"), workload("Deployment", "web", "app: new", "web:1", "replicas: -1"))
	a.install(1)
	uid := a.get("Deployment/web").UID()
	a.run("install --upgrade --skip-check admission").exits(1).says("spec.replicas")
	a.has("Deployment/web", "metadata: {deletionTimestamp: null, uid: "+uid+"}")
}

func TestARunningJobIsWaitedFor(t *testing.T) {
	t.Parallel()
	a := newApp(t, job("work", "web:endless", "", ""), job("work", "web:2", "", ""))
	a.install(1)
	a.run("install --upgrade --timeout 1s").exits(1).says("Job 'work' to finish")
	a.has("Job/work", container("image: web:endless"))
}

// pair is a StatefulSet of two pods.
func pair(image string, claims ...string) string {
	for i, name := range claims {
		claims[i] = `{metadata: {name: ` + name + `}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	}
	return workload("StatefulSet", "web", "app: web", image, "replicas: 2, serviceName: web, volumeClaimTemplates: ["+strings.Join(claims, ",")+"]")
}

func TestNoPodIsRestartedForAClaimWhileAnotherIsDown(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, pair("web:1", "a"), pair("web:missing", "a"), pair("web:missing", "a", "b"))
	a.install(1, "--wait")
	a.ok("install --upgrade --version 2.0.0")
	eventually(t, "the broken pod", func() bool { return health.Broken(a.get("Pod/web-1")) })
	serving := a.get("Pod/web-0").UID()
	a.run("install --upgrade --timeout 8s").exits(1)
	a.has("Pod/web-0", "metadata: {deletionTimestamp: null, uid: "+serving+"}")
}

func TestARenamedClaimTemplateNeedsTheRightToDeletePods(t *testing.T) {
	t.Parallel()
	a := newApp(t, pair("web:1", "a"), pair("web:1", "b"))
	a.as(`[{apiGroups: ["*"], resources: [secrets, leases, statefulsets, controllerrevisions], verbs: ["*"]}, {apiGroups: [""], resources: [pods], verbs: [list, patch]}]`)
	a.install(1)
	a.refused("install --upgrade", "you may not delete pods")
}

func TestAStatefulSetsPodsAreRestartedWhereItsControllerWouldWait(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, pair("web:1", "a"), pair("web:missing", "a"), pair("web:3", "a", "b"))
	a.create(`{apiVersion: v1, kind: Pod, metadata: {name: web-debug, labels: {app: web}}, spec: {containers: [{name: web, image: "web:missing"}]}}`)
	a.install(1, "--wait")
	a.run("install --upgrade --version 2.0.0 --wait --timeout 1s").exits(1)
	eventually(t, "the broken pod", func() bool { return health.Broken(a.get("Pod/web-1")) })
	a.ok("rollback --wait --timeout 90s").says("Restarting Pod 'web-1'")
	a.install(3, "--wait").says("Restarting Pod 'web-0', which lacks a new claim")
	a.has("Pod/web-1", `spec: {containers: [{image: "web:3"}]}`)
	a.has("Pod/web-debug", "metadata: {deletionTimestamp: null}")
}

func TestRecreateNeverRunsOldAndNewPodsAtOnce(t *testing.T) {
	t.Parallel()
	needControllers(t)
	single := func(labels string) string {
		return workload("Deployment", "web", labels, "web:1", "strategy: {type: Recreate}")
	}
	a := newApp(t, single("app: old"), single("app: new"))
	a.install(1, "--wait")
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isWrite(req) && strings.HasSuffix(req.URL.Path, "/deployments") && len(a.list("Pod")) > 0 {
			t.Error("the successor is created beside the old pods")
		}
		return next.RoundTrip(req)
	}
	a.install(2).says("Deployment 'web' replaced")
}

func TestStatefulSetsWithOneSelectorKeepTheirOwnPods(t *testing.T) {
	t.Parallel()
	needControllers(t)
	var before, after []string
	for _, part := range []string{"east", "north", "west"} {
		const spec = "replicas: 2, serviceName: db, podManagementPolicy: Parallel"
		before = append(before, workload("StatefulSet", part, "app: db", "db:1", spec))
		after = append(after, workload("StatefulSet", part, "app: db, part: "+part, "db:2", spec))
	}
	a := newApp(t, docs(before...), docs(after...))
	a.install(1, "--wait")
	a.install(2, "--wait")
	for _, pod := range a.list("Pod") {
		part := pod.Labels()["part"]
		if pod.Controller().Str("name") != part || !strings.HasPrefix(pod.Name(), part+"-") || pod.Containers()[0].Str("image") != "db:2" {
			t.Errorf("%s has the labels %v and the owner %v", pod.ID(), pod.Labels(), pod.Controller())
		}
	}
}

func TestADeploymentWithTheSameSelectorDoesNotStopTheOldPods(t *testing.T) {
	t.Parallel()
	needControllers(t)
	sibling := workload("Deployment", "worker", "app: web", "worker:1", "")
	a := newApp(t, docs(deployment("web:1"), sibling), docs(workload("Deployment", "web", "app: web, part: web", "web:missing", ""), sibling),
		docs(workload("Deployment", "web", "app: web, part: web", "web:3", ""), sibling))
	a.install(1, "--wait")
	a.run("install --upgrade --version 2.0.0 --timeout 2s").exits(1).says("The old pods keep serving")
	if !a.hasPodOf("web:1") {
		t.Error("the old pods have stopped")
	}
	a.install(3, "--wait")
	eventually(t, "the old pods gone", func() bool { return !a.hasPodOf("web:1") })
}

func (a *app) hasPodOf(image string) bool {
	return slices.ContainsFunc(a.list("Pod"), func(pod object.Object) bool { return pod.Containers()[0]["image"] == image })
}
