package e2e

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about the application's own webhooks, together with other features.

const ownConfiguration = "ValidatingWebhookConfiguration/NS"

// deadWebhook calls a Service of the application's that nothing answers for.
func deadWebhook(policy, resources string) string {
	return strings.NewReplacer("sideEffects", "failurePolicy: "+policy+", timeoutSeconds: 1, sideEffects", "operations", "scope: Namespaced, operations").
		Replace(webhooks("Validating", "guard", "service: {name: web, namespace: NS, port: 9}", resources))
}

// guardedApp has a webhook on Secrets and Deployments, which stays harmless until failClosed.
func guardedApp(t *testing.T, inSecondVersion ...string) *app {
	version := func(image string, more ...string) string {
		return docs(append(more, hookedNamespace, deadWebhook("Ignore", "secrets, deployments"), deployment(image), service("web", "selector: {app: web}, ports: [{port: 9}]"))...)
	}
	a := newApp(t, version("web:1"), version("web:2", inSecondVersion...))
	t.Cleanup(func() {
		_ = a.client().Delete(context.Background(), kube.ValidatingWebhooks.At("", a.ns), kube.DeleteOptions{})
	})
	return a
}

func (a *app) failClosed() {
	a.patch(ownConfiguration, "webhooks: [{name: guard.example.com, failurePolicy: Fail}]")
	a.awaitAdmission(secret("probe", ""), func(_ object.Object, err error) bool { return kube.RefusedBy(err, kube.WebhookDown) })
}

func TestAWriteThatTheWebhookRefusesIsNeverCalledDone(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 21)
	a := newApp(t, docs(hookedNamespace, service("web", "ports: [{port: 9}]"), deadWebhook("Fail", "widgets"),
		definition("", crdVersion("v1", true, sized)), widget("v1", "rule", "size: 1")))
	a.run("install --timeout 2s").exits(1).says("Widget 'rule'", "guard.example.com").omits("Widget 'rule' created")
	a.gone("Widget/rule")
	a.ok("history").says("failed")
	a.delete(ownConfiguration)
}

func TestACustomResourceGetsTheDefaultsOfItsNewWebhook(t *testing.T) {
	t.Parallel()
	defaulter := serveWebhook(t, func(object.Object) object.Object {
		return object.Object{"allowed": true, "patchType": "JSONPatch", "patch": object.Base64(`[{"op": "add", "path": "/spec/size", "value": 7}]`)}
	})
	a := newApp(t, docs(hookedNamespace, webhooks("Mutating", "defaults", defaulter.clientConfig, "widgets"),
		definition("", crdVersion("v1", true, sized)), widget("v1", "db", "")))
	a.install(1)
	a.has("Widget/db", "spec: {size: 7}")
	a.delete("MutatingWebhookConfiguration/NS")
}

func TestAFirstInstallKeepsItsLeaseThoughItsWebhookCoversLeases(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 21)
	a := newApp(t, docs(hookedNamespace, deployment("web:missing"), service("web", "selector: {app: web}, ports: [{port: 9}]"), deadWebhook("Fail", "leases")))
	// The wait outlasts the time for which a Lease that is not renewed is held.
	a.run("install --wait --timeout 18s").exits(1).says("timed out", "the record of this run is exempt").omits("lease was lost")
	if live := a.get(ownConfiguration); !object.Equal(live, live.WithoutExemptions()) {
		t.Errorf("the exemption stays in %v", live["webhooks"])
	}
	a.delete(ownConfiguration)
}

func TestASavedPlanShowsItsExemptionsAndOutlastsAKillAmongThem(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 21)
	a := guardedApp(t, job("after", "after:1", "post-upgrade", ""))
	a.install(1, "--wait")
	a.failClosed()
	a.ok("install --upgrade --dry-run").says("the record of this run is exempt from it during the run")
	file := a.savePlan("")
	if saved := string(must(os.ReadFile(file))); !strings.Contains(saved, `"exempt": "the record of this run"`) {
		t.Errorf("the plan lists no exemption:\n%s", saved)
	}
	var cut atomic.Bool
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if writeTo(http.MethodPost, "/jobs")(req) {
			cut.Store(true)
		}
		if cut.Load() {
			return answer(req, http.StatusTeapot), nil
		}
		return next.RoundTrip(req)
	}
	a.run("install --plan " + file).exits(1)
	a.intercept = nil
	a.delete("Lease/davit.app")
	a.ok("install --plan " + file).says("Upgraded")
	if live := a.get(ownConfiguration); !object.Equal(live, live.WithoutExemptions()) {
		t.Errorf("an exemption stays in %v", live["webhooks"])
	}
}

func TestTheClusterHalfGetsItsNotePastTheWebhook(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 21)
	a := guardedApp(t)
	for _, half := range []string{"cluster", "namespace", "cluster"} {
		a.ok("install --upgrade --version 1.0.0 --scope " + half)
	}
	a.failClosed()
	a.ok("install --upgrade --scope cluster")
	if note := a.secretValue("davit.app.cluster", "note"); !strings.Contains(note, `"version":"2.0.0"`) {
		t.Errorf("the note is %s", note)
	}
}

func TestASavedPlanAddsNoExemptionThatItDoesNotList(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 21)
	a := guardedApp(t)
	a.install(1)
	file := a.savePlan("")
	a.failClosed()
	a.refused("install --plan "+file, "the plan does not exempt the record of this run")
}
