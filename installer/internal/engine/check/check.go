// Package check holds the rules that turn a plan into findings, before its first write.
// They read the cluster and try dry runs, and change neither it nor the plan.
package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// checker is what every rule works with.
type checker struct {
	plan.Input
	*plan.Plan
	client *kube.Client
	// version is nil if the objects do not come from the bundle.
	version *bundle.Version
	// defaultClass is the cluster's default StorageClass, once a rule has asked for it.
	defaultClass string
	// mayActAs holds whether the user may impersonate a controller's account.
	mayActAs *memo.Map[string, bool]
}

// rule is one check. Its name is what --skip-check takes.
type rule struct {
	name string
	find func(c checker, ctx context.Context) ([]finding.Finding, error)
}

const (
	permissionsCheck = "permissions"
	admissionCheck   = "admission"
	crdCheck         = "crd"
	lossCheck        = finding.LossCheck
	podsCheck        = "pods"
	quotaCheck       = "quota"
)

var rules = []rule{
	{"version", checker.versions},
	{"api", checker.kinds},
	{permissionsCheck, checker.permissions},
	{finding.OwnershipCheck, checker.ownership},
	{admissionCheck, checker.admission},
	{crdCheck, checker.definitions},
	{"selector", checker.selectors},
	{lossCheck, checker.losses},
	{podsCheck, checker.pods},
	{quotaCheck, checker.quotas},
	{fitCheck, checker.fit},
}

// Names lists the checks.
func Names() []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

// Run returns the findings of every check that is not skipped. version is nil if the plan's objects do not come from the bundle.
func Run(ctx context.Context, client *kube.Client, in plan.Input, p *plan.Plan, version *bundle.Version) ([]finding.Finding, error) {
	needsUpgrade := slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.Code == code.NeedsUpgrade })
	if needsUpgrade || p.Revision == nil || in.Request.Command == request.Status {
		return nil, nil
	}
	c := checker{Input: in, Plan: p, client: client, version: version, mayActAs: &memo.Map[string, bool]{}}
	chosen := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return in.Request.Skips(r.name) })
	if in.Request.Command == request.Eject {
		chosen = []rule{{permissionsCheck, checker.permissions}}
	} else if in.Request.Skips(admissionCheck) {
		chosen = slices.DeleteFunc(chosen, func(r rule) bool { return r.name == podsCheck || r.name == quotaCheck })
		chosen = append(chosen, rule{"", checker.replacements})
	} else {
		chosen = append(chosen, rule{admissionCheck, checker.tryLease}, rule{admissionCheck, checker.tryRecord})
	}
	chosen = append(chosen, rule{"", checker.elsewhere}, rule{"", checker.otherNames})
	found := make([][]finding.Finding, len(chosen))
	err := parallel.Each(len(chosen), len(chosen), func(i int) (err error) {
		if found[i], err = chosen[i].find(c, ctx); err != nil {
			return fmt.Errorf("check %s: %w", chosen[i].name, err)
		}
		for j := range found[i] {
			found[i][j].Check = chosen[i].name
		}
		return nil
	})
	all := withoutEchoes(slices.Concat(found...))
	if in.Request.OnlyShows {
		all = withRightsAsWarning(all)
	}
	return all, err
}

// withoutEchoes drops the dry runs that were denied for want of a verb or of room, if the check for that has said more.
func withoutEchoes(found []finding.Finding) []finding.Finding {
	for echo, check := range map[code.Finding]string{code.MissingRight: permissionsCheck, code.QuotaExceeded: quotaCheck} {
		if slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Check == check && !f.Warning }) {
			found = slices.DeleteFunc(found, func(f finding.Finding) bool { return f.Code == echo && f.Check != check })
		}
	}
	return found
}

// withRightsAsWarning is for a user who only looks, and need not be able to carry the plan out.
func withRightsAsWarning(found []finding.Finding) []finding.Finding {
	var lacking []string
	found = slices.DeleteFunc(found, func(f finding.Finding) bool {
		if f.Code == code.MissingRight {
			lacking = append(lacking, f.Cause)
		}
		return f.Code == code.MissingRight
	})
	if len(lacking) == 0 {
		return found
	}
	f := finding.Warning(code.MissingRight, object.ID{}, "not all of it could be tried as a dry run, and you could not apply it: %s", english.Some(lacking, namesShown))
	f.Check = permissionsCheck
	return append(found, f)
}

// eachStep runs a rule on every step at once, and keeps the findings in the order of the steps.
func (c checker) eachStep(find func(s *plan.Step) ([]finding.Finding, error)) ([]finding.Finding, error) {
	found := make([][]finding.Finding, len(c.Steps))
	err := parallel.Each(len(c.Steps), kube.InFlight, func(i int) (err error) {
		found[i], err = find(c.Steps[i])
		return err
	})
	return slices.Concat(found...), err
}

// namesShown is how many names a finding lists before it counts the rest.
const namesShown = 3
