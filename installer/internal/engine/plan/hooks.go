package plan

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// hookEvents lists the events of each action, and hookStages says when each happens.
var (
	hookEvents = map[record.Action][]object.HookEvent{
		record.Install:   {object.PreInstall, object.PostInstall},
		record.Upgrade:   {object.PreUpgrade, object.PostUpgrade},
		record.Rollback:  {object.PreUpgrade, object.PostUpgrade},
		record.Uninstall: {object.PreUninstall},
	}
	hookStages = map[object.HookEvent]stage.Stage{
		object.PreInstall: stage.PreHooks, object.PostInstall: stage.PostHooks,
		object.PreUpgrade: stage.PreHooks, object.PostUpgrade: stage.PostHooks,
		object.PreUninstall: stage.PreHooks,
	}
)

func isHook(manifest object.Object) bool { return len(manifest.Hooks()) > 0 }

// addHooks adds a step for each time that a hook runs in this revision.
func (p *Plan) addHooks(hooks []Subject) []Question {
	if !p.runsHooks() {
		return nil
	}
	if p.Request.Command == Uninstall {
		hooks = p.recordedHooks()
	}
	var runs []Subject
	for _, event := range hookEvents[p.Revision.Action] {
		for _, hook := range hooks {
			if slices.Contains(hook.Manifest.Hooks(), event) {
				hook.Hook, hook.Journal = event, nil
				runs = append(runs, hook)
			}
		}
	}
	steps, questions := p.decideAll(runs)
	p.Steps = append(p.Steps, steps...)
	return questions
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

// recordedHooks finds the hooks of an uninstall, which has no bundle to go by. Each is deleted again afterwards.
func (p *Plan) recordedHooks() []Subject {
	var hooks []Subject
	for i := range p.Steps {
		s := &p.Steps[i]
		if s.Manifest != nil || !slices.Contains(s.Recorded.Manifest.Hooks(), object.PreUninstall) {
			continue
		}
		hook := s.Subject
		hook.Manifest = s.Recorded.Manifest
		hooks = append(hooks, hook)
		if s.Verb == UpToDate {
			s.Verb, s.Quiet = Deleted, false
		}
	}
	return hooks
}

func (d *decider) decideHook(s *Step) {
	switch {
	case slices.Contains(d.Revision.Done, s.DoneKey()):
		s.Verb = UpToDate
	case s.Live != nil && (!d.HookStarted(s) || s.Live.Holds("Failed")):
		s.Verb = Replaced
	}
}

// HookStarted reports whether a hook's live object is the one of this revision and event.
func (p *Plan) HookStarted(s *Step) bool {
	sameEvent := s.Live.Annotation(object.EventAnnotation) == string(s.Hook)
	return s.Live.Mark() == p.Mark() && sameEvent && !s.Live.Terminating()
}

// HooksRan reports whether a run since the last completed revision has started a hook.
func (p *Plan) HooksRan() bool {
	finished := slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return r.Status != record.Complete && r.RanHooks() })
	started := slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Hook != "" && s.Live.Mark() == p.Mark() })
	return finished || started
}

// runsEarlier reports whether a hook also runs at an earlier event of this revision, whose object it then replaces.
func (p *Plan) runsEarlier(s *Step) bool {
	return s.Writes() && slices.ContainsFunc(p.Steps, func(other Step) bool {
		return other.ID == s.ID && other.Hook != "" && other.Stage < s.Stage
	})
}
