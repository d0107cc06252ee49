package plan

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

var hookEvents = map[record.Action]map[Stage]object.HookEvent{
	record.Install:   {PreHooks: object.PreInstall, PostHooks: object.PostInstall},
	record.Upgrade:   {PreHooks: object.PreUpgrade, PostHooks: object.PostUpgrade},
	record.Rollback:  {PreHooks: object.PreUpgrade, PostHooks: object.PostUpgrade},
	record.Uninstall: {PreHooks: object.PreUninstall},
}

// setHooksAside takes the hooks out of the steps. They are run, not kept up to date.
func (p *Plan) setHooksAside() []*Step {
	var hooks []*Step
	p.Steps = slices.DeleteFunc(p.Steps, func(s *Step) bool {
		if len(s.Manifest.Hooks()) > 0 {
			hooks = append(hooks, s)
		}
		return len(s.Manifest.Hooks()) > 0
	})
	return hooks
}

// addHooks adds a step for each time that a hook runs in this revision.
func (p *Plan) addHooks(ctx context.Context, hooks []*Step) {
	if p.Request.NoHooks {
		return
	}
	for stage, event := range hookEvents[p.Revision.Action] {
		for _, hook := range hooks {
			if !slices.Contains(hook.Manifest.Hooks(), event) {
				continue
			}
			s := *hook
			s.Hook, s.Stage, s.Journal = event, stage, nil
			if p.decide(ctx, &s); slices.Contains(p.Revision.Done, s.DoneKey()) {
				s.Verb = UpToDate
			}
			p.Steps = append(p.Steps, &s)
		}
	}
}

// HooksRan reports whether a run since the last completed revision has started a hook.
func (p *Plan) HooksRan() bool {
	return slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return r.Status != record.Complete && r.RanHooks() }) ||
		slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Hook != "" && (s.Verb == UpToDate || s.Live.Mark() == p.Mark()) })
}
