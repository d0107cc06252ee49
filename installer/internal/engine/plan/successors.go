package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file is about outgoing objects that hold what an incoming one needs, as when one is renamed.

// claimsOf lists the claims that a workload's pods mount, by name or from a template.
// A Job's pods let go of theirs by themselves, and are no reason to stop a workload early.
func claimsOf(workload object.Object) []object.ID {
	if !workload.KeepsPodsRunning() {
		return nil
	}
	claims := workload.NamedClaims()
	for _, name := range workload.ScaledClaims(workload.WantedPods()) {
		claims = append(claims, object.NewID(object.Claim, workload.Namespace(), name))
	}
	return claims
}

// passingClaims lists the claims that a workload of the bundle's names, and that one which it has dropped mounts too.
func (b *basis) passingClaims() []object.ID {
	held := map[object.ID]bool{}
	for _, entries := range b.entries {
		for id, e := range entries {
			if b.wanted[id] {
				continue
			}
			for _, claim := range claimsOf(e.Manifest) {
				held[claim] = true
			}
		}
	}
	if len(held) == 0 {
		return nil
	}
	var passing []object.ID
	for _, o := range b.Desired.Objects {
		passing = append(passing, slices.DeleteFunc(o.NamedClaims(), func(claim object.ID) bool { return !held[claim] })...)
	}
	return passing
}

// makeWay has each such object deleted before the workloads and Services are written.
func (p *Plan) makeWay() {
	for i := range p.Steps {
		outgoing := &p.Steps[i]
		if p.goesBeforeRestart(outgoing) {
			outgoing.Stage = stage.MakeWay
		}
		if outgoing.Verb != Deleted || outgoing.Stage != stage.RemoveWorkloads || len(p.holdings(outgoing.Live)) == 0 {
			continue
		}
		for j := range p.Steps {
			if held := p.Contested(outgoing, &p.Steps[j]); held != "" {
				outgoing.Stage = stage.MakeWay
				outgoing.warn(code.GoesFirst, "is deleted first, because it holds %s, which %s needs; neither serves for a moment", held, p.Steps[j].ID)
				break
			}
		}
	}
}

// Contested names what an outgoing object holds and an incoming one needs, or is "".
func (p *Plan) Contested(outgoing, incoming *Step) string {
	if incoming.Manifest == nil || incoming.Hook != "" || incoming.Stage < stage.Workloads {
		return ""
	}
	// One that already serves beside it needs nothing of it.
	var has []holding
	if incoming.Live.HasReadyPods() {
		has = p.holdings(incoming.Live)
	}
	onEveryNode := outgoing.ID.Type() == object.DaemonSet || incoming.ID.Type() == object.DaemonSet
	held := p.holdings(outgoing.Live)
	for _, needed := range p.holdings(incoming.Result.Merged) {
		canBeHadElsewhere := needed.perNode && !onEveryNode
		if slices.Contains(held, needed) && !slices.Contains(has, needed) && !canBeHadElsewhere {
			return needed.name
		}
	}
	return ""
}

// holding is something that only one object can have.
type holding struct {
	name, namespace string
	// perNode is set if another object can have it on another node.
	perNode bool
}

func (p *Plan) holdings(o object.Object) []holding {
	var all []holding
	for _, port := range o.NodePorts() {
		all = append(all, holding{name: fmt.Sprint("node port ", port)})
	}
	if address := o.Str("spec", "clusterIP"); address != "" && address != "None" {
		all = append(all, holding{name: "the address " + address})
	}
	for _, port := range o.HostPorts() {
		all = append(all, holding{name: "host port " + port, perNode: true})
	}
	for _, claim := range claimsOf(o) {
		if p.Objects[claim].Live.HasSingleWriter() {
			all = append(all, holding{name: claim.String(), namespace: claim.Namespace})
		}
	}
	return all
}

// Predecessors lists the outgoing objects that make way for a step's.
func (p *Plan) Predecessors(s *Step) []object.Object {
	var found []object.Object
	for i := range p.Steps {
		if outgoing := &p.Steps[i]; outgoing.Stage == stage.MakeWay && p.Contested(outgoing, s) != "" {
			found = append(found, outgoing.Live)
		}
	}
	return found
}
