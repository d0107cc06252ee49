package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
	"github.com/davit/davit/installer/internal/testing/testcluster"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

// These tests compare the render with that of the real helm.

func helmTemplate(t *testing.T, major int, chart string, flags []string) ([]document.Manifest, error) {
	helm, err := testcluster.Helm(major)
	if err != nil && os.Getenv("DAVIT_SKIP_NONE") == "" {
		t.Skip(err)
	}
	check(t, err)
	cmd := exec.Command(helm, append([]string{"template", "prod", chart, "-n", "site", "--include-crds", "--kube-version", renderer.OfflineVersion}, flags...)...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	out, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return Manifests("helm's output", string(out))
}

func ourTemplate(t *testing.T, store generated.Store, chart string, args []string) ([]document.Manifest, error) {
	var flags valueflags.Flags
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Add(set)
	check(t, set.Parse(args))
	given, err := flags.Read(os.ReadFile, true)
	check(t, err)
	stored, err := values.Stored(given.All)
	check(t, err)
	in := input(t, "")
	in.Values, in.Integers, in.Generated = object.AsMap(stored), values.Integers(given.All), store
	c, err := Load(os.DirFS(filepath.Dir(chart)), filepath.Base(chart))
	if err != nil {
		return nil, err
	}
	out, err := c.Render(t.Context(), in)
	return out.Manifests, err
}

// asSet leaves out what we add, and the order.
func asSet(manifests []document.Manifest) []string {
	var texts []string
	for _, o := range objectsOf(manifests) {
		texts = append(texts, document.YAML(o.WithAnnotation(object.ChartHookAnnotation, "").Get()))
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

func TestTheRenderIsHelms(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, folder(
		"Chart.yaml", metadata+`appVersion: "2.10"
dependencies:
- {name: db, version: 1.0.0, condition: db.enabled, import-values: [{child: exported, parent: imported}]}
- {name: db, version: 1.0.0, alias: cache, tags: [extras]}
- {name: common, version: 1.0.0}`,
		"values.yaml", "{big: 20310405, ratio: 1.50, dropped: here, list: [a, b], global: {zone: a}, db: {enabled: true}, tags: {extras: false}, text: '{{ .Release.Name }}'}",
		"values.schema.json", `{"properties": {"big": {"type": "integer"}}}`,
		"files/motd.txt", "hello\n",
		"crds/widgets.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: '{{ literal }}'}}",
		"templates/facts.yaml", configMap(`{{ include "common.name" . }}`, `release: "{{ .Release | toJson | sha1sum }}"
chart: "{{ .Chart.Name }} {{ .Chart.AppVersion }} {{ .Template.Name }}"
kube: "{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "apps/v1" }}"
numbers: "{{ .Values.big }} {{ kindOf .Values.big }} {{ .Values.ratio }}"
values: {{ toJson .Values | quote }}
tpl: {{ tpl .Values.text . }}
missing: "{{ .Values.absent }}"
lookup: "{{ lookup "v1" "Secret" "" "s" }}"
twice: first
twice: second
{{ (.Files.Glob "files/*").AsConfig | nindent 2 }}`),
		"templates/odd.yaml", "# only a comment\n---\n--- # a comment\n"+configMap("odd", "last: |\n  no line end{{- /**/ -}}"),
		"templates/kept.yaml", configMap("kept", "ends: |+\n  with its line ends"),
		"templates/hook.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}",
		"charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/db/values.yaml", "{port: 5432, exported: {user: root}}",
		"charts/db/templates/db.yaml", configMap("{{ .Chart.Name }}", "values: {{ toJson .Values | quote }}"),
		"charts/common/Chart.yaml", "{apiVersion: v2, name: common, version: 1.0.0, type: library}",
		"charts/common/templates/_name.tpl", `{{ define "common.name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}`,
	)))
	site := filepath.Join(dir, "site.yaml")
	check(t, os.WriteFile(site, []byte("{big: 10000000, dropped: null, list: [c], db: {port: null}, answer: yes, version: '1.10'}"), 0o600))
	for _, flags := range []string{
		"", "-f " + site, "--set big=10000000,dropped=null", "--set db.enabled=false,tags.extras=true,global.zone=b",
		`--set-json list=[1,{"a":2}] --set-json {"db":{"port":1}} --set-literal note=a,b=c`,
		"-f " + site + " --set list[1]=d --set-string ratio=2 --set-file note=" + site,
	} {
		want, err := helmTemplate(t, 4, filepath.Join(dir, "shop"), strings.Fields(flags))
		check(t, err)
		got, err := ourTemplate(t, generated.Store{}, filepath.Join(dir, "shop"), strings.Fields(flags))
		check(t, err)
		if diff := gocmp.Diff(asSet(want), asSet(got)); diff != "" {
			t.Errorf("with %q (-helm +ours):\n%s", flags, diff)
		}
	}
}

func TestHelmsOwnTestChartsRenderAsInHelm(t *testing.T) {
	t.Parallel()
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v4").Output()
	check(t, err)
	charts, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "pkg/cmd/testdata/testcharts/*"))
	check(t, err)
	compared := 0
	for _, chart := range charts {
		want, refusal := helmTemplate(t, 4, chart, nil)
		got, err := ourTemplate(t, generated.Store{}, chart, nil)
		if (refusal == nil) != (err == nil) {
			t.Errorf("%s: helm says %v, and we say %v", filepath.Base(chart), refusal, err)
		} else if diff := gocmp.Diff(asSet(want), asSet(got)); diff != "" {
			t.Errorf("%s (-helm +ours):\n%s", filepath.Base(chart), diff)
		}
		if len(got) > 0 {
			compared++
		}
	}
	if t.Logf("%d of %d charts have objects", compared, len(charts)); compared < 10 {
		t.Errorf("only %d charts were compared", compared)
	}
}

func TestAPartThatKeepsNullsHasTheValuesOfHelm3(t *testing.T) {
	t.Parallel()
	for _, dependencies := range []string{"", "dependencies: [{name: db, version: 1.0.0}]"} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, folder(
			"Chart.yaml", metadata+dependencies,
			"values.yaml", "{top: null, agent: {grpc: null, level: 1}, global: {zone: null}, db: {port: null, tuning: {parents: null}}}",
			"templates/values.yaml", configMap("shop", "values: {{ toJson .Values | quote }}"),
			"charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}",
			"charts/db/values.yaml", "{port: 5432, own: null, tuning: {own: null, size: 1}}",
			"charts/db/templates/values.yaml", configMap("db", "values: {{ toJson .Values | quote }}"),
		)))
		for _, flags := range []string{"", "--set agent.grpc=null,agent.level=null,agent.new=null,top=null", "--set agent.grpc=on,db.tuning.size=null,db.tuning.own=null"} {
			want, err := helmTemplate(t, 3, filepath.Join(dir, "shop"), strings.Fields(flags))
			check(t, err)
			got, err := ourTemplate(t, generated.Store{}.KeepingNulls(""), filepath.Join(dir, "shop"), strings.Fields(flags))
			check(t, err)
			if diff := gocmp.Diff(asSet(want), asSet(got)); diff != "" {
				t.Errorf("with %q and %q (-helm +ours):\n%s", dependencies, flags, diff)
			}
		}
	}
}
