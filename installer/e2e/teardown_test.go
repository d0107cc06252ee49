package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	account = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}`
	ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`
	holdOn  = "metadata: {finalizers: [example.com/hold]}"
	letGo   = "metadata: {finalizers: null}"
)

// onThird calls act at the third read of a path, by when a run is waiting for it.
func onThird(suffix string, act func()) interceptor {
	var reads atomic.Int64
	return func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if req.Method == http.MethodGet && strings.HasSuffix(req.URL.Path, suffix) && reads.Add(1) == 3 {
			act()
		}
		return next.RoundTrip(req)
	}
}

func TestUninstallLetsAControllerClearItsFinalizers(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 19)
	a := newApp(t, docs(deployment("web:1"), ingress))
	a.install(1)
	a.patch("Ingress/web", holdOn)
	a.intercept = onThird("/ingresses/web", func() {
		if a.get("Deployment/web") != nil {
			a.patch("Ingress/web", letGo)
		}
	})
	a.ok("uninstall --timeout 20s").omits("Warning")
	a.intercept = nil
	if a.get("Ingress/web") != nil {
		t.Fatal("the Ingress is stuck")
	}

	a.install(1)
	a.patch("Ingress/web", holdOn)
	a.ok("uninstall --timeout 1s").says("Ingress 'web': is deleted, and still held by the finalizer example.com/hold", "kubectl patch")
}

func TestUninstallLeavesPodsTheirRightsUntilTheyHaveStopped(t *testing.T) {
	t.Parallel()
	needControllers(t)
	a := newApp(t, docs(account, withPod(deployment("web:1"), "serviceAccountName: app")))
	a.install(1, "--wait")
	pod := "Pod/" + a.list("Pod")[0].Name()
	a.patch(pod, holdOn)
	var hadRights bool
	a.intercept = onThird("/pods", func() {
		hadRights = a.get("ServiceAccount/app") != nil
		a.patch(pod, letGo)
	})
	if a.ok("uninstall").omits("Warning"); !hadRights {
		t.Error("the account went before the pod")
	}
	a.gone("ServiceAccount/app")
}

func TestUninstallFinishesThoughAWebhookThatItServedGuardsTheRecord(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(hookedNamespace, deployment("web:1"), service("web", "selector: {app: web}, ports: [{port: 9}]")))
	a.install(1)
	a.create(webhooks("Validating", "guard", "service: {name: web, namespace: NS, port: 9}", "secrets"))
	defer a.delete("ValidatingWebhookConfiguration/NS")
	a.awaitAdmission(secret("probe", ""), refuses)
	a.ok("uninstall").says("stays, and calls Service 'web'", "kubectl delete validatingwebhookconfiguration")
	a.ok("history").omits("failed", "pending")
}

// removableApp has data, a generated value, an account and a hook.
func removableApp(t *testing.T) *app {
	a := newApp(t, docs(account, deployment("web:1"), configMap("conf", ""), claim("data", "fast"), job("bye", "web:1", "pre-uninstall", ""),
		secret("login", `p: {{ once "p" (randAlphaNum 12) | quote }}`), definition("", crdVersion("v1", true, sized)), annotated(widget("v1", "w", "size: 1"), `davit/keep: "true"`)))
	a.create("") // a namespace that is not ours takes no time to delete
	a.ok("install --wait")
	return a
}

func (a *app) remains() string {
	var names []string
	for _, kind := range []string{"ServiceAccount", "Deployment", "ConfigMap", "PersistentVolumeClaim", "Job", "Secret", "Lease"} {
		for _, o := range a.list(kind) {
			if isClusters := strings.HasPrefix(o.Name(), "default") || o.Name() == "kube-root-ca.crt"; !isClusters && !strings.HasPrefix(o.Name(), "app-token") {
				names = append(names, o.ID().Ref())
			}
		}
	}
	if a.get(widgets) != nil {
		names = append(names, "CRD", a.get("Widget/w").ID().Ref())
	}
	return strings.Join(names, " ")
}

func TestCrashSweepOfUninstallAndPurge(t *testing.T) {
	t.Parallel()
	needControllers(t)
	for command, want := range map[string]string{
		"uninstall":            "PersistentVolumeClaim/data Secret/davit.app.v1 Secret/davit.app.v2 CRD Widget/w",
		"uninstall --purge -y": "",
	} {
		writes := slices.DeleteFunc(removableApp(t).ok(command).writes, func(w string) bool { return strings.HasPrefix(w, "PATCH") && strings.Contains(w, "/leases/") })
		for n := 1; n <= len(writes); n++ {
			// A write that does not arrive leaves what the one before it did, so only those that arrive are tried.
			t.Run(fmt.Sprintf("%s/write=%d", command, n), func(t *testing.T) {
				t.Parallel()
				a := removableApp(t)
				var cut atomic.Bool
				a.intercept = cutAt(n, true, &cut)
				a.run(command)
				a.intercept = nil
				if !cut.Load() && n < len(writes)-2 {
					t.Fatal("the run was not cut off")
				}
				a.delete("Lease/davit.app") // in place of the 15 seconds in which it expires
				a.ok(command)
				a.ok(command).readOnly()
				if got := a.remains(); got != want {
					t.Errorf("what remains is %q, want %q", got, want)
				}
			})
		}
	}
}
