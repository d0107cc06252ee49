package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file gives each part of a product a lane of its own. Lanes run at the same time, except that one waits for those that it needs.

// lanes says in which order the parts of a run go. The zero value is that of an installation with no components.
type lanes struct {
	// forward is the graph of the parts that are installed, and backward that of their removal.
	forward, backward product.Graph
	// forwardOrder and backwardOrder are one way to go through each.
	forwardOrder, backwardOrder []string
	isUninstall                 bool
}

func graphOf(components ...[]record.Component) product.Graph {
	needs := map[string][]string{}
	for _, c := range slices.Concat(components...) {
		needs[c.Name] = c.Needs
	}
	return product.NewGraph(needs)
}

func newLanes(in Input) lanes {
	var recorded []record.Component
	for _, r := range in.History.Current() {
		recorded = append(recorded, r.Components...)
		for _, e := range r.Entries {
			if e.Component != "" && r.Component(e.Component) == nil {
				recorded = slices.Insert(recorded, 0, record.Component{Name: e.Component})
			}
		}
	}
	if len(recorded)+len(in.Desired.Components) == 0 {
		return lanes{}
	}
	l := lanes{forward: graphOf(in.Desired.Components), backward: graphOf(in.Desired.Components, recorded).Reversed()}
	l.forwardOrder, _ = l.forward.Order() // a bundle has no cycle
	var cycle error
	// Two versions may disagree on which part needs which.
	l.backwardOrder, cycle = l.backward.Order()
	if cycle != nil {
		l.backwardOrder = slices.Sorted(maps.Keys(l.backward))
		l.backward = product.Graph{}
		for _, name := range l.backwardOrder {
			l.backward[name] = nil
		}
	}
	if in.Request.Command == request.Uninstall {
		l.forward, l.forwardOrder, l.isUninstall = l.backward, l.backwardOrder, true
	}
	return l
}

// phase is a stretch of stages. The lanes of one have all ended before the next begins.
type phase int

const (
	beforeLanes phase = iota
	installing
	removing
	afterLanes
)

// position is a place in the order of the lanes.
type position struct {
	phase phase
	// lane is "" outside the lanes, and rank its place among them.
	lane string
	rank int
}

func (a position) compare(b position) int {
	return cmp.Or(cmp.Compare(a.phase, b.phase), a.rank-b.rank)
}

// positionOf is where a stage of a component stands. An uninstall has one phase, so that a part's hooks go with its removal.
func (l *lanes) positionOf(component string, at stage.Stage) position {
	name := product.Name(component)
	switch {
	case l.forward == nil || at <= stage.SharedConfiguration:
		return position{}
	case at > stage.PostDeleteHooks:
		return position{phase: afterLanes}
	case at > stage.ReadyHooks || l.isUninstall:
		return position{removing, name, slices.Index(l.backwardOrder, name)}
	case !slices.Contains(l.forwardOrder, name):
		name = product.Main // an outgoing object that makes way
	}
	return position{installing, name, slices.Index(l.forwardOrder, name)}
}

// after lists the lanes that one has to wait for.
func (d *draft) after(at position) []string {
	graph := d.lanes.forward
	if at.phase == removing {
		graph = d.lanes.backward
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(graph)), func(other string) bool { return !graph.Reaches(at.lane, other) })
}

// eachLane schedules the steps of each component by themselves, the last lane first.
func (w *scheduler) eachLane(parts ...func(*scheduler)) {
	byComponent := map[string][]*Step{}
	for _, s := range w.Steps {
		byComponent[s.Component] = append(byComponent[s.Component], s)
	}
	names := slices.SortedFunc(maps.Keys(byComponent), func(a, b string) int {
		return cmp.Or(w.lanes.positionOf(b, stage.Workloads).compare(w.lanes.positionOf(a, stage.Workloads)), strings.Compare(a, b))
	})
	for _, name := range names {
		own, ownDraft, ownPlan := *w, *w.draft, *w.Plan
		ownPlan.Steps, ownDraft.Plan = byComponent[name], &ownPlan
		own.draft, own.component = &ownDraft, name
		for _, part := range parts {
			part(&own)
		}
	}
}

// isAwaited reports whether another lane needs the scheduler's, and either has anything to do.
func (w *scheduler) isAwaited() bool {
	own := product.Name(w.component)
	for at := range w.operations {
		if at.phase == installing && w.lanes.forward.Reaches(at.lane, own) && (at.stage != stage.Wait || w.Request.Wait) {
			return true
		}
	}
	isNeeded := slices.ContainsFunc(w.lanes.forwardOrder, func(other string) bool { return w.lanes.forward.Reaches(other, own) })
	return isNeeded && !w.isUninstall() && slices.ContainsFunc(w.Steps, writes)
}

// actionFor is what the run does to a part: an upgrade installs one that is new, and an install may take one over from Helm.
func (d *draft) actionFor(component string) record.Action {
	action := d.Revision.Action
	if d.lanes.forward == nil || action == record.Uninstall {
		return action
	}
	if imported, isImported := d.Goal.Imports[component]; isImported && imported.WasDeployed {
		return record.Upgrade
	}
	installed := d.History.Installed()
	if installed == nil || component == "" {
		return action
	}
	isThere := installed.Component(component) != nil && !installed.Component(component).IsProvided || slices.ContainsFunc(installed.Entries, func(e record.Entry) bool {
		return !e.Left && !e.Manifest.ID().IsNamespace() && d.Desired.ComponentOf[e.Manifest.ID()] == component
	})
	if isThere && action == record.Rollback {
		return action
	} else if isThere {
		return record.Upgrade
	}
	return record.Install
}

// shareConfiguration writes before all lanes what pods would otherwise wait for without end, or start on an old state of.
func shareConfiguration(d *draft) {
	if d.lanes.forward == nil {
		return
	}
	configuration := map[object.ID]*Step{}
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.Stage == stage.Configuration && s.Event == "" }) {
		configuration[s.ID] = s
	}
	for _, user := range d.StepsWhere(func(s *Step) bool { return !s.IsDropped() && s.Manifest.PodSpecPath() != nil }) {
		for _, id := range slices.Concat(user.Manifest.PodRequirements(), user.Manifest.PodInputs()) {
			s := configuration[id]
			if s == nil || s.Component == user.Component {
				continue
			}
			if !d.lanes.forward.Reaches(product.Name(user.Component), product.Name(s.Component)) {
				s.Stage = stage.SharedConfiguration
			}
		}
	}
}

// providedNotices names each prerequisite that is someone else's.
func providedNotices(d *draft) []finding.Finding {
	var found []finding.Finding
	for _, c := range d.Desired.Components {
		if c.IsProvided && d.Request.Command != request.Test {
			found = append(found, finding.Notice(code.ComponentProvided, object.ID{}, "component %s is someone else's, and is used as it is", c.Name))
		}
	}
	return found
}
