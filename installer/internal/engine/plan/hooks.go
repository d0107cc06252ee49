package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
)

// This file chooses the hooks that have a turn in a run, and when.
//
// A Job or a Pod is executed anew for each event. Any other hook serves those. From the first event that has made it,
// it is an ordinary object, which has an earlier turn in the runs that have its event.

// occasion is an event, and the stages at which a bundle's own hooks and a chart's have it. A zero stage means never.
type occasion struct {
	event      object.HookEvent
	own, chart stage.Stage
}

var occasions = map[record.Action][]occasion{
	record.Install: {
		{object.PreInstall, stage.PreHooks, stage.ChartPreHooks},
		{object.PostInstall, stage.PostHooks, stage.ChartPostHooks},
	},
	record.Upgrade: {
		{object.PreUpgrade, stage.PreHooks, stage.ChartPreHooks},
		{object.PostUpgrade, stage.PostHooks, stage.ChartPostHooks},
	},
	record.Rollback: {
		{event: object.PreUpgrade, own: stage.PreHooks},
		{event: object.PostUpgrade, own: stage.PostHooks},
		{event: object.PreRollback, chart: stage.ChartPreHooks},
		{event: object.PostRollback, chart: stage.ChartPostHooks},
	},
	record.Uninstall: {
		{event: object.PreDelete, chart: stage.ChartPreHooks},
		{event: object.PreUninstall, own: stage.PreHooks},
		{event: object.PrePurge, own: stage.PurgeHooks},
		{event: object.PostDelete, chart: stage.PostDeleteHooks},
	},
}

var testOccasion = occasion{object.Test, stage.ReadyHooks, stage.ChartPostHooks}

// stageFor is when a hook has its turn on the occasion, or 0.
func (o occasion) stageFor(hook object.Object) stage.Stage {
	switch {
	case !slices.Contains(hook.Hooks(), o.event):
		return 0
	case hook.IsChartHook():
		return o.chart
	case o.own == stage.PostHooks && hook.Annotation(object.HookWhenAnnotation) == object.WhenReady:
		return stage.ReadyHooks
	}
	return o.own
}

// separateHooks makes a step of each subject that is looked after in every run, and sets the hooks aside.
func separateHooks(d *draft, subjects []decide.Subject) {
	steps := map[object.ID]*Step{}
	for _, s := range subjects {
		if !s.Manifest.IsHook() {
			steps[s.ID] = newStep(s)
			d.Steps = append(d.Steps, steps[s.ID])
		}
	}
	for _, hook := range subjects {
		twin := steps[hook.ID]
		switch {
		case !hook.Manifest.IsHook():
		case twin != nil && !needsItsOwnForm(hook.Manifest, twin.Manifest):
			twin.Stage = stage.Definitions // the ordinary object stands in for the hook, and is written before it is needed
		default:
			d.hooks = append(d.hooks, hook)
		}
	}
	for _, hook := range lastingHooks(d) {
		if steps[hook.ID] == nil {
			steps[hook.ID] = newStep(hook)
			d.Steps = append(d.Steps, steps[hook.ID])
		}
	}
}

// needsItsOwnForm reports whether a hook has other content than the ordinary object of its name, and can be that first.
func needsItsOwnForm(hook, ordinary object.Object) bool {
	content := func(o object.Object) object.Object { return o.With(nil, "metadata") }
	comesFirst := !slices.ContainsFunc(hook.Hooks(), func(event object.HookEvent) bool { return !event.IsPre() })
	canChange := !hook.Traits().RunsAsHook && !hook.Traits().HoldsData
	return comesFirst && canChange && !object.Equal(content(hook), content(ordinary))
}

// lastingHooks lists those that an earlier event has left in place, the form that each has now before any other.
func lastingHooks(d *draft) []decide.Subject {
	var asLive, others []decide.Subject
	for _, hook := range d.hooks {
		live := d.Objects[hook.ID].Live
		switch {
		case hook.ID.Traits().RunsAsHook || hook.Want == decide.Untouched || hook.Manifest.DeletedAfter(object.HookSucceeded):
		case !isLasting(d, hook, live):
		case hook.Manifest.HasFormOf(live):
			asLive = append(asLive, hook)
		default:
			others = append(others, hook)
		}
	}
	return append(asLive, others...)
}

func isLasting(d *draft, hook decide.Subject, live object.Object) bool {
	if live == nil {
		// It is made again without its event only if pods cannot start without it.
		return d.History.Installed() != nil && !d.Request.NoHooks && isNeededByPods(d, hook.ID)
	}
	p := d.Decider.Ledger.Provenance(hook.ID, hook.Manifest, live)
	if p.Owner == origin.HelmHook {
		return d.Goal.Adopts || d.Decider.Ledger.IsListedHook(live)
	}
	return p.IsOurs() || d.Goal.Adopts
}

// isNeededByPods reports whether a workload that is no hook cannot start its pods without an object.
func isNeededByPods(d *draft, id object.ID) bool {
	return slices.ContainsFunc(d.Steps, func(s *Step) bool {
		return !s.Manifest.IsHook() && slices.Contains(s.Manifest.PodNeeds(), id) && !s.Manifest.ReadsOptionally(id)
	})
}

// addHooks gives each hook its turns in this revision. Whether they have any depends on all the other decisions.
func addHooks(d *draft) {
	if !runsHooks(d) {
		return
	}
	hooks := d.hooks
	if d.isUninstall() {
		hooks = recordedHooks(d)
	}
	var turns []*Step
	for _, action := range []record.Action{record.Install, record.Upgrade, record.Rollback, record.Uninstall} {
		own := slices.DeleteFunc(slices.Clone(hooks), func(hook decide.Subject) bool { return d.actionFor(hook.Component) != action })
		turns = append(turns, turnsOf(d, own, occasions[action]...)...)
	}
	turns = slices.DeleteFunc(turns, func(s *Step) bool {
		isForPurgeOnly := s.Event == object.PrePurge && !d.Request.Purge
		// The bundle's own hooks have not run, or there would be no undoing.
		hasNothingToUndo := d.Request.IsUndo && !s.Manifest.IsChartHook()
		return isForPurgeOnly || hasNothingToUndo || s.Manifest.IsChartHook() && d.Goal.Imports[s.Component].OnlyTakesOver
	})
	if d.isUninstall() {
		prepareUninstallHooks(d, turns)
	}
	d.Steps = slices.DeleteFunc(d.Steps, func(lasting *Step) bool {
		return lasting.Manifest.IsHook() && slices.ContainsFunc(turns, func(s *Step) bool { return s.ID == lasting.ID })
	})
	d.decide(turns...)
	d.Steps = append(d.Steps, turns...)
	if lastPreHook(d) != nil {
		guardAgainstHooks(d)
	}
}

func turnsOf(d *draft, hooks []decide.Subject, when ...occasion) []*Step {
	var turns []*Step
	for _, o := range when {
		for _, hook := range hooks {
			at := o.stageFor(hook.Manifest)
			if at == 0 || hook.Want == decide.Untouched {
				continue
			}
			hook.Event = o.event
			hadTurn := slices.ContainsFunc(turns, func(s *Step) bool { return s.ID == hook.ID })
			hasOrdinaryTwin := slices.ContainsFunc(d.Steps, func(s *Step) bool { return s.ID == hook.ID && !s.Manifest.IsHook() })
			if hook.ID.Traits().RunsAsHook {
				hook.Want = decide.Executed
			}
			if hook.Want == decide.Executed || hadTurn || hasOrdinaryTwin {
				hook.Journal = nil
			}
			turns = append(turns, &Step{Step: decide.Step{Subject: hook}, Stage: at, Turn: hook.Manifest.HookTurn()})
		}
	}
	for _, s := range turns {
		if s.Kind == decide.Unserved && mayBeRegisteredBefore(d, s, turns) {
			s.Kind = decide.Provided
		}
	}
	return turns
}

// mayBeRegisteredBefore reports whether something runs before a hook's turn that may register its kind.
func mayBeRegisteredBefore(d *draft, hook *Step, turns []*Step) bool {
	isUnknownKind := hook.ID.Traits().Custom && d.Decider.Inventory.Definitions()[hook.ID.Type()] == nil && len(d.API.Kinds[hook.ID.Type()]) == 0
	return isUnknownKind && slices.ContainsFunc(slices.Concat(turns, d.Steps), func(s *Step) bool {
		return s.Manifest.PodSpecPath() != nil && s.Precedes(hook)
	})
}

func runsHooks(d *draft) bool {
	switch {
	case d.Request.NoHooks || d.Request.Command == request.Status:
		return false
	case d.isUninstall():
		return d.History.Active() != nil && !d.homeIsTerminating()
	}
	// A plain install on an existing installation only creates what is missing.
	mayUpgrade := d.Request.Upgrade || d.Revision.Action == record.Install || d.Revision.Adoption != nil
	return mayUpgrade && d.Changes && !d.recordsNothing && !d.onlyRecords
}

// recordedHooks finds the hooks of an uninstall, which has no bundle to go by.
func recordedHooks(d *draft) []decide.Subject {
	var hooks []decide.Subject
	for _, s := range d.Steps {
		if !s.IsDropped() {
			continue
		}
		for _, form := range d.Decider.Ledger.Forms(s.Entry) {
			isOfEarlierChart := form.Left && form.Manifest.IsChartHook()
			isOfComponentThatStays := s.Removal.Pinned && d.isOutgoingComponent(s)
			if form.Manifest.IsHook() && !isOfEarlierChart && !isOfComponentThatStays {
				hook := wanted(d, form.Manifest)
				hook.Name, hook.Namesake, hook.Component, hook.Journal = s.Name, s.Namesake, s.Component, nil
				hooks = append(hooks, hook)
			}
		}
	}
	return hooks
}

// prepareUninstallHooks has each hook deleted again afterwards, and asks leave for those of a chart.
func prepareUninstallHooks(d *draft, turns []*Step) {
	var charts []string
	for _, hook := range turns {
		if name := hook.ID.String(); hook.Manifest.IsChartHook() && !slices.Contains(charts, name) {
			charts = append(charts, name)
		}
		for _, s := range d.StepsWhere(func(s *Step) bool { return s.ID == hook.ID && s.Reason == decide.Gone }) {
			if hook.Event != object.PostDelete && !s.ID.Traits().HoldsData {
				s.Action, s.Reason = decide.Delete, decide.Unchanged
			}
		}
	}
	if len(charts) > 0 && !d.Request.RunDeleteHooks && !d.Request.Purge {
		const most = 10
		f := finding.Stop(code.DeleteHooks, object.ID{}, "the chart has delete hooks, which may destroy data: %s", english.Some(charts, most))
		d.Findings = append(d.Findings, f.WithRemedy("pass %s to run them, or %s to leave them out", option.RunDeleteHooks, option.NoHooks))
	}
}

// addTests plans the test hooks of the installed revision, and nothing else.
func addTests(d *draft) {
	d.Steps = nil
	tests := turnsOf(d, d.hooks, testOccasion)
	d.Revision, d.Changes, d.recordsNothing = d.History.Installed(), len(tests) > 0, true
	useRevision(d)
	d.Steps = append(tests, newStep(implicitHome(d)))
	d.decide(d.Steps...)
}

// scheduleHook adds the operations of a hook's turn.
func scheduleHook(w *scheduler, s *Step) {
	comesAgain := w.hasEarlierTurn(s)
	switch {
	case s.Want != decide.Executed:
		if s.Writes() || comesAgain {
			w.add(slotOf(s), w.writeOf(s))
		}
	case s.Writes() || w.Decider.HookStarted(&s.Step) && op.OwedTimeToLive(&s.Step) != nil:
		w.add(slotOf(s), op.RunHook{Step: &s.Step, RunsAgain: comesAgain, TriesPod: isExempted(w.draft, s), DropOnFailure: droppedOnFailureOf(w.draft, s)})
	}
	// The namespace half's hooks have yet to use the rights that those of the cluster half give.
	servesOtherHalf := w.Scope == record.ClusterScope && s.Want != decide.Executed && !w.isUninstall()
	if goesAfterSuccess(w.draft, s) && !servesOtherHalf {
		w.add(slot{stage: s.Stage, turn: lastTurn}, op.DropHook{Step: &s.Step})
	}
}

// goesAfterSuccess reports whether a hook is deleted once all those of its event have succeeded.
// Nothing tracks one that comes after an uninstall.
func goesAfterSuccess(d *draft, s *Step) bool {
	if twin := d.index[s.ID]; twin != nil && twin.Want == decide.Maintained && !twin.Manifest.IsHook() {
		return false // it becomes the ordinary object
	}
	return s.Manifest.DeletedAfter(object.HookSucceeded) || s.Event == object.PostDelete && !s.ID.Traits().HoldsData
}

// droppedOnFailureOf lists the hooks whose delete policies apply when one has failed.
func droppedOnFailureOf(d *draft, failed *Step) []*decide.Step {
	return decisionsOf(d.StepsWhere(func(s *Step) bool {
		if s.Event != failed.Event || s.Stage != failed.Stage {
			return false
		}
		goesForSuccess := s.Turn < failed.Turn && s.Manifest.DeletedAfter(object.HookSucceeded) && goesAfterSuccess(d, s)
		return goesForSuccess || s == failed && s.Manifest.DeletedAfter(object.HookFailed)
	}))
}
