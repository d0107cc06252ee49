package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file chooses the hooks that a run starts, and when.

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

// stageFor is when a hook runs on the occasion, or 0.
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

func isHook(manifest object.Object) bool { return len(manifest.Hooks()) > 0 }

// splitHooks takes the hooks, which are run, out of what is kept up to date. A hook that only stands
// in for an ordinary object of its name is dropped, and that object is written early instead.
// So is one whose values are made anew, which cannot wait for its event.
func (b *basis) splitHooks(subjects []Subject) (ordinary, hooks []Subject) {
	position := map[object.ID]int{}
	for _, s := range subjects {
		_, listed := position[s.ID]
		isRenewed := b.Desired.Renewed[s.ID] && s.ID.Traits().HoldsKeys && b.Objects[s.ID].Live != nil
		if !isHook(s.Manifest) || isRenewed && !listed {
			position[s.ID], ordinary = len(ordinary), append(ordinary, s)
		}
	}
	for _, s := range subjects {
		if i, hasTwin := position[s.ID]; isHook(s.Manifest) && hasTwin {
			ordinary[i].early = true
		} else if isHook(s.Manifest) {
			hooks = append(hooks, s)
		}
	}
	return ordinary, hooks
}

// addHooks adds a step for each time that a hook runs in this revision.
func (p *Plan) addHooks(hooks []Subject) []Question {
	if !p.runsHooks() {
		return nil
	}
	if p.Request.Command == Uninstall {
		hooks = p.recordedHooks()
	}
	onlyTakesOver := p.onlyTakesOver()
	runs := slices.DeleteFunc(runsOf(hooks, occasions[p.Revision.Action]...), func(s Subject) bool {
		isForPurgeOnly := s.Hook == object.PrePurge && !p.Request.Purge
		return isForPurgeOnly || s.Manifest.IsChartHook() && onlyTakesOver || p.Desired.Standing[s.ID]
	})
	if p.Request.Command == Uninstall {
		p.prepareUninstallHooks(runs)
	}
	steps, questions := p.decideAll(runs)
	p.Steps = append(p.Steps, steps...)
	return questions
}

func runsOf(hooks []Subject, when ...occasion) []Subject {
	var runs []Subject
	for _, o := range when {
		for _, hook := range hooks {
			if hook.hookStage = o.stageFor(hook.Manifest); hook.hookStage != 0 {
				hook.Hook, hook.Journal = o.event, nil
				runs = append(runs, hook)
			}
		}
	}
	return runs
}

func (p *Plan) runsHooks() bool {
	switch {
	case p.Request.NoHooks:
		return false
	case p.Request.Command == Uninstall:
		return p.History.Active() != nil && !p.homeIsTerminating()
	}
	// A plain install on an existing installation only creates what is missing.
	mayUpgrade := p.Request.Upgrade || p.Revision.Action == record.Install || p.Revision.Adoption != nil
	return mayUpgrade && p.Changes && !p.onlyTidies
}

// onlyTakesOver reports whether the run adopts a Helm release as it stands, whose hooks Helm has run.
func (p *Plan) onlyTakesOver() bool {
	release := p.Goal.Imported
	return release != nil && p.Goal.From == p.Goal.Version && p.Goal.Moment.Revision == release.Revision
}

// recordedHooks finds the hooks of an uninstall, which has no bundle to go by.
func (p *Plan) recordedHooks() []Subject {
	var hooks []Subject
	for _, s := range p.Steps {
		if s.Manifest != nil || !isHook(s.Recorded.Manifest) || s.Recorded.Left && s.Recorded.Manifest.IsChartHook() {
			continue
		}
		for _, s.Manifest = range p.formsOf(s.Recorded) {
			hooks = append(hooks, s.Subject)
		}
	}
	return hooks
}

// formsOf lists the manifests that an entry's revision has under its name: a chart's hook may have one for each event.
func (p *Plan) formsOf(e *record.Entry) []object.Object {
	var forms []object.Object
	id := e.Manifest.ID()
	for _, r := range p.History.Current() {
		for _, other := range r.Entries {
			if p.entries[r.Number][id] == e && other.Manifest.ID() == id {
				forms = append(forms, other.Manifest)
			}
		}
	}
	return forms
}

// prepareUninstallHooks has each hook deleted again afterwards, and asks leave for those of a chart.
func (p *Plan) prepareUninstallHooks(runs []Subject) {
	var charts []string
	for _, hook := range runs {
		if name := hook.ID.String(); hook.Manifest.IsChartHook() && !slices.Contains(charts, name) {
			charts = append(charts, name)
		}
		for i := range p.Steps {
			if s := &p.Steps[i]; s.ID == hook.ID && s.Verb == UpToDate && hook.Hook != object.PostDelete && !s.ID.Traits().HoldsData {
				s.Verb, s.Quiet = Deleted, false
			}
		}
	}
	if len(charts) > 0 && !p.Request.RunDeleteHooks && !p.Request.Purge {
		const most = 10
		p.Findings = append(p.Findings, Finding{
			Code: code.DeleteHooks, Cause: "the chart has delete hooks, which may destroy data: " + english.Some(charts, most),
			Remedy: "pass --run-delete-hooks to run them, or --no-hooks to leave them out",
		})
	}
}

// decideTests plans the test hooks of the installed revision. The run records nothing.
func (p *Plan) decideTests(hooks []Subject) []Question {
	runs := runsOf(hooks, testOccasion)
	p.Revision, p.Changes, p.onlyTidies = p.History.Installed(), len(runs) > 0, true
	var questions []Question
	p.Steps, questions = p.decideAll(append(runs, p.implicitHome()))
	return questions
}
