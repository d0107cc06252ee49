package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/stage"
)

// usualStage is when a step has its turn, if nothing else is known of the cluster.
func usualStage(s *Step) stage.Stage {
	switch {
	case s.Manifest == nil:
		return s.ID.Traits().Removal
	case s.Hook != "":
		return s.hookStage
	case s.early:
		return stage.Definitions
	case s.Manifest.IsAccountToken():
		return stage.Bindings // its controller deletes it if its account is missing
	}
	return s.ID.Traits().Stage
}

// moveStages takes steps out of their usual stage where what exists calls for it.
func (p *Plan) moveStages() {
	p.moveHome()
	for i := range p.Steps {
		// A webhook that exists is in force already, and its new version may be the repair.
		if s := &p.Steps[i]; s.ID.Traits().Webhooks && s.Manifest != nil && s.Live != nil && s.Hook == "" {
			s.Stage = stage.Configuration
		} else if s.Provided && s.Hook == "" {
			s.Stage = stage.ProvidedKinds
		} else if p.isNote(s.ID) && s.Manifest != nil {
			s.Stage = stage.NoteForNamespace
		}
	}
	p.holdBackServices()
	p.makeWay()
	p.moveRemovals()
}

// slot is a wave's place in the run.
type slot struct {
	stage stage.Stage
	turn  int
	// after is set for the waits that follow a turn.
	after bool
}

func (a slot) compare(b slot) int {
	if order := cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.turn, b.turn)); order != 0 || a.after == b.after {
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
	*Plan
	operations map[slot][]Operation
	// lastStage is, for each step that has operations, the stage of its last.
	lastStage map[int]stage.Stage
}

// schedule turns the steps into waves of operations.
func (p *Plan) schedule() []Wave {
	w := &scheduler{Plan: p, operations: map[slot][]Operation{}, lastStage: map[int]stage.Stage{}}
	switch {
	case p.Request.Purge && p.Changes && p.homeIsTerminating():
		// No Lease can be taken there, and no other run can write.
		w.addShared(stage.CloseRevision, EraseRecord, nil)
		w.scheduleSteps()
	case p.Changes:
		w.scheduleRevision()
		w.scheduleSteps()
		w.scheduleSuccessorWait()
		w.scheduleTeardown()
		w.scheduleWait()
	default:
		w.scheduleWait()
	}
	return w.waves()
}

func (w *scheduler) scheduleRevision() {
	w.addShared(stage.TakeLease, TakeLease, nil)
	w.addShared(stage.CatchUp, CatchUp, nil)
	w.addShared(stage.ReleaseLease, ReleaseLease, nil)
	if w.onlyTidies {
		return
	}
	w.addShared(stage.OpenRevision, OpenRevision, nil)
	if w.Request.Purge {
		w.addShared(stage.CloseRevision, EraseRecord, nil)
		w.scheduleNamespaceWaits()
	} else {
		w.addShared(stage.CloseRevision, CloseRevision, nil)
	}
}

func (w *scheduler) scheduleSteps() {
	for i := range w.Steps {
		w.scheduleStep(i)
	}
}

func (w *scheduler) scheduleStep(i int) {
	s := &w.Steps[i]
	switch {
	case s.Foreign:
	case s.Stage == stage.HomeNamespace:
		w.add(s.Stage, CreateHome, i)
	case s.Manifest == nil:
		if s.Writes() || s.NewOwner != "" || s.Journal != nil {
			w.add(s.Stage, Remove, i)
		}
	case s.Hook != "":
		w.scheduleHook(i)
	default:
		if s.Writes() || s.Journal != nil && !s.LeavesDependents() {
			w.add(s.Stage, Write, i)
		}
		w.scheduleWorkload(i)
		w.scheduleMigration(i)
	}
}

func (w *scheduler) scheduleHook(i int) {
	s := &w.Steps[i]
	mayHaveGone := !s.Runs() && w.runsEarlier(s)
	isOwedTimeToLive := w.HookStarted(s) && s.OwedTimeToLive() != nil
	if s.Writes() || mayHaveGone || isOwedTimeToLive {
		w.add(s.Stage, RunHook, i)
	}
	// The namespace half's hooks have yet to use the rights that those of the cluster half give.
	servesOtherHalf := w.Scope == record.ClusterScope && !s.Runs() && w.Request.Command != Uninstall
	if s.goesAfterSuccess() && !servesOtherHalf {
		at := slot{stage: s.Stage, turn: lastTurn}
		w.operations[at] = append(w.operations[at], Operation{Action: DropHook, Steps: []int{i}, Rights: w.RightsFor(DropHook, s)})
	}
}

func (w *scheduler) scheduleWait() {
	var awaited []int
	for i, s := range w.Steps {
		installed := s.Manifest != nil && s.Hook == "" && s.Verb != LeftInPlace
		if w.Request.Wait && installed && health.Awaited(s.Manifest) {
			awaited = append(awaited, i)
		}
	}
	if len(awaited) > 0 {
		w.addShared(stage.Wait, AwaitReady, awaited)
	}
}

// add schedules a part of one step's own work.
func (w *scheduler) add(at stage.Stage, action Action, i int) {
	s := &w.Steps[i]
	op := Operation{Action: action, Steps: []int{i}, Rights: w.RightsFor(action, s)}
	if action == Write || action == Remove || action == RunHook {
		op.Losses = s.Losses
		op.RepairsWebhook = s.ID.Traits().Webhooks && s.Live != nil && action != RunHook
	}
	turn := slot{stage: at, turn: s.Turn()}
	w.operations[turn] = append(w.operations[turn], op)
	w.lastStage[i] = max(w.lastStage[i], at)
}

// addShared schedules an operation on the installation, or one that the steps' own work does not wait for.
func (w *scheduler) addShared(at stage.Stage, action Action, steps []int) {
	w.addSharedAt(slot{stage: at}, action, steps)
}

func (w *scheduler) addSharedAt(at slot, action Action, steps []int) {
	op := Operation{Action: action, Steps: steps, Rights: w.installationRights(action)}
	for _, i := range steps {
		op.Rights = append(op.Rights, w.RightsFor(action, &w.Steps[i])...)
	}
	if action == EraseRecord && len(w.Revision.Once) > 0 {
		op.Losses = []Loss{{Kind: LostGeneratedValues, Asked: true, Count: len(w.Revision.Once)}}
	}
	w.operations[at] = append(w.operations[at], op)
}

func (w *scheduler) waves() []Wave {
	var waves []Wave
	for _, at := range slices.SortedFunc(maps.Keys(w.operations), slot.compare) {
		operations := w.operations[at]
		for n, op := range operations {
			operations[n].Completes = len(op.Steps) == 1 && w.lastStage[op.Steps[0]] == at.stage && op.Action != DropHook && !at.after
		}
		waves = append(waves, Wave{Stage: at.stage, Operations: operations})
	}
	return waves
}
