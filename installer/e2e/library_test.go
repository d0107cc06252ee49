package e2e

import (
	"errors"
	"testing"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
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
