package e2e

import (
	"testing"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

func TestVerifyPassesTheExampleApplication(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newApp(t).on(ownCluster(t, testcluster.Options{Controllers: true}))
	a.program("davit", "verify", "../..").exits(0).says("1.0.0", "1.1.0", "(all on)").omits("FAILED", "skipped")
	a.program("myapp", "install").exits(0)
	a.program("davit", "verify", "../..").exits(1).says("the cluster has objects of myapp already")
}

func TestVerifyFindsWhatIsWrongWithAnUpgrade(t *testing.T) {
	needControllers(t)
	t.Parallel()
	for want, versions := range map[string][2]string{
		"from 1.0.0, upgrade: ": {claim("data", "slow"), claim("data", "fast")},
		"from 1.0.0, compare: it differs from a fresh install: ConfigMap 'conf' has another data.mode": {
			configMap("conf", "mode: a"), configMap("conf", "mode: {{ if .Release.IsUpgrade }}old{{ else }}new{{ end }}"),
		},
		"rerun: an unchanged rerun would write": {
			configMap("conf", ""),
			configMap("conf", `count: "{{ (lookup "v1" "ConfigMap" .Release.Namespace "conf").metadata | default dict | dig "resourceVersion" "0" }}"`),
		},
		"from 1.0.0, test: ": {configMap("conf", ""), docs(configMap("conf", ""), helmHook(job("probe", "probe:failing", "", ""), "test", 0, ""))},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			a := newChartApp(t, templated(versions[0]), templated(versions[1]))
			a.program("davit", "verify", a.folder(), "--timeout", "20s").exits(1).says("FAILED", want)
		})
	}
}

func TestVerifyUpgradesOptionalComponents(t *testing.T) {
	needControllers(t)
	t.Parallel()
	a := newProduct(t, "db: {enabled: false}", configMap("conf", ""), configMap("conf", ""))
	a.component(1, "db", claim("data", "slow"))
	a.component(2, "db", claim("data", "fast"))
	a.program("davit", "verify", a.folder(), "--timeout", "20s").exits(1).says("from 1.0.0 (all on), upgrade: ")
}
