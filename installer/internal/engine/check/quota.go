package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/quota"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/parallel"
)

// quotas stops a plan whose peak exceeds a quota on counts or storage, and warns of the others.
func (c checker) quotas(ctx context.Context) ([]finding.Finding, error) {
	if !c.Changes {
		return nil, nil
	}
	namespaces := []string{c.Installation.Namespace}
	for _, s := range c.Steps {
		if s.Writes() && !s.IsDropped() && s.ID.Namespace != "" && !slices.Contains(namespaces, s.ID.Namespace) {
			namespaces = append(namespaces, s.ID.Namespace)
		}
	}
	found := make([][]finding.Finding, len(namespaces))
	_ = parallel.Each(len(namespaces), kube.InFlight, func(i int) error {
		if limits := c.limitsIn(ctx, namespaces[i]); len(limits) > 0 {
			demands := c.withDefaultClass(ctx, limits).demandsIn(ctx, namespaces[i])
			for _, l := range limits {
				found[i] = append(found[i], l.exceededBy(demands)...)
			}
		}
		return nil
	})
	return slices.Concat(found...), context.Cause(ctx)
}

// limit is a ResourceQuota before and after the stage at which the plan writes it.
type limit struct {
	id            object.ID
	used          quota.Usage
	before, after quota.Usage
	changesAt     stage.Stage
}

// limitsIn leaves out the quotas with scopes, which count only some pods. Where quotas may not be read there are none.
func (c checker) limitsIn(ctx context.Context, namespace string) []limit {
	var live []object.Object
	if !c.namespaceIsNew(object.ID{Namespace: namespace}) {
		live, _ = c.client.List(ctx, kube.Quotas.In(namespace), kube.ListOptions{})
	}
	isScoped := func(q object.Object) bool {
		return len(q.List("spec", "scopes")) > 0 || q.Get("spec", "scopeSelector") != nil
	}
	var limits []limit
	for _, q := range slices.DeleteFunc(live, isScoped) {
		hard := quota.Parse(q.Map("spec", "hard"))
		limits = append(limits, limit{id: q.ID(), used: quota.Parse(q.Map("status", "used")), before: hard, after: hard})
	}
	for _, s := range c.Steps {
		if s.ID.Type() != object.ResourceQuota || s.ID.Namespace != namespace || s.IsDropped() || !s.Writes() {
			continue
		}
		planned := limit{id: s.ID, used: quota.Parse(s.Live.Map("status", "used")), before: quota.Parse(s.Live.Map("spec", "hard"))}
		planned.after, planned.changesAt = quota.Parse(s.Result.Merged.Map("spec", "hard")), s.Stage
		// The controller counts anew when limits are written, and may find more than the status says now.
		if !c.namespaceIsNew(s.ID) {
			for name, counted := range c.countUsage(ctx, namespace, planned.after) {
				planned.used[name] = max(planned.used[name], counted)
			}
		}
		limits = slices.DeleteFunc(limits, func(l limit) bool { return l.id == s.ID })
		if !isScoped(s.Result.Merged) {
			limits = append(limits, planned)
		}
	}
	return limits
}

// countUsage is what a new or changed quota will find in use, of the limited resources that the run takes too.
func (c checker) countUsage(ctx context.Context, namespace string, hard quota.Usage) quota.Usage {
	resources := map[kube.Resource]bool{kube.Secrets: true, kube.Claims: true}
	for _, s := range c.Steps {
		if s.ID.Namespace != namespace || !s.Writes() || s.Kind != decide.Served {
			continue
		}
		for name := range quota.Of(s.Result.Merged, s.Resource.Plural) {
			if _, limited := hard[name]; limited {
				resources[s.Resource] = true
			}
		}
	}
	used := quota.Usage{}
	for resource := range resources {
		existing, _ := c.client.List(ctx, resource.In(namespace), kube.ListOptions{MetadataOnly: resource == kube.Secrets})
		for _, o := range existing {
			used.Add(quota.Of(o, resource.Plural), 1)
		}
	}
	return used
}

// withDefaultClass is a checker that knows the class of a claim that names none, if a limit goes by class.
func (c checker) withDefaultClass(ctx context.Context, limits []limit) checker {
	goesByClass := slices.ContainsFunc(limits, func(l limit) bool { return slices.ContainsFunc(slices.Collect(maps.Keys(l.after)), quota.IsOfClass) })
	if resources := c.API.Kinds[object.StorageClass]; goesByClass && len(resources) > 0 {
		classes, _ := c.client.List(ctx, resources[0].In(""), kube.ListOptions{MetadataOnly: true})
		for _, class := range classes {
			if class.IsDefaultClass() {
				c.defaultClass = class.Name()
			}
		}
	}
	return c
}

// classed is a claim with the class that the server will give it.
func (c checker) classed(claim object.Object) object.Object {
	if claim.Get("spec", "storageClassName") != nil {
		return claim
	}
	return claim.With(c.defaultClass, "spec", "storageClassName")
}

// hardAt is the limit on a resource at a stage. A write of the quota's own stage waits for a
// higher limit, and may get ahead of a lower one.
func (l limit) hardAt(at stage.Stage, name string) (hard int64, limited bool) {
	before, wasLimited := l.before[name]
	after, isLimited := l.after[name]
	switch {
	case at < l.changesAt:
		return before, wasLimited
	case at == l.changesAt:
		return max(before, after), wasLimited && isLimited
	}
	return after, isLimited
}

// exceededBy follows the run's use of each resource, and reports where it first passes the limit.
func (l limit) exceededBy(demands []demand) []finding.Finding {
	var found []finding.Finding
	names := slices.Concat(slices.Collect(maps.Keys(l.before)), slices.Collect(maps.Keys(l.after)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		used, peak := l.used[name], int64(0)
		var first *demand
		var hardThen int64
		for _, d := range demands {
			used += d.usage[name]
			hard, limited := l.hardAt(d.at, name)
			if d.usage[name] <= 0 || !limited || used <= hard {
				continue
			}
			peak = max(peak, used)
			if first == nil || first.onlySlows && !d.onlySlows {
				first, hardThen = &d, hard
			}
		}
		if first == nil {
			continue
		}
		found = append(found, finding.Finding{
			Code: code.QuotaExceeded, Object: first.object, Warning: first.onlySlows || quota.IsCompute(name),
			Cause: fmt.Sprintf("%s would exceed %s: it allows %s of %s, %s are in use, and the run needs %s", first.what, l.id,
				quota.Spell(name, hardThen), name, quota.Spell(name, l.used[name]), quota.Spell(name, peak)),
			Remedy: fmt.Sprintf("have %s raised to %s, or delete what you no longer need in namespace %s", name, quota.Spell(name, peak), l.id.Namespace),
		})
	}
	return found
}
