package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// annotated gives a manifest annotations.
func annotated(manifest, annotations string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func helmHook(manifest, events string, weight int, policy string) string {
	annotations := fmt.Sprintf(`helm.sh/hook: "%s", helm.sh/hook-weight: "%d"`, events, weight)
	if policy != "" {
		annotations += `, helm.sh/hook-delete-policy: "` + policy + `"`
	}
	return annotated(manifest, annotations)
}

func pod(name, image string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {restartPolicy: Never, containers: [{name: web, image: "%s"}]}}`, name, image)
}

// inOrderOfWriting lists objects by their last write. etcd counts its writes in the resource version.
func (a *app) inOrderOfWriting(kinds ...string) []string {
	var all []object.Object
	for _, kind := range kinds {
		all = append(all, a.list(kind)...)
	}
	padded := func(o object.Object) string { return fmt.Sprintf("%20s", o.ResourceVersion()) }
	slices.SortFunc(all, func(x, y object.Object) int { return strings.Compare(padded(x), padded(y)) })
	var names []string
	for _, o := range all {
		if o.Name() != "default" && o.Name() != "kube-root-ca.crt" {
			names = append(names, o.ID().Ref())
		}
	}
	return names
}

func TestHooksRunInHelmsOrder(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 25)
	chart := templated(
		helmHook(job("a-last", "web:1", "", ""), "pre-install", 10, ""), helmHook(job("same", "web:1", "", ""), "pre-install", 2, ""),
		helmHook(configMap("same", ""), "pre-install", 2, ""), helmHook(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: same}}`, "pre-install", 2, ""),
		helmHook(configMap("z-first", ""), "pre-install, pre-upgrade", -5, ""), annotated(configMap("unweighted", ""), "helm.sh/hook: pre-install"),
		helmHook(configMap("cleaned", ""), "pre-install", 0, "hook-succeeded"), helmHook(configMap("not-now", ""), "post-upgrade", 0, ""),
		configMap("ordinary", ""),
		helmHook(job("after-b", "web:1", "", ""), "post-install", 0, ""), helmHook(job("after-a", "web:1", "", ""), "post-install", 0, "hook-failed"))
	ours, helms := newChartApp(t, chart), newChartApp(t, chart)
	ours.ok("install")
	helms.helm(4, "install", "app", helms.chartFolder(), "-n", "NS", "--create-namespace")
	want := helms.inOrderOfWriting("Job", "ConfigMap", "ServiceAccount")
	if diff := gocmp.Diff(want, ours.inOrderOfWriting("Job", "ConfigMap", "ServiceAccount")); diff != "" || len(want) != 9 {
		t.Errorf("-helm +ours:\n%s\n%q", diff, want)
	}
	ours.run("install --upgrade").allUpToDate().readOnly()
}

func TestDeletePoliciesSpareData(t *testing.T) {
	t.Parallel()
	needControllers(t)
	const always = "before-hook-creation,hook-succeeded,hook-failed"
	version := func(image string) chartFiles {
		return templated(configMap("a", "image: "+image), helmHook(claim("data", "slow"), "pre-install,pre-upgrade", 0, always),
			helmHook(configMap("script", ""), "pre-install,pre-upgrade", 0, always), helmHook(job("migrate", image, "", ""), "pre-install,pre-upgrade", 1, always))
	}
	a := newChartApp(t, version("web:1"), version("web:failing"))
	a.install(1)
	a.gone("Job/migrate", "ConfigMap/script")
	data := a.get("PersistentVolumeClaim/data").UID()
	a.run("install --upgrade").exits(1).says("pre-upgrade hook did not succeed")
	a.gone("Job/migrate", "ConfigMap/script")
	a.has("ConfigMap/a", `data: {image: "web:1"}`)
	a.has("PersistentVolumeClaim/data", "metadata: {uid: "+data+", deletionTimestamp: null}")
}

func TestAChartsRollbackAndDeleteHooks(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(value string) chartFiles {
		return templated(configMap("a", "k: "+value), helmHook(job("undo", "web:1", "", ""), "pre-rollback", 0, ""),
			helmHook(job("wipe", "web:1", "", ""), "pre-delete", 0, ""), helmHook(job("sweep", "web:1", "", ""), "post-delete", 0, ""))
	}
	a := newChartApp(t, version("one"), version("two"))
	a.install(1)
	a.install(2).omits("Job")
	a.ok("rollback").says("Job 'undo' created")
	a.refused("uninstall -y", "Job 'wipe'", "Job 'sweep'", "--run-delete-hooks", "--no-hooks")
	a.ok("uninstall --no-hooks").omits("Job 'wipe'")
	a.install(1)
	out := a.ok("uninstall --run-delete-hooks").says("Job 'wipe' created", "Job 'sweep' created").out
	if deleted := strings.Index(out, "ConfigMap 'a' deleted"); strings.Index(out, "'wipe' created") > deleted || strings.Index(out, "'sweep' created") < deleted {
		t.Errorf("the hooks do not surround the deletion:\n%s", out)
	}
	a.gone("Job/wipe", "Job/sweep", "Job/undo")
}

func TestTheTestCommand(t *testing.T) {
	t.Parallel()
	needControllers(t)
	for _, a := range []*app{
		newChartApp(t, templated(configMap("a", ""), helmHook(pod("probe", "{{ .Values.image }}"), "test", 0, ""))),
		newApp(t, docs(configMap("a", ""), annotated(pod("probe", "{{ .Values.image }}"), "davit/hook: test"))),
	} {
		a.refused("test", "not installed")
		a.install(1, "--set image=web:1").omits("probe")
		a.ok("test").says("Pod 'probe' created", "have passed")
		a.ok("test").says("Pod 'probe' replaced")
		a.install(1, "--set image=web:failing")
		a.run("test").exits(1).says("a test has failed", "Pod 'probe'")
		a.gone("Secret/davit.app.v3")
		a.ok("uninstall").says("Pod 'probe' deleted")
	}
}

func TestOurOwnHooksTakeTurnsAndCanWaitForReadiness(t *testing.T) {
	t.Parallel()
	needControllers(t)
	version := func(image string) string {
		return docs(deployment(image),
			annotated(job("a-second", "web:1", "", ""), `davit/hook: pre-install, davit/hook-weight: "10"`),
			annotated(job("b-first", "web:1", "", ""), `davit/hook: pre-install, davit/hook-weight: "9"`),
			annotated(configMap("script", ""), `davit/hook: pre-install, davit/hook-weight: "-1"`),
			annotated(job("smoke", "web:1", "", ""), `davit/hook: post-upgrade, davit/hook-when: ready`),
			job("announce", "web:1", "post-upgrade", ""), job("wipe", "web:1", "pre-purge", ""))
	}
	a := newApp(t, version("web:1"), version("web:missing"), version("web:3"))
	a.install(1)
	if diff := gocmp.Diff([]string{"ConfigMap/script", "Job/b-first", "Job/a-second"}, a.inOrderOfWriting("Job", "ConfigMap")); diff != "" {
		t.Error(diff)
	}
	a.run("install --upgrade --version 2.0.0 --wait --timeout 4s").exits(1).omits("Job 'smoke' created")
	a.gone("Job/smoke")
	a.install(3, "--wait").says("Job 'smoke' created")
	a.ok("uninstall --dry-run").omits("Job 'wipe' created")
	a.ok("uninstall --purge -y").says("Job 'wipe' created")
}

func TestCrashSweepOfAChartWithWeightedHooks(t *testing.T) {
	needControllers(t)
	t.Parallel()
	version := func(value string) chartFiles {
		return templated(secret("s", "old: {{ randAlphaNum 16 | quote }}, "+value+": {{ randAlphaNum 16 | quote }}"), configMap("conf", "k: "+value),
			helmHook(configMap("script", "k: "+value), "pre-upgrade", -1, "hook-succeeded"),
			helmHook(job("migrate", "web:1", "", ""), "pre-upgrade", 2, ""), helmHook(job("back-up", "web:1", "", ""), "pre-upgrade", 1, "hook-succeeded"),
			helmHook(job("warm-up", "web:1", "", ""), "post-upgrade", 0, ""))
	}
	// upgrade returns the writes of an upgrade that is cut off at the nth, and of the run that finishes it.
	upgrade := func(t *testing.T, n int, sent bool) int {
		a := newChartApp(t, version("one"), version("two"))
		a.ok("install --version 1.0.0")
		password := a.secretValue("s", "old")
		var started []string
		watch := func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			if isWrite(req) && strings.HasSuffix(req.URL.Path, "/jobs") && err == nil && resp.StatusCode == http.StatusCreated {
				jobs := must(a.client().List(t.Context(), a.resource("Job").In(a.ns), kube.ListOptions{}))
				for _, job := range jobs {
					if run := job.Name() + " " + job.UID(); !slices.Contains(started, run) {
						started = append(started, run)
					}
				}
			}
			return resp, err
		}
		cut := cutAt(n, sent, &atomic.Bool{})
		a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
			return cut(req, roundTripper(func(req *http.Request) (*http.Response, error) { return watch(req, next) }))
		}
		writes := len(a.run("install --upgrade").writes)
		a.intercept = watch
		a.delete("Lease/davit.app")
		a.install(2)
		for i, run := range started {
			started[i] = strings.Fields(run)[0]
		}
		if diff := gocmp.Diff([]string{"back-up", "migrate", "warm-up"}, started); diff != "" || a.secretValue("s", "old") != password {
			t.Errorf("the password has changed, or the hooks did not run once and in order:\n%s", diff)
		}
		a.gone("Job/back-up", "ConfigMap/script")
		a.has("ConfigMap/conf", "data: {k: two}")
		return writes
	}
	const never = -1
	for n := range upgrade(t, never, false) {
		for _, sent := range []bool{false, true} {
			if !sent && !*thorough {
				continue
			}
			t.Run(fmt.Sprintf("write=%d/sent=%t", n+1, sent), func(t *testing.T) {
				t.Parallel()
				upgrade(t, n+1, sent)
			})
		}
	}
}
