package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// eventfulApp is installed at version 1. Its upgrade to 2 holds a create, an update, a kept edit,
// a selector replacement, a stored-version migration, a hook and a prune.
func eventfulApp(t *testing.T) *app {
	a := newApp(t,
		docs(selected("app: web", "web:1"), configMap("conf", "k: one"), configMap("first", ""), definition("", crdVersion("v1alpha1", true, sized))),
		docs(selected("app: web, v: two", "web:2"), configMap("conf", "k: two, only: two"), configMap("second", ""), definition("", crdVersion("v1", true, sized)),
			job("migrate", "web:1", "pre-upgrade", "")),
		docs(selected("app: web, v: three", "web:3"), configMap("conf", "k: three"), definition("", crdVersion("v1", true, sized))))
	a.ok("install --version 1.0.0 --wait")
	a.create(widget("v1alpha1", "w", "size: 7"))
	a.patch("Deployment/web", "spec: {minReadySeconds: null, revisionHistoryLimit: 4}")
	a.patch("ConfigMap/conf", "data: {mine: kept}")
	return a
}

// state is all that a run may have touched, less what differs from one namespace to the next.
func (a *app) state() string {
	def := a.get(widgets)
	return a.stateOf("ConfigMap", "Deployment", "Service", "Job", "Widget", "Lease") + fmt.Sprintln(crd.Versions(def), crd.Stored(def), def.Annotation(object.RetiringAnnotation))
}

func (a *app) stateOf(kinds ...string) string {
	a.hasOneReplicaSetWithPods()
	var text strings.Builder
	for _, kind := range kinds {
		for _, o := range a.list(kind) {
			if kind == "Job" {
				o = o.With(nil, "spec")
			}
			if o.Name() != "kube-root-ca.crt" {
				text.WriteString(document.YAML([]any{kind, o.Name(), o["data"], o.Map("spec").With(nil, "clusterIP").With(nil, "clusterIPs").Get()}))
			}
		}
	}
	for _, o := range a.list("Secret") {
		if !strings.HasPrefix(o.Name(), "davit.app.v") {
			text.WriteString(o.Name())
		}
	}
	return text.String()
}

// hasOneReplicaSetWithPods allows for the empty ones of an ordinary rollout, but for no orphan.
func (a *app) hasOneReplicaSetWithPods() {
	a.t.Helper()
	eventually(a.t, "one ReplicaSet with pods, and no orphan", func() bool {
		owner := a.get("Deployment/web").UID()
		return len(slices.DeleteFunc(a.list("ReplicaSet"), func(rs object.Object) bool {
			return rs.Int("spec", "replicas") == 0 && rs.Controller().Str("uid") == owner
		})) == 1
	})
}

func answer(req *http.Request, status int) *http.Response {
	return &http.Response{StatusCode: status, Status: http.StatusText(status), Request: req, Body: http.NoBody}
}

// cutAt lets nothing through from the nth write on, as if the process had died. With sent, that write arrives.
func cutAt(n int, sent bool, cut *atomic.Bool) interceptor {
	var writes atomic.Int64
	return func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		renewal := req.Method == http.MethodPatch && strings.Contains(req.URL.Path, "/leases/")
		if isWrite(req) && !renewal && writes.Add(1) == int64(n) {
			if cut.Store(true); sent {
				resp, err := next.RoundTrip(req)
				if err == nil {
					_ = resp.Body.Close()
				}
			}
		}
		if cut.Load() {
			return answer(req, http.StatusTeapot), nil
		}
		return next.RoundTrip(req)
	}
}

func TestCrashSweep(t *testing.T) {
	needControllers(t)
	t.Parallel()
	want := map[int]string{}
	writes := 0
	for _, version := range []int{2, 3} {
		a := eventfulApp(t)
		o := a.install(version)
		want[version] = a.state()
		if version == 2 {
			o.says("created", "updated", "kept", "replaced", "Migrated", "deleted")
			writes = len(slices.DeleteFunc(o.writes, func(w string) bool { return strings.HasPrefix(w, "PATCH") && strings.Contains(w, "/leases/") }))
		}
	}
	// A write can be repeated after a conflict, so the sweep goes a little beyond the count.
	for n := 1; n <= writes+1; n++ {
		for _, sent := range []bool{false, true} {
			for version := range want {
				// A write that does not arrive leaves much the same as the one before it.
				if isSample := sent && version == 2+n%2; !isSample && !*thorough {
					continue
				}
				t.Run(fmt.Sprintf("write=%d/sent=%t/then=%d", n, sent, version), func(t *testing.T) {
					t.Parallel()
					a := eventfulApp(t)
					var cut atomic.Bool
					a.intercept = cutAt(n, sent, &cut)
					a.run("install --upgrade --version 2.0.0")
					a.intercept = nil
					if !cut.Load() && n < writes-2 {
						t.Fatal("the run was not cut off")
					}
					a.delete("Lease/davit.app") // in place of the 15 seconds in which it expires
					a.install(version).says("kept data.mine", "kept spec.revisionHistoryLimit")
					if diff := gocmp.Diff(want[version], a.state()); diff != "" {
						t.Errorf("the state differs from an undisturbed run's:\n%s", diff)
					}
				})
			}
		}
	}
}

func TestAKilledOrInterruptedProcess(t *testing.T) {
	t.Parallel()
	needControllers(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			a := eventfulApp(t)
			program, old := a.pack(), a.get("Deployment/web").UID()
			cmd := a.command(program, "install", "--upgrade", "--version", "2.0.0")
			var errOut strings.Builder
			cmd.Stderr = &errOut
			check(cmd.Start())
			eventually(t, "the replacement begun", func() bool { return a.get("Deployment/web").UID() != old })
			check(cmd.Process.Signal(signal))
			if cmd.Wait() == nil {
				t.Fatal("the run ended before the signal")
			}
			if signal != syscall.SIGKILL {
				a.gone("Lease/davit.app")
				if !strings.Contains(errOut.String(), "the same command") || cmd.ProcessState.ExitCode() != 1 {
					t.Errorf("%s: %s", cmd.ProcessState, &errOut)
				}
			}
			a.program(program, "install", "--upgrade", "--version", "2.0.0").exits(0).says("kept spec.revisionHistoryLimit")
			a.hasOneReplicaSetWithPods()
			a.run("install --version 2.0.0").allUpToDate().readOnly()
		})
	}
}

// flaky fails a tenth of the requests: refused, or dropped before or after they arrive.
func flaky(seed uint64) interceptor {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		mu.Lock()
		fault := random.IntN(40)
		mu.Unlock()
		switch fault {
		case 0:
			return answer(req, http.StatusTooManyRequests), nil
		case 1:
			return answer(req, http.StatusInternalServerError), nil
		case 2:
			if resp, err := next.RoundTrip(req); err == nil {
				_ = resp.Body.Close()
			}
			return nil, io.ErrUnexpectedEOF
		case 3:
			return nil, io.ErrUnexpectedEOF
		}
		return next.RoundTrip(req)
	}
}

func TestAnUpgradeSurvivesAFlakyServerAndABusyController(t *testing.T) {
	t.Parallel()
	needControllers(t)
	calm := eventfulApp(t)
	calm.install(2)
	want := calm.state()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			a := eventfulApp(t)
			ctx, stop := context.WithCancel(t.Context())
			var controller sync.WaitGroup
			for _, ref := range []kube.Ref{a.ref("ConfigMap/conf"), a.ref("Service/web"), a.ref("Deployment/web")} {
				controller.Go(func() {
					for i := 0; kube.Sleep(ctx, 50*time.Millisecond) == nil; i++ {
						beat := object.Object{}.WithAnnotation("example.com/beat", strconv.Itoa(i))
						_, _ = a.client().Patch(ctx, ref, types.MergePatchType, beat, kube.WriteOptions{Manager: "busy"})
					}
				})
			}
			a.intercept = flaky(seed)
			o := a.run("install --upgrade --version 2.0.0")
			stop()
			controller.Wait()
			o.exits(0)
			if diff := gocmp.Diff(want, a.state()); diff != "" {
				t.Errorf("the state differs from an undisturbed run's:\n%s", diff)
			}
		})
	}
}

func TestAWriteOutlastsAnotherWriterThatKeepsWinning(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", "k: one"), configMap("a", "k: two"))
	a.install(1)
	wins := 0
	a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isWrite(req) && strings.HasSuffix(req.URL.Path, "/configmaps/a") && wins < 32 {
			wins++
			a.patch("ConfigMap/a", fmt.Sprintf(`data: {wins: "%d"}`, wins))
		}
		return next.RoundTrip(req)
	}
	a.install(2)
	a.has("ConfigMap/a", `data: {k: two, wins: "32"}`)
}

func TestTwoRunsNeverWriteAtOnce(t *testing.T) {
	t.Parallel()
	text := docs(configMap("a", `k: "{{ .Values.a }}{{ .Values.b }}"`), secret("s", `p: {{ once "p" (randAlphaNum 12) | quote }}`))
	first := newApp(t, text)
	second := *first
	var mu sync.Mutex
	var writers []*app
	var planned sync.WaitGroup
	for _, a := range []*app{first, &second} {
		planned.Add(1)
		meet := sync.OnceFunc(func() { planned.Done(); planned.Wait() })
		a.intercept = func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
			if isWrite(req) {
				meet()
			}
			if isWrite(req) && !strings.Contains(req.URL.Path, "/leases") && !strings.HasSuffix(req.URL.Path, "/namespaces") {
				mu.Lock()
				writers = append(writers, a)
				mu.Unlock()
				time.Sleep(100 * time.Millisecond)
			}
			return next.RoundTrip(req)
		}
	}
	other := make(chan outcome)
	go func() { other <- second.run("install --upgrade --set b=y") }()
	one, two := first.run("install --upgrade --set a=x"), <-other
	if !strings.Contains(one.exits(0).errOut+two.exits(0).errOut, "Waiting for another run") || len(slices.Compact(writers)) != 2 {
		t.Errorf("the runs did not take turns:\n%s%s", one.errOut, two.errOut)
	}
	first.has("ConfigMap/a", "data: {k: xy}")
}

func TestAWriterThatLosesTheLeaseStops(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(job("slow", "web:endless", "pre-install", ""), deployment("web:1")))
	ended := make(chan outcome)
	go func() { ended <- a.run("install") }()
	eventually(t, "the hook", func() bool { return a.get("Job/slow") != nil })
	a.patch("Lease/davit.app", "spec: {holderIdentity: someone-else}")
	(<-ended).exits(1).says("lease was lost")
	a.has("Lease/davit.app", "spec: {holderIdentity: someone-else}")
}
