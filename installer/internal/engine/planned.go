package engine

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Planned is a plan, and what it was made from.
type Planned struct {
	plan.Input
	Plan *plan.Plan

	// version is nil if the objects do not come from the bundle.
	version *bundle.Version
	checked []finding.Finding
	user    string
	// earlierSecrets lists those of the kept revisions. It may be nil.
	earlierSecrets func() []string
}

// LastGoodState is the revision that undoes a failure of this run: the installed one, or what an adoption found. It may be nil.
func (p *Planned) LastGoodState() *record.Summary {
	if installed := p.History.Installed(); installed != nil {
		return &installed.Summary
	}
	for _, r := range append(slices.Clone(p.History.Current()), p.Plan.Revision) {
		if r != nil && r.Found != nil && r.Status != record.Complete {
			return &record.Summary{Number: r.Found.Number, Version: r.Found.Version}
		}
	}
	return nil
}

// validating is the context of the plan's writes. Many charts have a misplaced field, which Helm installs.
func (p *Planned) validating(ctx context.Context) context.Context {
	if p.Goal.HasChart() {
		return kube.Tolerating(ctx)
	}
	return ctx
}
