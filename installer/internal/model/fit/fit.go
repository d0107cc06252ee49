// Package fit tells whether pods can be scheduled. It errs on one side only: what it calls a misfit, the scheduler does not place.
package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/davit/davit/installer/internal/model/object"
)

// Workload is some pods that a run wants.
type Workload struct {
	ID  object.ID
	Pod *corev1.Pod
	// Count is how many have to run at the same time. A DaemonSet wants one on each node that it selects.
	Count    int64
	IsDaemon bool
	// Lasts is set unless its pods end by themselves.
	Lasts bool
	// Surges is set if the rollout ends none of its old pods before a new one is ready.
	Surges bool
	// Priority is that of its pods. Those with a lower one can be preempted.
	Priority int32
	// Platforms lists, for some of its images, the platforms that they are there for, each as OS/ARCH.
	Platforms [][]string
}

// Outgoing is a workload whose pods the run ends or replaces.
type Outgoing struct {
	ID       object.ID
	Selector labels.Selector
}

// Site is a cluster's nodes, and what runs on them.
type Site struct {
	nodes  []*node
	byName map[string]*node
	wanted []*demand
	// outgoing and terms go by the namespace of the pods that they may match.
	outgoing map[string][]Outgoing
	terms    map[string][]*term
}

// NewSite has no nodes yet.
func NewSite(wanted []Workload, outgoing []Outgoing) *Site {
	s := &Site{byName: map[string]*node{}, outgoing: map[string][]Outgoing{}, terms: map[string][]*term{}}
	for _, o := range outgoing {
		s.outgoing[o.ID.Namespace] = append(s.outgoing[o.ID.Namespace], o)
	}
	for _, w := range wanted {
		d := demandOf(w)
		s.wanted = append(s.wanted, d)
		for _, t := range d.terms {
			for _, namespace := range t.namespaces {
				s.terms[namespace] = append(s.terms[namespace], t)
			}
		}
	}
	return s
}

// AddNode keeps only what scheduling goes by.
func (s *Site) AddNode(n *corev1.Node) {
	slim := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels},
		Spec:       corev1.NodeSpec{Taints: n.Spec.Taints, Unschedulable: n.Spec.Unschedulable},
	}
	added := &node{Node: slim, allocatable: amountsOf(n.Status.Allocatable)}
	s.nodes, s.byName[n.Name] = append(s.nodes, added), added
}

// NeedsPods reports whether the pods that run already may make a difference.
func (s *Site) NeedsPods() bool {
	return slices.ContainsFunc(s.wanted, func(d *demand) bool { return len(d.requests) > 1 || len(d.ports)+len(d.terms) > 0 })
}

// AddPod counts a pod against its node, which has been added before.
func (s *Site) AddPod(pod *corev1.Pod) {
	n := s.byName[pod.Spec.NodeName]
	if n == nil || pod.DeletionTimestamp != nil {
		return
	}
	group := tenancy{priority: ptr.Deref(pod.Spec.Priority, 0)}
	for _, o := range s.outgoing[pod.Namespace] {
		if o.Selector.Matches(labels.Set(pod.Labels)) {
			group.outgoing = o.ID
		}
	}
	n.add(group, pod)
	for _, t := range s.terms[pod.Namespace] {
		if domain, hasDomain := n.Labels[t.key]; hasDomain && t.selector.Matches(labels.Set(pod.Labels)) {
			t.occupied[domain] = append(t.occupied[domain], group)
		}
	}
}

// Misfit is a workload whose pods cannot all be scheduled.
type Misfit struct {
	// ID is zero if it is only together that the workloads do not fit.
	ID object.ID
	// Cause is in the scheduler's words, as far as it has any.
	Cause string
	Kind  Kind
}

// Kind says what would have to change.
type Kind int

// The kinds.
const (
	// Placement is selectors, affinity, taints, cordons and platforms.
	Placement Kind = iota
	// Resources is requests.
	Resources
	// Spread is host ports and anti-affinity.
	Spread
	// Surge is the one more pod of a rolling update.
	Surge
)

// Misfits judges each workload, and then all together. It is called once.
func (s *Site) Misfits() []Misfit {
	together := s.judgeTogether()
	// What ends by itself has the nodes first. Each that has no choice of node then takes its room from those that follow.
	rank := func(d *demand) int {
		if d.IsDaemon {
			return 1
		} else if d.Lasts {
			return 2
		}
		return 0
	}
	var found []Misfit
	for _, d := range slices.SortedStableFunc(slices.Values(s.wanted), func(a, b *demand) int { return rank(a) - rank(b) }) {
		if m, isMisfit := s.judge(d); isMisfit {
			found = append(found, m)
		} else if d.IsDaemon || d.Lasts {
			s.settle(d)
		}
	}
	if len(found) > 0 {
		return found
	}
	return together
}

// settle counts a workload's pods against their nodes, if it is certain which those are.
func (s *Site) settle(d *demand) {
	eligible := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return d.barredFrom(n) != "" })
	if !d.IsDaemon && len(eligible) > 1 {
		return
	}
	for _, n := range eligible {
		for range d.Count {
			n.add(tenancy{priority: math.MaxInt32}, d.Pod)
		}
	}
}

func (s *Site) judge(d *demand) (Misfit, bool) {
	room := s.roomFor(d, d.isStaying)
	switch {
	case d.IsDaemon && room.full > 0:
		return Misfit{d.ID, fmt.Sprintf("%d of the %d nodes that it selects cannot take its pod: %s", room.full, room.eligible, room.reasonsOtherThan(Placement)), room.kind()}, true
	case d.IsDaemon:
		return Misfit{}, false
	case room.pods == 0:
		return Misfit{d.ID, fmt.Sprintf("0/%d nodes are available: %s", len(s.nodes), room), room.kind()}, true
	case room.pods < d.Count:
		return Misfit{d.ID, fmt.Sprintf("only %d of its %d pods can be scheduled; then 0/%d nodes are available: %s", room.pods, d.Count, len(s.nodes), room), room.kind()}, true
	case !d.Surges:
		return Misfit{}, false
	}
	room = s.roomFor(d, func(t tenancy) bool { return d.isStaying(t) || t.outgoing == d.ID && t.priority >= d.Priority })
	return Misfit{d.ID, fmt.Sprintf("its rolling update needs one more pod, and 0/%d nodes are available: %s", len(s.nodes), room), Surge}, room.pods == 0
}

// judgeTogether compares the sum of what lasts with all that is free.
func (s *Site) judgeTogether() []Misfit {
	wanted, highest := amounts{}, int32(math.MinInt32)
	for _, d := range s.wanted {
		if d.Lasts && !d.IsDaemon {
			wanted.add(d.requests, d.Count)
			highest = max(highest, d.Priority)
		}
	}
	var found []Misfit
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		var free int64
		for _, n := range s.nodes {
			free += n.free(name, func(t tenancy) bool { return t.outgoing == object.ID{} && t.priority >= highest })
		}
		if wanted[name] > free {
			cause := fmt.Sprintf("Insufficient %s: the new pods together request %s, and the nodes have %s free", name, format(name, wanted[name]), format(name, free))
			found = append(found, Misfit{Cause: cause, Kind: Resources})
		}
	}
	return found
}

// Eligible counts the nodes that a workload's pods may run on, whatever else runs there.
func (s *Site) Eligible(id object.ID) int {
	i := slices.IndexFunc(s.wanted, func(d *demand) bool { return d.ID == id })
	if i < 0 {
		return 0
	}
	return s.roomFor(s.wanted[i], s.wanted[i].isStaying).eligible
}
