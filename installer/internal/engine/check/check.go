// Package check holds the rules that can stop a plan before its first write.
package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/parallel"
)

// rule is one check. Its name is what --skip-check takes.
type rule struct {
	name string
	find func(ctx context.Context, p *plan.Plan) ([]plan.Finding, error)
}

func rules() []rule {
	return []rule{
		{"version", versions},
		{"api", kinds},
		{"permissions", permissions},
		{"ownership", ownership},
		{"admission", admission},
		{"crd", definitions},
		{"selector", selectors},
	}
}

// Names lists the checks.
func Names() []string {
	var names []string
	for _, r := range rules() {
		names = append(names, r.name)
	}
	return names
}

// Run adds the findings of every check that is not skipped to the plan.
func Run(ctx context.Context, p *plan.Plan) error {
	all := rules()
	found := make([][]plan.Finding, len(all))
	err := parallel.Each(len(all), len(all), func(i int) (err error) {
		if skipped(p, all[i].name) {
			return nil
		}
		if found[i], err = all[i].find(ctx, p); err != nil {
			return fmt.Errorf("check %s: %w", all[i].name, err)
		}
		for j := range found[i] {
			found[i][j].Check = all[i].name
		}
		return nil
	})
	if err == nil && skipped(p, "admission") {
		var refused []plan.Finding
		refused, err = replacements(ctx, p)
		found = append(found, refused)
	}
	p.Findings = append(p.Findings, withoutEchoes(slices.Concat(found...))...)
	return err
}

// withoutEchoes drops the dry runs that were denied for want of a verb, if the permissions check has listed those.
func withoutEchoes(found []plan.Finding) []plan.Finding {
	if !slices.ContainsFunc(found, func(f plan.Finding) bool { return f.Check == "permissions" }) {
		return found
	}
	return slices.DeleteFunc(found, func(f plan.Finding) bool { return f.Check != "permissions" && f.Remedy == roleRemedy })
}

func skipped(p *plan.Plan, name string) bool { return slices.Contains(p.Request.SkipChecks, name) }

// eachStep runs a rule on every step at once, and keeps the findings in the order of the steps.
func eachStep(p *plan.Plan, find func(s *plan.Step) ([]plan.Finding, error)) ([]plan.Finding, error) {
	found := make([][]plan.Finding, len(p.Steps))
	err := parallel.Each(len(p.Steps), kube.InFlight, func(i int) (err error) {
		found[i], err = find(p.Steps[i])
		return err
	})
	return slices.Concat(found...), err
}

// some lists the first few names, and counts the rest.
func some(names []string, total int) string {
	shown := names[:min(len(names), 3)]
	if total > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
	}
	return strings.Join(shown, ", ")
}
