package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// slot is a wave's place in the run.
type slot struct {
	position
	stage stage.Stage
	turn  int
	// after is set for what follows a turn.
	after bool
}

func slotOf(s *Step) slot { return slot{stage: s.Stage, turn: s.Turn} }

// slotOf is a step's slot with its lane.
func (d *draft) slotOf(s *Step) slot {
	return slot{position: d.lanes.positionOf(s.Component, s.Stage), stage: s.Stage, turn: s.Turn}
}

func (a slot) compare(b slot) int {
	if order := cmp.Or(a.position.compare(b.position), cmp.Compare(a.stage, b.stage), cmp.Compare(a.turn, b.turn)); order != 0 || a.after == b.after {
		return order
	}
	if a.after {
		return 1
	}
	return -1
}

// lastTurn follows every hook of a stage.
const lastTurn = math.MaxInt

// scheduler gathers a plan's operations into waves.
type scheduler struct {
	*draft
	operations map[slot][]op.Operation
	// component is the one whose steps the draft is narrowed to.
	component string
	// turns holds the steps of hooks' events, by their object.
	turns map[object.ID][]*Step
	// dependents holds the dropped objects by the UID of each of their owners.
	dependents map[string][]*decide.Step
}

// schedule turns the steps into waves of operations.
func schedule(d *draft) {
	w := &scheduler{draft: d, operations: map[slot][]op.Operation{}, turns: map[object.ID][]*Step{}, dependents: map[string][]*decide.Step{}}
	for _, s := range d.Steps {
		if s.Event != "" {
			w.turns[s.ID] = append(w.turns[s.ID], s)
		}
		if s.IsDropped() {
			for _, owner := range snapshot.ItemOf(s.Live).Owners {
				w.dependents[owner] = append(w.dependents[owner], &s.Step)
			}
		}
	}
	switch {
	case d.Changes && d.Request.Purge && d.homeIsTerminating():
		// No Lease can be taken there, and no other run can write.
		scheduleErasure(w)
		w.eachLane(scheduleSteps)
	case d.Changes:
		scheduleRevision(w)
		w.eachLane(scheduleSteps, scheduleGrowths, scheduleRechecks, scheduleSuccessors, scheduleWebhooks, scheduleTeardown, scheduleWait)
		scheduleRecordExemptions(w)
		scheduleNote(w)
		scheduleRetirement(w)
	default:
		w.eachLane(scheduleWait)
	}
	w.makeWaves()
}

func (w *scheduler) makeWaves() {
	for _, at := range slices.SortedFunc(maps.Keys(w.operations), slot.compare) {
		w.Waves = append(w.Waves, Wave{Stage: at.stage, Operations: w.operations[at], Lane: at.lane, After: w.after(at.position), Removes: at.phase == removing})
	}
}

func (w *scheduler) add(at slot, o op.Operation) {
	at.position = w.lanes.positionOf(w.component, at.stage)
	w.operations[at] = append(w.operations[at], o)
}

// hasEarlierTurn reports whether a step's object has been written for a hook's event by the time of its turn.
func (w *scheduler) hasEarlierTurn(s *Step) bool {
	return slices.ContainsFunc(w.turns[s.ID], func(other *Step) bool { return other.Precedes(s) })
}

// isWritten reports whether an ordinary object gets a write, which may turn out to have nothing to do.
func (w *scheduler) isWritten(s *Step) bool {
	closesJournal := s.Journal != nil && !s.LeavesDependents()
	return s.Writes() || closesJournal || w.hasEarlierTurn(s)
}

func (w *scheduler) writeOf(s *Step) op.Write {
	write := op.Write{Step: &s.Step, Dependents: w.dependents[s.Live.UID()], IsStale: w.hasEarlierTurn(s) || s.Kind == decide.Provided}
	if definition := w.DefinitionOf(s.ID.Type()); definition != nil {
		write.Definition = &definition.Step
	}
	return write
}

func scheduleSteps(w *scheduler) {
	for _, s := range w.Steps {
		switch {
		case s.Reason == decide.NotOurs:
		case s.Stage == stage.HomeNamespace:
			w.add(slotOf(s), op.CreateNamespace{Step: &s.Step})
		case s.IsDropped():
			if s.Writes() || s.Heir != "" || s.Journal != nil {
				w.add(slotOf(s), op.Remove{Step: &s.Step, Dependents: w.dependents[s.Live.UID()]})
			}
		case s.Event != "":
			scheduleHook(w, s)
		default:
			if w.isWritten(s) {
				w.add(slotOf(s), w.writeOf(s))
			}
			scheduleMigration(w, s)
		}
	}
}

// scheduleMigration drops a CRD's retiring versions, after every object has been rewritten. If the new
// version has no conversion webhook, the running one is the last that can convert them, so they go early.
func scheduleMigration(w *scheduler, s *Step) {
	if len(s.Retiring) == 0 || awaitsNamespaceHalf(w.draft) {
		return
	}
	if crd.Converts(s.Live) && !crd.Converts(s.Result.Merged) {
		w.add(slot{stage: stage.EarlyMigration}, op.MigrateObjects{Step: &s.Step, IsEarly: true})
	}
	w.add(slot{stage: stage.Migration}, op.MigrateObjects{Step: &s.Step})
}

func scheduleWait(w *scheduler) {
	awaited := w.StepsWhere(func(s *Step) bool {
		return !s.IsDropped() && !s.Manifest.IsHook() && s.Verb() != decide.LeftInPlace && health.Awaited(s.Manifest)
	})
	isNeeded := w.isAwaited() && w.Request.Command != request.Test
	if (w.Request.Wait || isNeeded) && len(awaited) > 0 {
		wait := op.AwaitReady{Steps: decisionsOf(awaited), FollowsNoWrite: !slices.ContainsFunc(w.Steps, writes)}
		if !w.Request.Wait {
			// Its pods may need a chart's post hooks, which Helm too runs at once unless it is told to wait.
			w.add(slot{stage: stage.ChartPostHooks, turn: lastTurn, after: true}, wait)
			return
		}
		for _, s := range w.Steps {
			if s.Stage > stage.Wait && s.Want == decide.Executed && s.Writes() {
				wait.HeldHooks = append(wait.HeldHooks, s.ID)
			}
		}
		w.add(slot{stage: stage.Wait}, wait)
	}
}

func decisionsOf(steps []*Step) []*decide.Step {
	decisions := make([]*decide.Step, len(steps))
	for i, s := range steps {
		decisions[i] = &s.Step
	}
	return decisions
}
