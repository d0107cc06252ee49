package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file writes the sections of a case that hold a result.

func describePlan(made *Planned) string {
	p := made.Plan
	lines := []string{describeRevision(made), "steps:"}
	for _, s := range p.Steps {
		if !s.Quiet {
			lines = append(lines, describeStep(&s.Step))
		}
	}
	if len(p.Waves) > 0 {
		lines = append(lines, "waves:")
	}
	for _, wave := range p.Waves {
		for _, o := range wave.Operations {
			lines = append(lines, fmt.Sprintf("  %-24s%s", wave.Stage, o))
			for _, loss := range o.Losses() {
				lines = append(lines, "    loses "+loss.String())
			}
		}
	}
	for _, risk := range p.Risks {
		lines = append(lines, "asks first: "+risk)
	}
	for _, e := range p.Exemptions {
		lines = append(lines, "if refused: "+e.String())
	}
	for _, f := range p.Findings {
		level := "stop"
		if f.Warning {
			level = "warning"
		}
		if f.NeedsNoAction {
			level = "detail"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s", level, f.Code, f.Object.LongRef())))
	}
	return strings.Join(lines, "\n") + "\n"
}

func describeRevision(made *Planned) string {
	if !made.Plan.Changes {
		return "no new revision"
	}
	r := made.Plan.Revision
	text := fmt.Sprintf("revision %d: %s %s", r.Number, r.Action, r.Version)
	if r.Restores != 0 {
		text += fmt.Sprintf(", restores %d", r.Restores)
	}
	if open, isOpened := plan.Find[op.OpenRevision](made.Plan); isOpened && open.Storage != op.NotStored {
		text += ", resumed"
	}
	if made.Desired.FromRecord {
		text += ", from the record"
	}
	for _, e := range r.Entries {
		if e.Left {
			text += "\n  still tracks " + e.Manifest.ID().Ref()
		}
	}
	return text
}

func describeStep(s *decide.Step) string {
	lines := []string{fmt.Sprintf("  %s %s", s.ID, s.Verb())}
	detail := func(applies bool, text string) {
		if applies {
			lines = append(lines, "    "+text)
		}
	}
	detail(s.Namesake, "namespace: "+s.ID.Namespace)
	detail(s.Event != "", "hook: "+string(s.Event))
	detail(s.Reason == decide.NotOurs, "not ours")
	detail(s.Reason == decide.Shared, "shared")
	detail(s.Reason == decide.UndoesHook, "undoes what a hook did")
	detail(s.Heir != "", "handed to "+s.Heir)
	detail(s.Change.Replaces(), "because of "+s.Change.Field)
	detail(s.Change.Way == object.Never, "cannot change "+s.Change.Field)
	for _, edit := range s.Result.Kept {
		detail(true, fmt.Sprintf("kept %s: %v", edit.Path, edit.Live))
	}
	for _, conflict := range s.Result.Conflicts {
		detail(true, "conflict at "+conflict.Path)
	}
	return strings.Join(lines, "\n")
}

// describeRights lists the rights that the operations on objects cannot do without.
func describeRights(made *Planned) string {
	var text strings.Builder
	for _, o := range made.Plan.Operations() {
		var needed []string
		for _, right := range o.Rights(made.Installation) {
			if !right.Optional {
				needed = append(needed, fmt.Sprintf("  %s %s\n", right.Verb, path.Join(right.Resource, right.Name)))
			}
		}
		if len(o.Changes()) > 0 {
			slices.Sort(needed)
			text.WriteString(o.String() + "\n" + strings.Join(slices.Compact(needed), ""))
		}
	}
	return text.String()
}
