package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
)

// These tests change the cluster between a plan and its writes.

// writeTo matches the writes of one method whose path holds a text.
func writeTo(method, path string) func(*http.Request) bool {
	return func(req *http.Request) bool {
		return isWrite(req) && req.Method == method && strings.Contains(req.URL.Path, path)
	}
}

// before does something once, ahead of the first request that matches.
func (a *app) before(matches func(*http.Request) bool, act func()) {
	once := sync.OnceFunc(act)
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if matches(req) {
			once()
		}
		return next.RoundTrip(req)
	}
}

// afterPlanning does something once the plan is made, ahead of its first write.
func (a *app) afterPlanning(act func()) { a.before(writeTo(http.MethodPost, "/leases"), act) }

// loseAnswer lets the first request that matches arrive, and drops its answer.
func (a *app) loseAnswer(matches func(*http.Request) bool) {
	var once sync.Once
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if matches(req) && err == nil {
			once.Do(func() { resp, _, err = nil, resp.Body.Close(), io.ErrUnexpectedEOF })
		}
		return resp, err
	}
}

// holdAnswers keeps back the answer to each request that matches until the controllers have acted on it.
// A short --timeout then runs out where the test means it to, however busy the machine is.
func (a *app) holdAnswers(matches func(*http.Request) bool, acted func() bool) {
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil && resp.StatusCode < http.StatusBadRequest && matches(req) {
			eventually(a.t, "the controllers at work", acted)
		}
		return resp, err
	}
}

// connect is the app as a host program has it.
func (a *app) connect(opts installer.ConnectOptions) *installer.Installation {
	return must(must(installer.Load(a.files)).Connect(a.config, opts))
}

func TestADeleteIsDecidedAgain(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"install --upgrade", "uninstall"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, docs(configMap("marked", ""), configMap("filled", ""), configMap("taken", ""), configMap("touched", "")), configMap("other", ""))
			a.install(1)
			a.afterPlanning(func() {
				a.patch("ConfigMap/marked", `metadata: {annotations: {davit/keep: "true"}}`)
				a.patch("ConfigMap/filled", "data: {mine: kept}")
				a.patch("ConfigMap/taken", "metadata: {annotations: {davit/install: NS/another}}")
				a.patchAs("kube-controller-manager", "ConfigMap/touched", "metadata: {annotations: {seen: now}}")
			})
			a.ok(command).says("'marked' left in place", "'filled' left in place", "'taken' left in place", "'touched' deleted")
			a.gone("ConfigMap/touched")
			a.ok(command).readOnly()
			// What was spared is still tracked.
			a.ok("uninstall --purge --dry-run").says("'marked' deleted", "'filled' deleted").omits("'taken'")
		})
	}
}

func TestANewDecisionMayNotLoseMoreThanThePlanShowed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ next, flags string }{
		"pruned":      {configMap("other", ""), ""},
		"overwritten": {configMap("a", "k: two"), "--on-conflict overwrite"},
		"reset":       {configMap("a", "k: one, more: two"), "--reset-edits"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, configMap("a", "k: one"), c.next)
			a.install(1)
			a.afterPlanning(func() { a.patch("ConfigMap/a", "data: {k: mine}") })
			a.run("install --upgrade "+c.flags).exits(1).says("data.k", "which the plan did not show")
			a.has("ConfigMap/a", "data: {k: mine}")
			a.install(2, c.flags)
		})
	}
}

func TestAWorkloadMayBeDrainedBeforeItIsDeleted(t *testing.T) {
	t.Parallel()
	a := newApp(t, workload("Deployment", "web", "app: web", "web:1", "replicas: 2"))
	a.install(1)
	a.afterPlanning(func() { a.patch("Deployment/web", "spec: {replicas: 0, minReadySeconds: 9}") })
	a.ok("uninstall").says("Deployment 'web' deleted", "Warning: Deployment 'web': is deleted with your edits of spec.minReadySeconds")
}

func TestAnObjectThatIsSparedLateDoesNotGoWithItsOwner(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(deployment("web:1"), configMap("owned", "")), configMap("other", ""))
	a.install(1)
	a.patch("ConfigMap/owned", "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "+a.get("Deployment/web").UID()+"}]}")
	a.afterPlanning(func() { a.patch("ConfigMap/owned", `metadata: {annotations: {davit/keep: "true"}}`) })
	a.install(2).says("ConfigMap 'owned' left in place")
	a.has("ConfigMap/owned", "metadata: {ownerReferences: []}")
}

func TestAPurgeCountsAgainBeforeItDeletes(t *testing.T) {
	t.Parallel()
	for late, manifest := range map[string]string{"Widget/late": widget("v1", "late", ""), "PersistentVolumeClaim/late": claim("late", "slow")} {
		a := newApp(t, docs(definition("", crdVersion("v1", true, sized)), widget("v1", "ours", "")))
		a.install(1)
		a.before(writeTo(http.MethodPost, "/secrets"), func() { a.create(manifest) })
		a.run("uninstall --purge -y").exits(1).says("which the plan did not show")
		a.has(late, "metadata: {deletionTimestamp: null}")
	}
}

func TestAReplacementThatWasNotCheckedIsNotMade(t *testing.T) {
	t.Parallel()
	needKubernetes(t, 21)
	a := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"))
	a.install(1)
	a.afterPlanning(func() { a.patch("ConfigMap/a", "immutable: true") })
	a.run("install --upgrade").exits(1).says("would now have to be replaced")
	a.install(2).says("ConfigMap 'a' replaced")
}

func TestAPurgeDeletesNoMoreThanWasConfirmed(t *testing.T) {
	t.Parallel()
	a := newApp(t, definition("", crdVersion("v1", true, sized)), docs(definition("", crdVersion("v1", true, sized)), claim("data", "slow")))
	a.create("")
	a.install(1)
	for name, meanwhile := range map[string]func(){
		"1 Widget object":              func() { a.create(widget("v1", "w", "")) },
		"PersistentVolumeClaim 'data'": func() { a.install(2) },
	} {
		in := a.connect(installer.ConnectOptions{})
		shown := must(in.PlanUninstall(t.Context(), installer.Options{Purge: true}))
		meanwhile()
		result, err := in.Apply(t.Context(), shown)
		outdated := slices.ContainsFunc(result.Findings, func(f installer.Finding) bool { return f.Code == code.PlanOutdated })
		if !outdated || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	a.has("Widget/w", "metadata: {deletionTimestamp: null}")
	a.has("PersistentVolumeClaim/data", "metadata: {deletionTimestamp: null}")
}

func TestARollbackGoesOnlyWhereItWasShownToGo(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"), configMap("a", "k: three"))
	a.install(1)
	a.install(2)
	other := *a
	a.afterPlanning(func() { other.install(3) })
	a.run("rollback").exits(1).says("would now restore revision 2 in place of 1")
	a.has("ConfigMap/a", "data: {k: three}")
}

func TestAStalledWriterLeavesAnotherRunsRevisionAlone(t *testing.T) {
	t.Parallel()
	for _, method := range []string{http.MethodPost, http.MethodPatch} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"), configMap("a", "k: three"))
			a.install(1)
			other, version := *a, map[string]int{http.MethodPost: 3, http.MethodPatch: 2}[method]
			var written object.Object
			a.before(writeTo(method, "/secrets"), func() {
				other.delete("Lease/davit.app") // in place of the 15 seconds in which it expires
				other.install(version)
				written = other.get("Secret/davit.app.v2").Map("data")
			})
			a.run("install --upgrade --version 2.0.0")
			if !object.Equal(a.get("Secret/davit.app.v2").Map("data"), written) {
				t.Error("the other run's revision was overwritten")
			}
			other.install(version).readOnly()
		})
	}
}

func TestALostAnswerLeavesNoJournal(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(labels, spec string) string {
		return docs(workload("Deployment", "web", labels, "web:1", ""), service("web", spec+"ports: [{port: 80}], selector: {"+labels+"}"),
			job("migrate", "web:1", "pre-upgrade", ""))
	}
	for name, lost := range map[string]func(*http.Request) bool{
		"create Service":    writeTo(http.MethodPost, "/services"),
		"delete Service":    writeTo(http.MethodDelete, "/services"),
		"create Deployment": writeTo(http.MethodPost, "/deployments"),
		"create hook":       writeTo(http.MethodPost, "/jobs"),
		"create revision":   writeTo(http.MethodPost, "/secrets"),
		"note hook":         writeTo(http.MethodPatch, "/secrets"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, version("app: old", ""), version("app: new", "clusterIP: None, "))
			a.install(1)
			a.loseAnswer(lost)
			a.install(2).says("Service 'web' replaced", "Deployment 'web' replaced", "Job 'migrate' created")
			if secrets := a.list("Secret"); slices.ContainsFunc(secrets, func(o object.Object) bool { return strings.HasPrefix(o.Name(), "davit.app.r") }) {
				t.Error("a journal is left")
			}
		})
	}
}
