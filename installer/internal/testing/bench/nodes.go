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

// nodes runs check on a cluster of 500 nodes and 5,000 pods, and then of ten times as many.
func (b *bench) nodes() error {
	program, _, err := b.pack("fit", []string{strings.Replace(dormant("web", `image: "web:1", resources: {requests: {cpu: "1"}}`), "replicas: 0", "replicas: 3", 1)})
	if err != nil {
		return err
	}
	heading("check on a large cluster", "Nodes", "Pods", "check", "Processor time")
	return b.onFreshCluster(func(cluster *testcluster.Cluster) error {
		client, err := kube.New(cluster.Config, func(string) {})
		if err != nil {
			return err
		}
		made := 0
		for _, n := range []int{500, 5000} {
			if err := parallel.Each(n-made, kube.InFlight, func(i int) error { return createNode(client, made+i) }); err != nil {
				return err
			}
			made = n
			s, err := b.measure(cluster.Kubeconfig, program, "check")
			if err != nil {
				return err
			}
			row(n, n*podsEach, s, fmt.Sprintf("%.2f s", s.processor))
		}
		return nil
	})
}

const podsEach = 10

func createNode(client *kube.Client, i int) error {
	ctx, name := context.Background(), fmt.Sprint("node-", i)
	room := object.Object{"cpu": "8", "memory": "32Gi", "pods": "110"}
	node := object.Object{"apiVersion": "v1", "kind": "Node"}.With(name, "metadata", "name").With(room, "status", "allocatable").With(room, "status", "capacity")
	created, err := client.Create(ctx, kube.Nodes.In(""), node, kube.WriteOptions{})
	if err == nil {
		_, err = client.Set(ctx, kube.Nodes, created, []any{}, "spec", "taints") // the server has added not-ready
	}
	container := object.Object{"name": "c", "image": "example.com/c:1"}.With("100m", "resources", "requests", "cpu")
	for j := 0; j < podsEach && err == nil; j++ {
		pod := object.Object{"apiVersion": "v1", "kind": "Pod"}.With(fmt.Sprint(name, "-", j), "metadata", "name").With(name, "metadata", "labels", "app").
			With(name, "spec", "nodeName").With([]any{container.Get()}, "spec", "containers")
		_, err = client.Create(ctx, kube.Pods.In(namespace), pod, kube.WriteOptions{Discard: true})
	}
	return err
}
