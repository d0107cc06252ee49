package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// listEachUpTo is how many selectors of one namespace are asked of the server one by one.
// More are matched here, against the pods' metadata.
const listEachUpTo = 8

// selectors warns of Services and workloads whose selector matches other people's pods.
func (c checker) selectors(ctx context.Context) ([]finding.Finding, error) {
	if !c.Changes {
		return nil, nil
	}
	byNamespace := map[string][]*plan.Step{}
	for _, s := range c.Steps {
		if s.Result.Merged.Selector() != nil && !s.ID.Traits().RunsToCompletion && !c.namespaceIsNew(s.ID) {
			byNamespace[s.ID.Namespace] = append(byNamespace[s.ID.Namespace], s)
		}
	}
	shared := map[string]func() []object.Object{}
	for namespace, steps := range byNamespace {
		if len(steps) > listEachUpTo {
			shared[namespace] = sync.OnceValue(func() []object.Object { return listPods(ctx, c.client, namespace, "") })
		}
	}
	owners := &owners{checker: c}
	return c.eachStep(func(s *plan.Step) ([]finding.Finding, error) {
		if !slices.Contains(byNamespace[s.ID.Namespace], s) {
			return nil, nil
		}
		selector := s.Result.Merged.Selector()
		var pods []object.Object
		if list := shared[s.ID.Namespace]; list != nil {
			pods = list()
		} else {
			pods = listPods(ctx, c.client, s.ID.Namespace, selector.String())
		}
		var strangers []string
		for _, pod := range pods {
			if !selector.Matches(pod.Labels()) {
				continue
			}
			if owner := owners.of(ctx, pod); owner != "" && !slices.Contains(strangers, owner) {
				strangers = append(strangers, owner)
			}
		}
		if len(strangers) == 0 {
			return nil, nil
		}
		slices.Sort(strangers)
		return []finding.Finding{{
			Code: code.SelectorOverlap, Object: s.ID, Warning: true,
			Cause:  fmt.Sprintf("its selector %s also matches pods of %s", selector, english.Some(strangers, namesShown)),
			Remedy: fmt.Sprintf("make the selector more specific with %s, or install in a namespace of its own", option.Patches),
		}}, nil
	})
}

// listPods returns nothing where pods may not be listed: this check only advises.
func listPods(ctx context.Context, client *kube.Client, namespace, selector string) []object.Object {
	var pods []object.Object
	_ = client.Pages(ctx, kube.Pods.In(namespace), kube.ListOptions{Labels: selector, MetadataOnly: true}, func(page []object.Object, _ bool) error {
		for _, pod := range page {
			if !pod.Terminating() {
				pods = append(pods, pod.With(nil, "metadata", "managedFields").With(nil, "metadata", "annotations"))
			}
		}
		return nil
	})
	return pods
}

// owners follows pods to the workloads that they belong to.
type owners struct {
	checker
	// read caches the intermediate owners.
	read memo.Map[object.ID, object.Object]
}

// of names the topmost owner of a pod, or is "" if that is ours.
func (w *owners) of(ctx context.Context, o object.Object) string {
	for range 4 {
		if w.Decider.Inventory.Tracks(o.ID()) || o.Labels().Has(object.OrphanLabel) {
			return ""
		}
		ref := o.Controller()
		if ref == nil {
			break
		}
		parent := object.Object{"apiVersion": ref["apiVersion"], "kind": ref["kind"]}.With(ref["name"], "metadata", "name").With(o.Namespace(), "metadata", "namespace")
		name, hashed := strings.CutSuffix(parent.Name(), "-"+o.Labels()["pod-template-hash"])
		if hashed && w.Decider.Inventory.Tracks(object.NewID(object.Deployment, o.Namespace(), name)) {
			return ""
		}
		o = w.get(ctx, parent)
	}
	return o.ID().String()
}

// get reads an owner, or returns what its reference says of it.
func (w *owners) get(ctx context.Context, stub object.Object) object.Object {
	resource, served := w.API.Nearest(stub.GVK())
	if !served || w.Decider.Inventory.Tracks(stub.ID()) {
		return stub
	}
	return w.read.Value(stub.ID(), func() object.Object {
		if live, _ := w.client.Get(ctx, resource.Of(stub)); live != nil {
			return live
		}
		return stub
	})
}
