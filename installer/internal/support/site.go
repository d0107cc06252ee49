package support

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file describes the cluster as far as it decides whether pods run.

// AddSite adds the claims that are not bound, the classes, and a summary of the nodes.
func (r *Report) AddSite(ctx context.Context) {
	namespaces := sets.New(r.plan.Target().Namespace)
	for id := range r.plan.Objects {
		namespaces.Insert(id.Namespace)
	}
	for namespace := range namespaces.Delete("") {
		claims, err := r.client.List(ctx, kube.Claims.In(namespace), kube.ListOptions{})
		if err != nil {
			r.AddProblem("the claims of namespace "+namespace, err)
		}
		for _, claim := range claims {
			if claim.Str("status", "phase") != "Bound" {
				r.addObject(claim)
			}
		}
	}
	r.addClasses(ctx)
	r.addNodes(ctx)
}

func (r *Report) addClasses(ctx context.Context) {
	var text strings.Builder
	for _, kind := range []object.Type{object.StorageClass, object.IngressClass} {
		resources := r.plan.API.Kinds[kind]
		if len(resources) == 0 {
			continue
		}
		classes, err := r.client.List(ctx, resources[0].In(""), kube.ListOptions{})
		if err != nil {
			r.AddProblem("classes.txt", err)
		} else if len(classes) == 0 {
			fmt.Fprintf(&text, "no %s\n", kind.Kind)
		}
		for _, class := range classes {
			fmt.Fprintf(&text, "%s: %s, default: %t\n", class.ID(), cmp.Or(class.Str("provisioner"), class.Str("spec", "controller")), class.IsDefaultClass())
		}
	}
	r.AddText("classes.txt", text.String())
}

// addNodes counts the nodes that are alike, and names none.
func (r *Report) addNodes(ctx context.Context) {
	counts := map[string]int{}
	err := r.client.Pages(ctx, kube.Nodes.In(""), kube.ListOptions{}, func(nodes []object.Object, _ bool) error {
		for _, node := range nodes {
			info, free := node.Map("status", "nodeInfo"), node.Map("status", "allocatable")
			line := fmt.Sprintf("%s/%s, kubelet %s, %s, cpu %s, memory %s, ready: %t, cordoned: %t", info.Str("operatingSystem"), info.Str("architecture"),
				info.Str("kubeletVersion"), info.Str("containerRuntimeVersion"), free.Str("cpu"), free.Str("memory"), node.Holds("Ready"), node.Get("spec", "unschedulable") == true)
			for _, taint := range node.Maps("spec", "taints") {
				line += fmt.Sprintf(", taint %s=%s:%s", taint.Str("key"), taint.Str("value"), taint.Str("effect"))
			}
			counts[line]++
		}
		return nil
	})
	if err != nil {
		r.AddProblem("nodes.txt", err)
		return
	}
	var text strings.Builder
	for _, line := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%s: %s\n", english.Count(counts[line], "node"), line)
	}
	r.AddText("nodes.txt", cmp.Or(text.String(), "no nodes\n"))
}
