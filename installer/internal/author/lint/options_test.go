package lint

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

func bundleOf(metadata string, files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{bundle.MetadataFile: {Data: []byte("name: shop\nnamespace: shop\n" + metadata)}}
	for name, text := range files {
		fsys["manifests/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func TestNarrowingsAreOneLineUnlessDetailsAreWanted(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a},
  spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {properties: {%s}}}}]}}`
	fsys := bundleOf("", map[string]string{
		"1.0.0/a.yaml": fmt.Sprintf(definition, "status: {properties: {old: {}}}, x: {}, z: {}"),
		"2.0.0/a.yaml": fmt.Sprintf(definition, "status: {}"),
	})
	const summary = "narrows in 3 ways (--details lists them), such as in v1: x is removed; the upgrade will stop"
	if got := findings(t, fsys, Options{}); len(got) != 1 || !strings.Contains(got[0].Message, summary) {
		t.Errorf("got %v", got)
	}
	if got := findings(t, fsys, Options{Details: true}); len(got) != 3 || !strings.Contains(got[0].Message, "narrows in v1: status.old is removed; the upgrade will warn") {
		t.Errorf("got %v", got)
	}
}

// The templates fail unless each number has the type that an installer would give it.
func TestNumbersHaveTheTypesOfAnInstall(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}\n"
	const check = `{{ $got := print (kindOf .Values.file) " " (kindOf .Values.set) }}{{ if ne $got %q }}{{ fail $got }}{{ end }}`
	fsys := bundleOf("versions: {1.0.0: {chart: c}}", map[string]string{
		"1.0.0/own.yaml.tmpl":      fmt.Sprintf(object+check, "own", "int64 int64"),
		"1.0.0/c/Chart.yaml":       "{apiVersion: v2, name: shop, version: 1.0.0}",
		"1.0.0/c/templates/a.yaml": fmt.Sprintf(object+check, "chart", "float64 int64"),
	})
	flags := valueflags.Flags{Files: []string{"values.yaml"}, Set: []string{"set=2"}}
	given, err := flags.Read(func(string) ([]byte, error) { return []byte("file: 1000000"), nil }, true)
	if got := findings(t, fsys, Options{Values: given.All}); err != nil || len(got) > 0 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAGivenValueThatAChartRefusesIsAnError(t *testing.T) {
	fsys := bundleOf("versions: {1.0.0: {chart: c}}", map[string]string{
		"1.0.0/c/Chart.yaml":       "{apiVersion: v2, name: shop, version: 1.0.0}",
		"1.0.0/c/templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}} {{ if .Values.old }}{{ fail "old is gone" }}{{ end }}`,
	})
	if got := findings(t, fsys, Options{Values: map[string]any{"old": true}}); len(got) != 1 || got[0].Level != Error {
		t.Errorf("got %v", got)
	}
}

func TestADamagedChartSchemaIsAnError(t *testing.T) {
	for _, schema := range []string{`{"required": [`, `{"type": "thing"}`} {
		fsys := bundleOf("versions: {1.0.0: {chart: c}}", map[string]string{
			"1.0.0/c/Chart.yaml":         "{apiVersion: v2, name: shop, version: 1.0.0}",
			"1.0.0/c/values.schema.json": schema,
			"1.0.0/c/templates/a.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
		})
		if got := findings(t, fsys, Options{}); len(got) != 1 || got[0].Level != Error {
			t.Errorf("%s: got %v", schema, got)
		}
	}
}
