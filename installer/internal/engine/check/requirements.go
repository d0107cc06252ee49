package check

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file asks whether the objects exist that the run's pods cannot start without.

// madeByTheCluster are in every namespace soon after it is created.
var madeByTheCluster = []string{"ServiceAccount/default", "ConfigMap/kube-root-ca.crt", "ConfigMap/openshift-service-ca.crt"}

func (c checker) podRequirements(ctx context.Context) []finding.Finding {
	var users []*plan.Step
	var ids []object.ID
	var refs []kube.Ref
	provided := c.providedByRun()
	for _, s := range c.StepsWhere(c.startsPods) {
		for _, id := range c.outsideRequirements(s, provided) {
			if resources := c.API.Kinds[id.Type()]; len(resources) > 0 {
				users, ids, refs = append(users, s), append(ids, id), append(refs, resources[0].At(id.Namespace, id.Name))
			}
		}
	}
	makers := sync.OnceValue(c.possibleMakers)
	var found []finding.Finding
	for i, read := range c.client.GetAll(ctx, refs) {
		switch s, id := users[i], ids[i]; {
		case read.Object != nil:
		case read.Err != nil:
			found = append(found, unknown("whether "+id.String()+" exists", read.Err)...)
		case mayBeMade(id, makers()):
			found = append(found, finding.Warning(code.FitUnknown, s.ID, "whether %s, which its pods need, will be made by a controller or a hook", id))
		default:
			found = append(found, misfit(s.ID, "its pods need %s, which does not exist", id).WithRemedy("create it, or name another with %s", c.valuesHolding(s, id.Name)))
		}
	}
	return found
}

// provided is what the installation brings by itself.
type provided struct {
	objects sets.Set[object.ID]
	// statefulSets are those with claim templates, whose claims their controller makes.
	statefulSets []object.Object
}

func (c checker) providedByRun() provided {
	p := provided{objects: sets.KeySet(c.Desired.ComponentOf)}
	for _, s := range c.Steps {
		if !s.IsDropped() {
			p.objects.Insert(s.ID)
		}
	}
	// The other half's objects have no step.
	for _, o := range c.Desired.Objects {
		p.objects.Insert(o.ID())
		if len(o.ClaimTemplates()) > 0 {
			p.statefulSets = append(p.statefulSets, o)
		}
	}
	return p
}

func (p provided) has(id object.ID) bool {
	makesClaim := func(set object.Object) bool {
		return set.Namespace() == id.Namespace && slices.ContainsFunc(set.ClaimTemplates(), func(name string) bool { return set.MountOfTemplate(name).Covers(id.Name) })
	}
	return p.objects.Has(id) || id.Type() == object.Claim && slices.ContainsFunc(p.statefulSets, makesClaim)
}

// outsideRequirements leaves out what the run provides, pull secrets, which a pod may do without, and what the trial pod has shown already.
func (c checker) outsideRequirements(s *plan.Step, byRun provided) []object.ID {
	merged := s.Result.Merged
	ids := sets.New(merged.PodRequirements()...).UnsortedList()
	slices.SortFunc(ids, object.ID.Compare)
	return slices.DeleteFunc(ids, func(id object.ID) bool {
		isPullSecret := id.Traits().HoldsSecrets && !slices.Contains(merged.PodInputs(), id)
		isTried := !id.Traits().HoldsKeys && id.Type() != object.Claim && !c.namespaceIsNew(s.ID)
		isOwnTemplate := id.Type() == object.Claim && slices.Contains(merged.ClaimTemplates(), id.Name)
		return byRun.has(id) || isPullSecret || isTried || isOwnTemplate || slices.Contains(madeByTheCluster, id.Ref())
	})
}

// makers is what the bundle tells controllers and programs, which may create objects that it does not hold.
type makers struct {
	text string
	// names are those of its custom resources. A controller names what it makes after them.
	names []string
	// creatable are the resources that a hook may be allowed to create under any name.
	creatable []string
}

func (c checker) possibleMakers() makers {
	var m makers
	var text bytes.Buffer
	hasHook := slices.ContainsFunc(c.Desired.Objects, func(o object.Object) bool { return o.IsHook() && o.Traits().RunsToCompletion })
	grantsRights := slices.ContainsFunc(c.Desired.Objects, func(o object.Object) bool { return o.Traits().Authorizes })
	own := object.ByID(c.Desired.Objects)
	for _, o := range c.Desired.Objects {
		switch {
		case o.Traits().Custom:
			text.Write(object.JSON(o))
			m.names = append(m.names, o.Name())
		case o.Traits().RoutesToPods:
			text.Write(object.JSON(o.Get("metadata", "annotations")))
		case o.Traits().Authorizes:
			text.Write(object.JSON(o["rules"]))
			for _, rule := range o.Maps("rules") {
				if hasHook && sets.New(rule.Strings("verbs")...).HasAny("create", "*") {
					m.creatable = append(m.creatable, rule.Strings("resources")...)
				}
			}
		case o.Type() == object.Ingress && o.Annotation("cert-manager.io/issuer")+o.Annotation("cert-manager.io/cluster-issuer") != "":
			text.Write(object.JSON(o.Get("spec", "tls")))
		case o.Traits().HoldsKeys && !o.Traits().HoldsSecrets && hasHook:
			text.Write(object.JSON(o["data"])) // a hook's script
		}
		// A program that has no rights makes nothing, whatever its arguments name.
		account := o.PodTemplate().Str("spec", "serviceAccountName")
		hasOthersAccount := account != "" && account != "default" && own[object.NewID(object.ServiceAccount, o.Namespace(), account)] == nil
		if !grantsRights && !hasOthersAccount && !o.IsHook() {
			continue
		}
		for _, container := range o.Containers() {
			text.Write(object.JSON([]any{container["command"], container["args"]}))
			for _, variable := range container.Maps("env") {
				text.Write(object.JSON(variable["value"]))
			}
		}
	}
	m.text = text.String()
	return m
}

func mayBeMade(id object.ID, m makers) bool {
	isMentioned := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(id.Name) + `($|[^\w.-])`).MatchString(m.text)
	words := "-" + strings.ReplaceAll(id.Name, ".", "-") + "-"
	isNamedAfterOne := slices.ContainsFunc(m.names, func(name string) bool { return strings.Contains(words, "-"+name+"-") })
	isCreatable := sets.New(m.creatable...).HasAny(strings.ToLower(id.Kind)+"s", "*")
	return id.Traits().HoldsKeys && (isMentioned || isNamedAfterOne || isCreatable)
}
