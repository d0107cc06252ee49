package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// reading makes a workload's container take its variables from a ConfigMap or a Secret.
func reading(manifest, ref, name string) string {
	return strings.Replace(manifest, "containers: [{", fmt.Sprintf("containers: [{envFrom: [{%s: {name: %s}}], ", ref, name), 1)
}

func (a *app) setStatus(name, status string) {
	must(a.client().Patch(a.t.Context(), a.ref(name), types.MergePatchType, a.parse("status: "+status), kube.WriteOptions{Subresource: "status"}))
}

// logging gives every container this log, as a kubelet would.
func logging(text string) interceptor {
	return func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !strings.HasSuffix(req.URL.Path, "/log") {
			return next.RoundTrip(req)
		}
		resp := answer(req, http.StatusOK)
		resp.Body = io.NopCloser(strings.NewReader(text))
		return resp, nil
	}
}

func TestAWaitEndsOnAFailedPodAndTheNextRunStartsItAgain(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, `{apiVersion: v1, kind: Pod, metadata: {name: setup}, spec: {restartPolicy: Never, containers: [{name: c, image: "web:failing"}]}}`)
	a.run("install --wait").exits(1).says("Pod 'setup': failed", "exit code 1").omits("timed out")
	a.ok("status").says("Pod 'setup' failed")
	a.run("install --wait").exits(1).says("Pod 'setup' replaced")
}

func TestAWaitPassesOverARolloutThatIsHeldButNotOverPodsThatAreDown(t *testing.T) {
	t.Parallel()
	needControllers(t)
	set := func(image string) string {
		return workload("StatefulSet", "db", "app: db", image, "serviceName: db, updateStrategy: {type: OnDelete}")
	}
	a := newApp(t, docs(deployment("web:1"), set("db:1")), docs(deployment("web:2"), set("db:crashing")))
	a.install(1, "--wait")
	a.patch("Deployment/web", "spec: {paused: true}")
	a.ok("install --upgrade --rollback-on-failure --timeout 90s").says("Deployment 'web': is paused", "rollout resume", "StatefulSet 'db': has the update strategy OnDelete")

	old := a.get("Pod/db-0").UID()
	a.delete("Pod/db-0")
	eventually(t, "the new pod crashing", func() bool {
		pod := a.get("Pod/db-0")
		return pod.UID() != old && pod.List("status", "containerStatuses") != nil && a.get("StatefulSet/db").Int("status", "readyReplicas") == 0
	})
	a.run("install --wait --timeout 1s").exits(1).says("StatefulSet 'db' (Ready: 0/1)", "delete its pods").omits("allows longer")
}

func TestAPassedProgressDeadlineEndsAWaitUnlessAnImageMayStillCome(t *testing.T) {
	t.Parallel()
	needControllers(t)
	hasty := func(image string) string {
		return workload("Deployment", "web", "app: web", image, "progressDeadlineSeconds: 2")
	}
	for name, manifest := range map[string]string{"crash": hasty("web:crashing"), "refusal": withPod(hasty("web:1"), "priorityClassName: absent")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newApp(t, manifest).run("install --wait").exits(1).says("Progress deadline exceeded", "to go on with Deployment 'web'").omits("timed out")
		})
	}
	newApp(t, hasty("web:missing")).run("install --wait --timeout 6s").exits(1).says("timed out")
}

func TestACustomResourceGetsTimeToReportItsFirstStatus(t *testing.T) {
	t.Parallel()
	const version = `{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`
	a := newApp(t, docs(definition("", version), widget("v1", "w", "")))
	a.ok("install --wait").says("no status yet")
	a.ok("install --wait").omits("Waiting")

	a.delete("Widget/w")
	polls := 0
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, "/widgets/w") {
			if polls++; polls == 3 {
				a.setStatus("Widget/w", `{observedGeneration: "1", conditions: [{type: Ready, status: "False", message: no room}]}`)
			}
		}
		return next.RoundTrip(req)
	}
	a.run("install --wait --timeout 3s").exits(1).says("Widget 'w' (no room)")
}

func TestACorrectedHookReplacesOneThatNeverGotAPod(t *testing.T) {
	t.Parallel()
	needControllers(t)
	hook := job("migrate", "web:1", "pre-install", "")
	a := newApp(t, withPod(hook, "priorityClassName: misspelt"), hook)
	a.run("install --version 1.0.0 --timeout 2s").exits(1)
	a.ok("install --upgrade --timeout 60s").says("Job 'migrate' replaced")
}

func TestALeaseDatedInTheFutureExpiresToo(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	a.create(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: davit.app},
		spec: {holderIdentity: "dead\e[2J", leaseDurationSeconds: 2, renewTime: "2100-01-01T00:00:00.000000Z"}}`)
	a.ok("install --timeout 60s").says(`Waiting for another run to finish: dead\x1b[2J`).omits("\x1b")
}

func TestALogIsShownWithoutSecretsOrControlCharacters(t *testing.T) {
	t.Parallel()
	needControllers(t)
	web := reading(workload("Deployment", "web", "app: web", "web:crashing", "progressDeadlineSeconds: 1"), "secretRef", "theirs")
	a := newApp(t, docs(secret("login", "password: correct-horse"), web))
	a.create(secret("theirs", "token: battery-staple"))
	a.intercept = logging("login with correct-horse and battery-staple\x1b]0;title\a\u009b failed\n")
	a.run("install --wait").exits(1).says(`log: login with *** and ***\x1b]0;title\a\u009b failed`).omits("\x1b", "\u009b")
	a.run("install --wait -o json").exits(1).omits("correct-horse", "\x1b", "\u009b")
	a.run("install --wait --show-secrets").exits(1).says("correct-horse")
}

func TestPodsWhoseConfigurationChangesAreNamedOrRestarted(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(secret("login", `password: "{{ .Values.password }}"`), reading(deployment("web:1"), "secretRef", "login")))
	restartedAt := func() string { return a.get("Deployment/web").PodTemplate().Annotation(object.RestartedAnnotation) }
	a.install(1, "--set password=one --restart-on-config-change").omits("Warning")
	a.install(1, "--set password=two --restart-on-config-change=false").says("Deployment 'web' up-to-date", "may go on with the old Secret 'login'", "--restart-on-config-change")
	if restartedAt() != "" {
		t.Fatal("the pods were restarted unasked")
	}
	a.install(1, "--restart-on-config-change").says("Deployment 'web' updated")
	a.ok("install --upgrade --restart-on-config-change").allUpToDate().readOnly().omits("Warning", "kept")

	// A run that is cut off between the Secret and the Deployment leaves the restart to the next.
	before := restartedAt()
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isWrite(req) && strings.Contains(req.URL.Path, "/deployments/") {
			return answer(req, http.StatusTeapot), nil
		}
		return next.RoundTrip(req)
	}
	a.run("install --upgrade --set password=three").exits(1)
	a.intercept = nil
	a.install(1).says("Secret 'login' up-to-date")
	if restartedAt() == before {
		t.Error("the pods were not restarted")
	}
}

func TestConfigurationStaysWhilePodsUseIt(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(name, image string) string {
		return docs(configMap(name, ""), reading(deployment(image), "configMapRef", name))
	}
	a := newApp(t, version("conf-a", "web:1"), version("conf-b", "web:missing"), version("conf-c", "web:3"))
	a.install(1, "--wait")
	a.install(2).says("ConfigMap 'conf-a' left in place", "stays while pods use it")
	a.has("ConfigMap/conf-a", "{}")
	a.install(3, "--wait").says("ConfigMap 'conf-a' deleted", "ConfigMap 'conf-b' deleted")
	a.gone("ConfigMap/conf-a", "ConfigMap/conf-b")
}

func TestARenamedServiceKeepsItsNodePort(t *testing.T) {
	t.Parallel()
	const spec = "type: NodePort, ports: [{port: 80, nodePort: 30071}]"
	a := newApp(t, docs(service("old", spec), service("third", "ports: [{port: 80}]")), docs(service("new", spec), service("third", "ports: [{port: 80}]")), service("third", spec))
	a.install(1)
	a.install(2).says("Service 'old' deleted\n  is deleted first, because it holds node port 30071")
	a.has("Service/new", "spec: {ports: [{nodePort: 30071}]}")
	a.install(3)
	a.has("Service/third", "spec: {ports: [{nodePort: 30071}]}")
}

// The webhook's Service has an address on loopback at which nothing listens, so it stays down.
func TestADeadWebhookBlocksNeitherItsRepairNorTheRecord(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 21)
	for _, resources := range []string{"secrets", "pods", `"*"`} {
		t.Run(resources, func(t *testing.T) {
			t.Parallel()
			hook := strings.NewReplacer("sideEffects", "failurePolicy: Ignore, sideEffects", "operations", "scope: Namespaced, operations").
				Replace(webhooks("Validating", "guard", "service: {name: web, namespace: NS, port: 9}", resources))
			version := func(image string) string {
				return docs(hookedNamespace, hook, deployment(image), service("web", "selector: {app: web}, ports: [{port: 9}]"))
			}
			a := newApp(t, version("web:crashing"), version("web:2"))
			a.install(1)
			const configuration = "ValidatingWebhookConfiguration/NS"
			a.patch(configuration, "webhooks: [{name: guard.example.com, failurePolicy: Fail}]")
			defer a.delete(configuration)
			probe := secret("probe", "")
			if resources == "pods" {
				probe = `{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: c, image: web}]}}`
			}
			a.awaitAdmission(probe, func(_ object.Object, err error) bool { _, failed := kube.FailedWebhook(err); return failed })
			before := a.get(configuration)["webhooks"]

			a.install(2).says("guard.example.com is down", "Upgraded")
			a.has("Deployment/web", container("image: web:2"))
			eventually(t, "a pod of the repair", func() bool { return a.runs("web:2") })
			if after := a.get(configuration)["webhooks"]; !object.Equal(after, before) {
				t.Errorf("the webhook is now %v", after)
			}

			// What a killed run would leave.
			left := object.ExemptNamespace(a.ns).AddTo(object.ExemptRecord().AddTo(a.get(configuration), "guard.example.com"), "guard.example.com")
			must(a.client().Set(t.Context(), kube.ValidatingWebhooks, left, left["webhooks"], "webhooks"))
			a.install(2)
			if after := a.get(configuration)["webhooks"]; !object.Equal(after, before) {
				t.Errorf("after a killed run the webhook is %v", after)
			}
		})
	}
}

func TestADeadWebhookThatTheApplicationRegisteredLetsItsHookAndItsRepairThrough(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 21)
	version := func(image string) string {
		return docs(hookedNamespace, deployment(image), job("migrate", "web:1", "pre-upgrade", ""), service("web", "selector: {app: web}, ports: [{port: 9}]"))
	}
	a := newApp(t, version("web:crashing"), version("web:2"))
	a.install(1)
	a.create(webhooks("Validating", "registered", "service: {name: web, namespace: NS, port: 9}", "pods"))
	defer a.delete("ValidatingWebhookConfiguration/NS")
	a.awaitAdmission(`{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {containers: [{name: c, image: web}]}}`, func(_ object.Object, err error) bool {
		_, failed := kube.FailedWebhook(err)
		return failed
	})
	a.install(2).says("registered.example.com is down", "Job 'migrate' created", "Upgraded")
	eventually(t, "a pod of the repair", func() bool { return a.runs("web:2") })
}

func TestOptionalConfigurationGoesBeforeThePodsRoll(t *testing.T) {
	t.Parallel()
	needControllers(t)
	web := reading(deployment("web:1"), "configMapRef", "extra, optional: true")
	a := newApp(t, docs(configMap("extra", "a: b"), web), web)
	a.install(1, "--wait")
	a.install(2).says("ConfigMap 'extra' deleted", "rolls its pods, which have read the old ConfigMap 'extra'")
}

func TestACronJobIsNoSuccessorOfAWorkload(t *testing.T) {
	t.Parallel()
	const (
		volume = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]"
		data   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		backup = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: backup}, spec: {schedule: "0 0 1 1 *",
			jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: web}], ` + volume + `}}}}}}`
	)
	needKubernetes(t, 21)
	a := newApp(t, docs(data, withPod(deployment("web:1"), volume)), docs(data, backup))
	a.install(1)
	a.install(2).says("Deployment 'web' deleted").omits("deleted first")
}
