package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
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
func passingClaims(d *draft) []object.ID {
	held := map[object.ID]bool{}
	for e := range d.Decider.Ledger.Listed() {
		if d.Decider.Inventory.Wants(e.Manifest.ID()) {
			continue
		}
		for _, claim := range claimsOf(e.Manifest) {
			held[claim] = true
		}
	}
	if len(held) == 0 {
		return nil
	}
	var passing []object.ID
	for _, o := range d.Desired.Objects {
		passing = append(passing, slices.DeleteFunc(o.NamedClaims(), func(claim object.ID) bool { return !held[claim] })...)
	}
	return passing
}

// makeWay has each such object deleted before the workloads and Services are written.
func makeWay(d *draft) {
	for _, outgoing := range d.StepsWhere(func(s *Step) bool { return s.Action == decide.Delete }) {
		if goesBeforeRestart(d, outgoing) {
			outgoing.Stage = stage.MakeWay
		}
		if outgoing.Stage != stage.RemoveWorkloads || len(holdings(outgoing.Live, d.Objects)) == 0 {
			continue
		}
		for _, incoming := range d.Steps {
			if held := contested(outgoing, incoming, d.Objects); held != "" {
				outgoing.Stage = stage.MakeWay
				d.Findings = append(d.Findings, finding.Notice(code.GoesFirst, outgoing.ID,
					"is deleted first, because it holds %s, which %s needs; neither serves for a moment", held, incoming.ID))
				break
			}
		}
	}
}

// contested names what an outgoing object holds and an incoming one needs, or is "".
func contested(outgoing, incoming *Step, seen snapshot.Objects) string {
	if incoming.IsDropped() || incoming.Event != "" || incoming.Stage < stage.Workloads {
		return ""
	}
	// One that already serves beside it needs nothing of it.
	var has []holding
	if incoming.Live.HasReadyPods() {
		has = holdings(incoming.Live, seen)
	}
	onEveryNode := outgoing.ID.Type() == object.DaemonSet || incoming.ID.Type() == object.DaemonSet
	held := holdings(outgoing.Live, seen)
	for _, needed := range holdings(incoming.Result.Merged, seen) {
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

func holdings(o object.Object, seen snapshot.Objects) []holding {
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
		if seen[claim].Live.HasSingleWriter() {
			all = append(all, holding{name: claim.String(), namespace: claim.Namespace})
		}
	}
	return all
}

// Predecessors lists the outgoing objects that make way for a step's.
func (p *Plan) Predecessors(s *Step) []object.Object {
	var found []object.Object
	for _, outgoing := range p.Steps {
		if outgoing.Stage == stage.MakeWay && contested(outgoing, s, p.Decider.Inventory.Seen) != "" {
			found = append(found, outgoing.Live)
		}
	}
	return found
}
