package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

const storedObjects = 50_000

const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, %s properties: {size: {type: integer}, text: {type: string}}}}}}}]}}`

// stored checks a CRD that narrows against many stored objects, none of which is harmed.
func (b *bench) stored() error {
	narrower := `required: [size], x-kubernetes-validations: [{rule: "self.size >= 0"}],`
	program, _, err := b.pack("stored", []string{fmt.Sprintf(widgets, ""), fmt.Sprintf(widgets, narrower)})
	if err != nil {
		return err
	}
	return b.onFreshCluster(func(cluster *testcluster.Cluster) error {
		if _, err := b.measure(cluster.Kubeconfig, program, "install", "--version", "1.0.0", "--wait"); err != nil {
			return err
		}
		if err := createWidgets(cluster); err != nil {
			return err
		}
		s, err := b.measure(cluster.Kubeconfig, program, "install", "--upgrade", "--verbose")
		heading("A CRD that narrows", "Stored objects of 1 kB", "upgrade", "Requests")
		row(storedObjects, s, s.requests)
		return err
	})
}

func createWidgets(cluster *testcluster.Cluster) error {
	client, err := kube.New(cluster.Config, func(string) {})
	if err != nil {
		return err
	}
	resource := kube.Resource{GVK: object.Type{Group: "example.com", Kind: "Widget"}.WithVersion("v1"), Plural: "widgets", Namespaced: true}
	return parallel.Each(storedObjects, kube.InFlight, func(i int) error {
		widget := object.Object{"apiVersion": "example.com/v1", "kind": "Widget"}.
			With(fmt.Sprint("w", i), "metadata", "name").With(object.Object{"size": i, "text": strings.Repeat("x", 1000)}, "spec")
		_, err := client.Create(context.Background(), resource.In(namespace), widget, kube.WriteOptions{Discard: true})
		return err
	})
}
