package render

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/davit/davit/installer/internal/model/merge/cases"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// renderFiles renders a version of the bundle app, whose own namespace is home. Names are those inside the version's folder.
func renderFiles(req Request, pairs ...string) (*Release, error) {
	files := fstest.MapFS{bundle.MetadataFile: {Data: []byte(`{name: app, namespace: home, versions: {1.0.0: {images: ["example.com/operand:1"]}}}`)}}
	for i := 0; i < len(pairs); i += 2 {
		files[filepath.ToSlash(filepath.Join("manifests/1.0.0", pairs[i]))] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	b, err := bundle.Load(files)
	if err != nil {
		return nil, err
	}
	source, err := Compile(b.Default)
	if err != nil {
		return nil, err
	}
	req.Namespace = cmp.Or(req.Namespace, "home")
	return source.Render(context.Background(), req)
}

// expect takes, for each object, the fields that it must have.
func expect(t *testing.T, r *Release, err error, wants ...string) {
	t.Helper()
	if err != nil || len(r.Manifests) != len(wants) {
		t.Fatalf("got %v, %v", r, err)
	}
	for i, text := range wants {
		if want, err := document.Mapping("want", []byte(text)); err != nil || !cases.Has(r.Manifests[i].Object, want) {
			t.Errorf("got %s\nwant %s (%v)", object.JSON(r.Manifests[i].Object), text, err)
		}
	}
}

func hook(annotations string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {" + annotations + "}}}"
}

func configMap(data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  " + data + "\n"
}

func TestOnlyTemplatesAreTemplated(t *testing.T) {
	r, err := renderFiles(Request{}, "a.yaml", configMap(`rule: "{{ $labels.pod }}"`))
	expect(t, r, err, `{metadata: {namespace: home}, data: {rule: "{{ $labels.pod }}"}}`)

	r, err = renderFiles(Request{Settings: settings.Settings{Values: object.Object{"text": "{{ .Release.Version }}"}}},
		"../../templates/_helpers.tpl", `{{ define "name" }}{{ .Release.Name }}{{ end }}`,
		"a.yaml.tmpl", configMap(`k: {{ include "name" . }}-{{ tpl .Values.text . }}{{ .Values.unset }}-{{ .Capabilities.APIVersions.Has "apps/v1" }}`))
	expect(t, r, err, `data: {k: app-1.0.0-true}`)
}

func TestTheMachinesTimeZoneIsNotSeen(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	time.Local = time.FixedZone("JST", 9*60*60)
	r, err := renderFiles(Request{}, "a.yaml.tmpl", configMap(`k: {{ date "15:04" 0 }} {{ htmlDate 86399 }} {{ toDate "2006" "1970" | unixEpoch }} {{ now.Location }}`))
	expect(t, r, err, `data: {k: "00:00 1970-01-01 0 UTC"}`)
	r, err = renderFiles(Request{}, "a.yaml.tmpl", configMap(`k: {{ dateInZone "15:04" 0 "Local" }} {{ htmlDateInZone 86399 "Local" }} {{ toDate "2006 MST" "1970 JST" | unixEpoch }}`))
	expect(t, r, err, `data: {k: "00:00 1970-01-01 0"}`)
}

func TestAListGrowsInAMappingUnlessItComesToHoldThatMapping(t *testing.T) {
	for _, grow := range []string{"append", "prepend"} {
		text := `{{ $d := dict "l" list }}{{ range until 3 }}{{ $_ := set $d "l" (` + grow + ` $d.l (dict "n" .)) }}{{ end }}`
		r, err := renderFiles(Request{}, "a.yaml.tmpl", text+configMap(`k: of {{ len $d.l }}`))
		expect(t, r, err, `data: {k: of 3}`)
		_, err = renderFiles(Request{}, "a.yaml.tmpl", text+`{{ $_ := set $d "l" (`+grow+` $d.l (dict "n" $d)) }}`)
		if err == nil || !strings.Contains(err.Error(), "would hold itself") {
			t.Errorf("%s: got %v", grow, err)
		}
	}
}

func TestOnceKeepsItsFirstValue(t *testing.T) {
	text := configMap(`{{ $ca := once "ca" (genCA "ca" 1) }}cert: {{ (once "cert" (genSignedCert "web" nil nil 1 $ca)).Cert | quote }}`)
	first, err := renderFiles(Request{}, "a.yaml.tmpl", text)
	if err != nil {
		t.Fatal(err)
	}
	second, err := renderFiles(Request{Generated: first.Generated}, "a.yaml.tmpl", text)
	expect(t, second, err, string(object.JSON(first.Manifests[0].Object)))
	if cert := first.Manifests[0].Object.Str("data", "cert"); !strings.Contains(cert, "BEGIN CERTIFICATE") || !second.Generated.HasSameValues(first.Generated) {
		t.Errorf("certificate %q, keys %q", cert, second.Generated.Keys())
	}
}

func TestReferencesMoveWithTheNamespace(t *testing.T) {
	r, err := renderFiles(Request{Namespace: "away"}, "a.yaml", `---
{apiVersion: v1, kind: Namespace, metadata: {name: home}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: home, namespace: homestead}, data: {k: home}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, subjects: [{namespace: home}, {namespace: other}]}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{clientConfig: {service: {namespace: home}}}]}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}, spec: {service: {namespace: home}}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {conversion: {webhook: {clientConfig: {service: {namespace: home}}}}}}`)
	expect(t, r, err, `metadata: {name: away}`, `{metadata: {name: home, namespace: homestead}, data: {k: home}}`,
		`{metadata: {namespace: null}, subjects: [{namespace: away}, {namespace: other}]}`, `webhooks: [{clientConfig: {service: {namespace: away}}}]`,
		`spec: {service: {namespace: away}}`, `spec: {conversion: {webhook: {clientConfig: {service: {namespace: away}}}}}`)
}

func TestImagesMoveToTheMirror(t *testing.T) {
	r, err := renderFiles(Request{Settings: settings.Settings{Registry: "mirror.example.com/p", PullSecret: "pull"}}, "a.yaml",
		`{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {spec: {
			initContainers: [{image: "busybox:1.37"}], volumes: [{image: {reference: "example.com/data:1"}}],
			containers: [{image: team/web, args: ["--operand=example.com/operand:1", "example.com/operand:10"]}]}}}}}}`)
	expect(t, r, err, `spec: {jobTemplate: {spec: {template: {spec: {imagePullSecrets: [{name: pull}],
		initContainers: [{image: "mirror.example.com/p/library/busybox:1.37"}], volumes: [{image: {reference: "mirror.example.com/p/data:1"}}],
		containers: [{image: "mirror.example.com/p/team/web:latest", args: ["--operand=mirror.example.com/p/operand:1", "example.com/operand:10"]}]}}}}}`)
	if got, want := fmt.Sprint(r.Images), "[docker.io/library/busybox:1.37 docker.io/team/web:latest example.com/data:1 example.com/operand:1]"; got != want {
		t.Errorf("images %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{{ env "HOME" }}`: `"env" not defined`,
		"\n" + `{{ required "give a key" .Values.key }}`:                                           "a.yaml.tmpl:2: give a key",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:                          "limit of 200",
		`{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" }}`:                          "limit of 200",
		`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}`:                       "limit",
		`{{ repeat 999999999999 "x" }}`:                                                            "limit",
		`{{ range until 1000 }}{{ repeat 1000000 "x" }}{{ end }}`:                                  "limit of 64 MiB",
		"{{ range until 20001 }}---\n" + configMap("") + "{{ end }}":                               "limit of 20000 objects",
		configMap("") + "---\n" + configMap(""):                                                    "duplicate object",
		`{{ define "a" }}{{ repeat 30000000 "x" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`: "limit of 64 MiB",
		`{{ $_ := set .Values "root" . }}{{ .Values }}`:                                            "would hold itself",
		`{{ $d := dict }}{{ merge $d (dict "a" (list $d)) }}`:                                      "would hold itself",
		"\n" + strings.Repeat("{{- if true }}", 201) + strings.Repeat("{{ end }}", 201):            "a.yaml.tmpl:2: templates nest deeper",
		"\n" + `{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}`:                                         "a.yaml.tmpl:2: templates nest deeper",
		"\n" + `{{ tpl "{{ nonsense }}" . }}`:                                                      `a.yaml.tmpl:2: function "nonsense" not defined`,
		"# nothing":                                                                                "empty",
		hook("davit/hook: pre-delete"):                                                             "the events are",
		hook("davit/hook: test, davit/hook-weight: heavy"):                                         "must be a whole number",
		hook("davit/hook: post-install, davit/hook-when: later"):                                   `takes only "ready"`,
	} {
		if _, err := renderFiles(Request{}, "a.yaml.tmpl", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}

func TestADeclaredImageMovesHoweverItIsSpelled(t *testing.T) {
	r, err := renderFiles(Request{Settings: settings.Settings{Registry: "m.example.com"}}, "a.yaml.tmpl",
		configMap(`{a: {{ image "docker.io/library/busybox:1" | quote }}, b: "--helper=busybox:1", c: busybox}`))
	expect(t, r, err, `data: {a: "m.example.com/library/busybox:1", b: "--helper=m.example.com/library/busybox:1", c: busybox}`)
}

func TestAWordThatOnlyResemblesADeclaredImageStays(t *testing.T) {
	r, err := renderFiles(Request{Settings: settings.Settings{Registry: "m.example.com"}}, "a.yaml.tmpl",
		configMap(`{a: {{ image "example/app:latest" | quote }}, project: example/app, b: docker.io/example/app}`))
	expect(t, r, err, `data: {a: "m.example.com/example/app:latest", project: example/app, b: "m.example.com/example/app:latest"}`)
}
