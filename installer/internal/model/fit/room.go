package fit

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/english"
)

// This file counts how many of a workload's pods the nodes can take.

// reason is why a node takes no more pods.
type reason struct {
	text string
	kind Kind
}

var (
	portsTaken = reason{"node(s) didn't have free ports for the requested pod ports", Spread}
	shunned    = reason{"node(s) didn't match pod anti-affinity rules", Spread}
)

type room struct {
	// pods is at least as many as can be scheduled.
	pods int64
	// eligible counts the nodes that the pods may run on, and full those of them that take none.
	eligible, full int
	// reasons counts the nodes for each.
	reasons map[reason]int
}

func (s *Site) roomFor(d *demand, counts func(tenancy) bool) room {
	r := room{reasons: map[reason]int{}}
	// For each term, a domain takes one pod, and the nodes that are in none take any number.
	domains, outside := make([]sets.Set[string], len(d.terms)), make([]int64, len(d.terms))
	for i := range domains {
		domains[i] = sets.New[string]()
	}
	for _, n := range s.nodes {
		if text := d.barredFrom(n); text != "" {
			r.reasons[reason{text, Placement}]++
			continue
		}
		pods, why := d.slotsOn(n, counts)
		r.eligible, r.pods = r.eligible+1, r.pods+pods
		if r.reasons[why]++; pods == 0 {
			r.full++
			continue
		}
		if d.IsDaemon {
			r.reasons[why]--
		}
		for i, t := range d.terms {
			if domain, hasDomain := n.Labels[t.key]; hasDomain && t.shunsItself {
				domains[i].Insert(domain)
			} else {
				outside[i] += pods
			}
		}
	}
	for i := range d.terms {
		r.pods = min(r.pods, int64(len(domains[i]))+outside[i])
	}
	return r
}

// slotsOn is how many pods a node takes, and why it takes no more.
func (d *demand) slotsOn(n *node, counts func(tenancy) bool) (slots int64, why reason) {
	if n.hasTaken(d.ports, counts) {
		return 0, portsTaken
	}
	slots = math.MaxInt32
	for name, amount := range d.requests {
		text := "Insufficient " + string(name)
		if name == corev1.ResourcePods {
			text = "Too many pods"
		}
		if fitting := n.free(name, counts) / amount; fitting < slots || fitting == slots && text < why.text {
			slots, why = fitting, reason{text, Resources}
		}
	}
	if slots > 1 && len(d.ports) > 0 {
		slots, why = 1, portsTaken
	}
	for _, t := range d.terms {
		switch domain, hasDomain := n.Labels[t.key]; {
		case !hasDomain || slots == 0:
		case slices.ContainsFunc(t.occupied[domain], counts):
			return 0, shunned
		case t.shunsItself && slots > 1:
			slots, why = 1, shunned
		}
	}
	return slots, why
}

func (r room) String() string { return r.reasonsOtherThan(-1) }

func (r room) reasonsOtherThan(kind Kind) string {
	var all []string
	for why, nodes := range r.reasons {
		if nodes > 0 && why.kind != kind {
			all = append(all, fmt.Sprintf("%d %s", nodes, why.text))
		}
	}
	slices.Sort(all)
	const most = 6
	return english.Some(all, most)
}

// kind is that of the nodes which come closest to taking a pod.
func (r room) kind() Kind {
	kind := Placement
	for why, nodes := range r.reasons {
		if nodes > 0 {
			kind = max(kind, why.kind)
		}
	}
	return kind
}
