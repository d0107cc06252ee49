package main

import (
	"fmt"
	"path/filepath"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// parts are the charts of a product, each with those that it needs. The last is the main one.
var parts = [][2]string{{"certs", ""}, {"db", "certs"}, {"queue", "certs"}, {"cache", ""}, {"api", "db, queue, cache"}, {"web", "api"}}

// partTemplate is twelve objects, of which two have pods to wait for.
const partTemplate = `{{ range $role := list "a" "b" }}{{ $name := print $.Release.Name "-" $role }}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }} } }
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: {{ $name }} }, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}] }
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }, data: {version: "{{ $.Chart.Version }}"} }
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }} }, stringData: {user: shop} }
---
{apiVersion: v1, kind: Service, metadata: {name: {{ $name }} }, spec: {ports: [{port: 80}], selector: {app: {{ $name }} } } }
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: {{ $name }} }, spec: {selector: {matchLabels: {app: {{ $name }} } },
 template: {metadata: {labels: {app: {{ $name }} } }, spec: {containers: [{name: c, image: "web:{{ $.Chart.Version }}"}] } } } }
{{ end }}`

// product compares davit with helmfile on six charts that wait for each other.
func (b *bench) product() error {
	helmfile, err := testcluster.Tool("helmfile")
	if err != nil {
		return err
	}
	helm, err := testcluster.Helm(4)
	if err != nil {
		return err
	}
	files, metadata := fstest.MapFS{}, "name: web\nnamespace: "+namespace+"\nversions:\n"
	for _, version := range []string{"1.0.0", "2.0.0"} {
		metadata += "  " + version + ":\n    chart: chart\n    components:\n"
		releases := "helmDefaults: {wait: true, createNamespace: false}\nreleases:\n"
		for _, part := range parts {
			name, needs, folder := part[0], part[1], "manifests/"+version
			if name != "web" {
				folder += "/components/" + name
				metadata += fmt.Sprintf("      %s: {chart: chart, needs: [%s]}\n", name, needs)
			}
			files[folder+"/chart/Chart.yaml"] = &fstest.MapFile{Data: fmt.Appendf(nil, "{apiVersion: v2, name: %s, version: %s}", name, version)}
			files[folder+"/chart/templates/all.yaml"] = &fstest.MapFile{Data: []byte(partTemplate)}
			releases += fmt.Sprintf("- {name: %s, namespace: %s, chart: ./%s/chart, needs: [%s]}\n", name, namespace, folder, needs)
		}
		files[version+".yaml"] = &fstest.MapFile{Data: []byte(releases)}
	}
	files["manifests/bundle.yaml"] = &fstest.MapFile{Data: []byte(metadata)}
	dir, err := b.write(files)
	if err != nil {
		return err
	}
	program := filepath.Join(b.dir, "product-installer")
	if _, err := b.measure("", b.davit, "pack", dir, "-o", program); err != nil {
		return err
	}
	ours := func(version string) []string {
		return []string{program, "install", "--upgrade", "--wait", "--verbose", "--version", version}
	}
	theirs := func(version string) []string {
		return []string{helmfile, "sync", "--skip-deps", "--helm-binary", helm, "-f", filepath.Join(dir, version+".yaml")}
	}
	b.cluster.Controllers = true
	defer func() { b.cluster.Controllers = false }()
	run := map[string]commands{"davit": {ours("1.0.0"), ours("1.0.0"), ours("2.0.0")}, "helm": {theirs("1.0.0"), theirs("1.0.0"), theirs("2.0.0")}}
	return b.compare("A product of six charts; Helm is run by helmfile", run, "helm", b.delays[len(b.delays)-1:])
}
