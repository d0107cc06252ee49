package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/parallel"
)

// need is a verb on a resource in a namespace.
type need struct{ verb, group, resource, namespace string }

func (n need) at(name string) kube.Ref {
	return kube.Resource{GVK: schema.GroupVersionKind{Group: n.group}, Plural: n.resource}.At(n.namespace, name)
}

// needs maps each need to the names of the objects that it is for. The name "" means any.
type needs map[need]map[string]bool

func (all needs) add(r op.Right) {
	n := need{r.Verb, r.Group, r.Resource, r.Namespace}
	if all[n] == nil {
		all[n] = map[string]bool{}
	}
	all[n][r.Name] = true
}

// needs collects the rights that the operations cannot do without, and the reads that were denied to planning.
func (c checker) needs() needs {
	all := needs{}
	for _, s := range c.Steps {
		if s.Unread != nil && s.Unread.Forbidden && !s.Quiet {
			all.add(op.Right{Verb: "get", Group: s.ID.Group, Resource: s.Resource.Plural, Namespace: s.ID.Namespace, Name: s.ID.Name})
		}
	}
	for _, o := range c.Operations() {
		for _, right := range o.Rights(c.Installation) {
			if !right.Optional {
				all.add(right)
			}
		}
	}
	return all
}

// permissions lists every verb that the plan needs and the user lacks.
func (c checker) permissions(ctx context.Context) ([]finding.Finding, error) {
	all := c.needs()
	if len(all) == 0 {
		return nil, nil
	}
	admin, err := c.client.Allowed(ctx, "*", need{group: "*", resource: "*"}.at(""))
	if _, down := kube.FailedWebhook(err); down {
		return nil, nil // a webhook that sees everything sees this question too; the dry runs are left to tell
	}
	if admin || err != nil {
		return nil, err
	}
	list := slices.SortedFunc(maps.Keys(all), func(a, b need) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.resource, b.resource), cmp.Compare(a.verb, b.verb))
	})
	found := make([][]finding.Finding, len(list))
	err = parallel.Each(len(list), kube.InFlight, func(i int) error {
		denied, err := c.deniedNames(ctx, list[i], slices.Sorted(maps.Keys(all[list[i]])))
		if len(denied) > 0 {
			found[i] = []finding.Finding{{Code: code.MissingRight, Cause: list[i].denial(denied), Remedy: roleRemedy}}
		}
		return err
	})
	return slices.Concat(found...), err
}

// deniedNames asks for the right on all objects first, and on each of the sorted names only if that is denied.
func (c checker) deniedNames(ctx context.Context, n need, names []string) ([]string, error) {
	if allowed, err := c.client.Allowed(ctx, n.verb, n.at("")); allowed || err != nil {
		return nil, err
	}
	if names[0] == "" {
		return names[:1], nil
	}
	allowed := make([]bool, len(names))
	err := parallel.Each(len(names), kube.InFlight, func(i int) (err error) {
		allowed[i], err = c.client.Allowed(ctx, n.verb, n.at(names[i]))
		return err
	})
	var denied []string
	for i, name := range names {
		if !allowed[i] {
			denied = append(denied, name)
		}
	}
	return denied, err
}

func (n need) denial(names []string) string {
	text := fmt.Sprintf("you may not %s %s", n.verb, strings.TrimSuffix(n.resource+"."+n.group, "."))
	if names[0] != "" {
		text += " (" + english.Some(names, namesShown) + ")"
	}
	if n.namespace != "" {
		text += " in namespace " + n.namespace
	}
	return text
}
