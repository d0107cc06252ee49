package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
)

func TestAPlanAppliesOnlyWhereItWasMade(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	b := must(installer.Load(a.files))
	if _, err := b.Connect(nil, installer.ConnectOptions{}); err == nil {
		t.Error("connected with no config")
	}
	here := must(b.Connect(a.config, installer.ConnectOptions{}))
	there := must(b.Connect(a.config, installer.ConnectOptions{Namespace: a.expand("NS-other")}))
	plan := must(here.Plan(t.Context(), installer.Options{}))
	for _, p := range []*installer.Plan{plan, {}, nil} {
		if _, err := there.Apply(t.Context(), p); err == nil {
			t.Errorf("applied %v", p)
		}
	}
	a.gone("Namespace/NS", "Namespace/NS-other")
	must(here.Apply(t.Context(), plan))
	a.has("ConfigMap/a", "{}")
}

func TestChangingAPlansFieldsChangesNothing(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", "k: one"), configMap("theirs", "")))
	a.create(configMap("theirs", ""))
	in := a.connect(installer.ConnectOptions{})
	plan := must(in.Plan(t.Context(), installer.Options{}))
	if len(plan.Findings) != 1 || plan.Findings[0].Code != code.NotOurs {
		t.Fatalf("the findings are %+v", plan.Findings)
	}
	plan.Findings, plan.Objects = nil, nil
	if _, err := in.Apply(t.Context(), plan); !errors.Is(err, installer.ErrBlocked) {
		t.Errorf("got %v", err)
	}
	a.gone("ConfigMap/a")
}

func TestAHostHearsOfEventsByCode(t *testing.T) {
	t.Parallel()
	a := newApp(t, configMap("a", ""))
	var events []installer.Event
	in := a.connect(installer.ConnectOptions{
		Events: func(e installer.Event) { events = append(events, e) },
	})
	must(in.Apply(t.Context(), must(in.Plan(t.Context(), installer.Options{}))))
	if len(events) != 2 || events[0].Code != code.NamespaceCreated || events[1].Code != code.ObjectDone || events[1].Done.Verb != installer.Created {
		t.Errorf("the events are %+v", events)
	}
	if events[0].String() != "Created namespace "+a.ns {
		t.Errorf("the first event reads %q", events[0])
	}
}

func TestAHostTellsErrorsApart(t *testing.T) {
	t.Parallel()
	needControllers(t)
	apply := func(in *installer.Installation, opts installer.Options) error {
		_, err := in.Apply(t.Context(), must(in.Plan(t.Context(), opts)))
		return err
	}
	all := []error{installer.ErrNotInstalled, installer.ErrTimeout, installer.ErrHookFailed, installer.ErrUnreachable, installer.ErrLeaseLost, installer.ErrBlocked}
	is := func(err, want error) {
		t.Helper()
		for _, other := range all {
			if errors.Is(err, other) != (other == want) { //nolint:errorlint // the very same
				t.Errorf("%v: matches %q is %t", err, other, errors.Is(err, other))
			}
		}
	}
	a := newApp(t, deployment("web:missing"), job("migrate", "web:failing", "pre-upgrade,pre-install", ""))
	in := a.connect(installer.ConnectOptions{})
	_, err := in.PlanRollback(t.Context(), 0, installer.Options{})
	is(err, installer.ErrNotInstalled)
	_, err = in.PlanTest(t.Context(), installer.Options{})
	is(err, installer.ErrNotInstalled)
	is(apply(in, installer.Options{Version: "1.0.0", Wait: true, Timeout: time.Second}), installer.ErrTimeout)
	err = apply(in, installer.Options{Upgrade: true})
	is(err, installer.ErrHookFailed)
	if hook, _, _ := installer.FailedHook(err); hook.Name != "migrate" || strings.Contains(err.Error(), "--") {
		t.Errorf("the hook is %v, and the error %q", hook, err)
	}

	a.config = rest.CopyConfig(a.config)
	a.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if writeTo(http.MethodPost, "/deployments")(req) {
				a.patch("Secret/davit.app.v3", "data: {head: "+object.Base64(a.secretValue("davit.app.v3", "head")+" ")+"}")
			}
			return next.RoundTrip(req)
		})
	})
	a.delete("Deployment/web")
	is(apply(a.connect(installer.ConnectOptions{}), installer.Options{Version: "1.0.0", Upgrade: true}), installer.ErrLeaseLost)

	a.config = &rest.Config{Host: "https://127.0.0.1:1"}
	_, err = a.connect(installer.ConnectOptions{}).Status(t.Context(), installer.StatusOptions{})
	is(err, installer.ErrUnreachable)
}

func TestAHostsCheckSeesThePlannedBodies(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(deployment("web:latest"), secret("login", "password: not-for-checks")))
	var seen string
	in := a.connect(installer.ConnectOptions{Checks: []installer.Check{{Name: "pinned", Run: func(_ context.Context, p *installer.Plan) (found []installer.Finding, _ error) {
		for _, o := range p.Objects {
			body := string(object.JSON(o.Body()))
			seen += body
			if strings.Contains(body, ":latest") {
				found = append(found, installer.Finding{Object: o.ID, Cause: "has no fixed tag"})
			}
		}
		return found, nil
	}}}})
	_, err := in.Apply(t.Context(), must(in.Plan(t.Context(), installer.Options{})))
	if !errors.Is(err, installer.ErrBlocked) || !strings.Contains(err.Error(), "Deployment 'web': has no fixed tag [check pinned]") {
		t.Errorf("got %v", err)
	}
	if !strings.Contains(seen, `"password":"***"`) || strings.Contains(seen, "not-for-checks") {
		t.Errorf("the check has seen %s", seen)
	}
	a.gone("Deployment/web")
	must(in.Apply(t.Context(), must(in.Plan(t.Context(), installer.Options{SkipChecks: []string{"pinned"}}))))
	a.has("Deployment/web", "{}")
}

func TestAFailedUninstallIsNotRolledBack(t *testing.T) {
	t.Parallel()
	a := newApp(t, docs(configMap("a", ""), deployment("web:1")))
	a.install(1)
	a.config = rest.CopyConfig(a.config)
	a.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if writeTo(http.MethodDelete, "/configmaps")(req) {
				return answer(req, http.StatusTeapot), nil
			}
			return next.RoundTrip(req)
		})
	})
	in := a.connect(installer.ConnectOptions{})
	result, err := in.Apply(t.Context(), must(in.PlanUninstall(t.Context(), installer.Options{RollbackOnFailure: true})))
	if err == nil || result.RolledBack != nil {
		t.Errorf("got %v, and the rollback %v", err, result.RolledBack)
	}
	a.gone("Deployment/web")
}

func TestARenderEndsWithItsContext(t *testing.T) {
	t.Parallel()
	const endless = `{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}`
	for _, a := range []*app{newApp(t, endless), newChartApp(t, templated(endless))} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := a.connect(installer.ConnectOptions{}).Plan(ctx, installer.Options{})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}
