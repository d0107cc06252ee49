package check

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file holds the check that tells whether the application will run, beyond being accepted. It never stops a run,
// since an autoscaler or an administrator may yet supply what is missing.

const fitCheck = "fit"

func (c checker) fit(ctx context.Context) ([]finding.Finding, error) {
	if c.Request.Command == request.Uninstall || !c.Changes && !c.Request.WantsVerdict {
		return nil, nil
	}
	questions := []func(context.Context) []finding.Finding{c.scheduling, c.binding, c.ingressClasses, c.podRequirements, c.pullPolicies}
	found := make([][]finding.Finding, len(questions))
	_ = parallel.Each(len(questions), len(questions), func(i int) error {
		found[i] = questions[i](ctx)
		return nil
	})
	all := slices.Concat(found...)
	if !c.Request.WantsVerdict {
		all = slices.DeleteFunc(all, func(f finding.Finding) bool { return f.Code == code.FitUnknown })
	}
	return all, context.Cause(ctx)
}

func misfit(id object.ID, format string, args ...any) finding.Finding {
	f := finding.Warning(code.Misfit, id, format, args...)
	f.IsMisfit = true
	return f
}

// unknown is a question that a failed read leaves open.
func unknown(question string, err error) []finding.Finding {
	return []finding.Finding{finding.Warning(code.FitUnknown, object.ID{}, "%s: %s", question, cmp.Or(kube.Message(err), err.Error()))}
}

// startsPods reports whether the run has a workload make pods that do not run now. To check, those that have yet to start count too.
func (c checker) startsPods(s *plan.Step) bool {
	makesPods := s.ID.Traits().PodSpec != nil && !s.ID.Traits().OnlyTemplate
	if !makesPods || s.IsDropped() || othersToReport(s) || s.Result.Merged.IsDormant() {
		return false
	}
	if c.Request.WantsVerdict && s.Live.KeepsPodsRunning() && health.Of(s.Live).State != health.Ready {
		return true
	}
	if !s.Writes() {
		return false
	}
	return s.ChangesPods() || s.Live.IsDormant() || s.Result.Merged.WantedPods() > s.Live.WantedPods()
}

// afterRun lists the objects of a cluster-wide kind as the run leaves them.
func (c checker) afterRun(ctx context.Context, kind object.Type) ([]object.Object, error) {
	resources := c.API.Kinds[kind]
	if len(resources) == 0 {
		return nil, fmt.Errorf("the cluster does not serve %s", kind.Kind)
	}
	all, err := c.client.List(ctx, resources[0].In(""), kube.ListOptions{})
	for _, s := range c.Steps {
		if s.ID.Type() == kind && !s.IsDropped() && s.Writes() {
			all = append(slices.DeleteFunc(all, func(o object.Object) bool { return o.Name() == s.ID.Name }), s.Result.Merged)
		}
	}
	return all, err
}

func withName(objects []object.Object, name string) object.Object {
	if i := slices.IndexFunc(objects, func(o object.Object) bool { return o.Name() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

// choiceOf ends a remedy with the objects that the cluster has.
func choiceOf(objects []object.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Name())
	}
	if len(names) == 0 {
		return "the cluster has none"
	}
	return "the cluster has " + english.Some(names, 2*namesShown)
}

// valuesHolding names the values that may have put a text into a step's object.
func (c checker) valuesHolding(s *plan.Step, text string) string {
	return c.valuesWhere(s, func(_ string, value any) bool { return value == text })
}

// valuesNamedLike names the values whose keys suggest that they set some field of a step's object.
func (c checker) valuesNamedLike(s *plan.Step, keys *regexp.Regexp) string {
	return c.valuesWhere(s, func(key string, _ any) bool { return keys.MatchString(key) })
}

// valuesForClass names the values that have chosen an object's class or, if it names none, that could.
func (c checker) valuesForClass(s *plan.Step, class string, keys *regexp.Regexp) string {
	if class == "" {
		return c.valuesNamedLike(s, keys)
	}
	return c.valuesHolding(s, class)
}

func (c checker) valuesWhere(s *plan.Step, fits func(key string, value any) bool) string {
	all, prefix := c.Desired.ValuesOf[s.Component], ""
	if s.Component != "" {
		prefix = product.Key + "." + s.Component + ".values."
	}
	// Only a few are shown, and a chart's main settings lie nearer the top than those of its side parts.
	leaves := values.Leaves(all)
	slices.SortStableFunc(leaves, func(a, b values.Key) int { return cmp.Compare(len(a), len(b)) })
	var keys []string
	for _, key := range leaves {
		if fits(key.String(), all.Get(key...)) {
			keys = append(keys, prefix+key.String())
		}
	}
	if len(keys) == 0 {
		return valuesOrPatch
	}
	return fmt.Sprintf("%s (see %s)", option.Values, english.Some(keys, namesShown))
}

var ingressClassKey = regexp.MustCompile(`(?i)ingress.*class(name)?$`)

func (c checker) ingressClasses(ctx context.Context) []finding.Finding {
	classOf := func(o object.Object) string { return o.Str("spec", "ingressClassName") }
	ingresses := c.StepsWhere(func(s *plan.Step) bool {
		isNew := s.ID.Type() == object.Ingress && !s.IsDropped() && s.Writes() && (s.Live == nil || classOf(s.Live) != classOf(s.Result.Merged))
		isUnserved := c.Request.WantsVerdict && s.ID.Type() == object.Ingress && !s.IsDropped() && len(s.Live.List("status", "loadBalancer", "ingress")) == 0
		return (isNew || isUnserved) && s.Result.Merged.Annotation("kubernetes.io/ingress.class") == ""
	})
	if len(ingresses) == 0 {
		return nil
	}
	classes, err := c.afterRun(ctx, object.IngressClass)
	if err != nil {
		return unknown("whether each Ingress has a class", err)
	}
	hasDefault := slices.ContainsFunc(classes, object.Object.IsDefaultClass)
	var found []finding.Finding
	for _, s := range ingresses {
		name := classOf(s.Result.Merged)
		f := misfit(s.ID, "there is no IngressClass '%s'", name)
		if name == "" {
			f = misfit(s.ID, "it names no IngressClass, and none is the default")
		}
		if name == "" && !hasDefault || name != "" && withName(classes, name) == nil {
			found = append(found, f.WithRemedy("name a class with %s; %s", c.valuesForClass(s, name, ingressClassKey), choiceOf(classes)))
		}
	}
	return found
}

// pullPolicies is for a site whose nodes have imported the installer's images, and have no registry to ask.
func (c checker) pullPolicies(context.Context) []finding.Finding {
	if c.Goal.Settings.Registry != "" {
		return nil
	}
	var found []finding.Finding
	for _, s := range c.StepsWhere(c.startsPods) {
		for _, container := range s.Result.Merged.Containers() {
			ref, _ := imageref.Parse(container.Str("image"))
			_, isHeld := c.Request.HeldImages[ref.String()]
			if policy := container.Str("imagePullPolicy"); isHeld && (policy == "Always" || policy == "" && ref.Tag == "latest" && ref.Digest == "") {
				f := finding.Warning(code.AlwaysPulls, s.ID, "container %s has imagePullPolicy: Always, so an image that its node has imported is of no use", container.Str("name"))
				found = append(found, f.WithRemedy("if the nodes cannot reach %s, set it to IfNotPresent with %s, or pass %s", ref.Host, c.valuesHolding(s, "Always"), option.Registry))
			}
		}
	}
	return found
}
