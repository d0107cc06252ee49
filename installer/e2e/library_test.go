package e2e

import (
	"testing"

	"github.com/davit/davit/installer"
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
		if _, err := there.Apply(t.Context(), p, nil); err == nil {
			t.Errorf("applied %v", p)
		}
	}
	a.gone("Namespace/NS", "Namespace/NS-other")
	must(here.Apply(t.Context(), plan, nil))
	a.has("ConfigMap/a", "{}")
}
