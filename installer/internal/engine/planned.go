package engine

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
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
}

// Mask hides the values of the application's Secrets, as they are and as they will be.
func (p *Planned) Mask() object.Mask {
	var secrets []object.Object
	for _, o := range p.Desired.Objects {
		if o.Traits().HoldsSecrets {
			secrets = append(secrets, o, p.Objects[o.ID()].Live)
		}
	}
	for _, s := range p.Plan.Steps {
		if s.ID.Traits().HoldsSecrets {
			secrets = append(secrets, s.Live, s.Manifest, s.Result.Base)
		}
	}
	return object.NewMask(secrets...)
}

// MessageMask is Mask for our own messages, in which the names of the objects have to stay.
func (p *Planned) MessageMask() object.Mask { return p.Mask().Sparing(p.Names()) }

// Names lists the words that a mask has to spare.
func (p *Planned) Names() []string {
	names := []string{p.Target().String(), p.Goal.Version, p.Plan.From, "true false"}
	for _, s := range p.Plan.Steps {
		names = append(names, s.ID.LongRef())
	}
	return names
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
