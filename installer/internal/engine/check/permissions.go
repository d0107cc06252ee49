package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

const roleRemedy = "ask for a role that grants it"

// need is a verb on a resource in a namespace.
type need struct {
	verb                     string
	group, plural, namespace string
}

func (n need) at(name string) kube.Ref {
	return kube.Resource{GVK: schema.GroupVersionKind{Group: n.group}, Plural: n.plural}.At(n.namespace, name)
}

// needs maps each need to the names of the objects that it is for. The name "" means any.
type needs map[need][]string

func (all needs) add(ref kube.Ref, verbs ...string) {
	for _, verb := range verbs {
		n, name := need{verb, ref.GVK.Group, ref.Plural, ref.Namespace}, ref.Name
		if verb == "create" || verb == "list" {
			name = "" // a role cannot grant these by name
		}
		if len(all[n]) == 0 || name != "" {
			all[n] = append(all[n], name)
		}
	}
}

func needsOf(p *plan.Plan) needs {
	all := needs{}
	for _, s := range p.Steps {
		if kube.Code(s.Unread) == http.StatusForbidden && !s.Quiet {
			all.add(s.Ref(), "get")
		}
	}
	if !p.Changes() {
		return all
	}
	if p.Namespace.Verb == plan.Created {
		all.add(p.Namespace.Ref(), "create")
	}
	all.add(kube.Leases.At(p.Store.Namespace, p.Store.LeaseName()), "create", "get", "patch", "delete")
	all.add(kube.Secrets.In(p.Store.Namespace), "create", "patch", "delete")
	for _, s := range p.Steps {
		if s.Resource.Plural != "" && !s.Foreign {
			all.addStep(s)
		}
	}
	return all
}

var verbs = map[plan.Verb][]string{
	plan.Created: {"create"}, plan.Updated: {"patch"}, plan.Adopted: {"patch"}, plan.Replaced: {"delete", "create"}, plan.Deleted: {"delete"},
}

func (all needs) addStep(s *plan.Step) {
	all.add(s.Ref(), verbs[s.Verb]...)
	switch s.Change.Way {
	case object.Overlap:
		all.add(kube.ReplicaSets.In(s.ID.Namespace), "list", "patch", "delete")
	case object.AroundPods:
		all.add(kube.Pods.In(s.ID.Namespace), "list", "patch")
		all.add(kube.ControllerRevisions.In(s.ID.Namespace), "list", "patch")
		if addsClaims(s.Live, s.Result.Merged) {
			all.add(kube.Pods.In(s.ID.Namespace), "delete")
		}
	}
	if len(s.Retiring) > 0 {
		all.add(kube.DefinedBy(s.Live, "").In(""), "list", "patch")
		status := s.Ref()
		status.Plural += "/status"
		all.add(status, "patch")
	}
}

// addsClaims reports whether a StatefulSet gains a claim template, for which its pods are restarted.
func addsClaims(from, to object.Object) bool {
	return slices.ContainsFunc(to.Maps("spec", "volumeClaimTemplates"), func(claim object.Object) bool {
		return !slices.ContainsFunc(from.Maps("spec", "volumeClaimTemplates"), func(old object.Object) bool { return old.Name() == claim.Name() })
	})
}

// permissions lists every verb that the plan needs and the user lacks.
func permissions(ctx context.Context, p *plan.Plan) ([]plan.Finding, error) {
	all := needsOf(p)
	if len(all) == 0 {
		return nil, nil
	}
	admin, err := p.Client.Allowed(ctx, "*", need{group: "*", plural: "*"}.at(""))
	if _, down := kube.FailedWebhook(err); down {
		return nil, nil // a webhook that sees everything sees this question too; the dry runs are left to tell
	}
	if admin || err != nil {
		return nil, err
	}
	list := slices.SortedFunc(maps.Keys(all), func(a, b need) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.plural, b.plural), cmp.Compare(a.verb, b.verb))
	})
	found := make([][]plan.Finding, len(list))
	err = parallel.Each(len(list), kube.InFlight, func(i int) error {
		n := list[i]
		if allowed, err := p.Client.Allowed(ctx, n.verb, n.at("")); allowed || err != nil {
			return err
		}
		denied, err := deniedNames(ctx, p.Client, n, all[n])
		if len(denied) > 0 {
			found[i] = []plan.Finding{{Cause: n.denial(denied), Remedy: roleRemedy}}
		}
		return err
	})
	return slices.Concat(found...), err
}

func deniedNames(ctx context.Context, client *kube.Client, n need, names []string) ([]string, error) {
	if slices.Contains(names, "") {
		return []string{""}, nil
	}
	allowed := make([]bool, len(names))
	err := parallel.Each(len(names), kube.InFlight, func(i int) (err error) {
		allowed[i], err = client.Allowed(ctx, n.verb, n.at(names[i]))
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
	text := fmt.Sprintf("you may not %s %s", n.verb, strings.TrimSuffix(n.plural+"."+n.group, "."))
	if names[0] != "" {
		text += " (" + some(names, len(names)) + ")"
	}
	if n.namespace != "" {
		text += " in namespace " + n.namespace
	}
	return text
}
