package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file holds the findings that concern the request as a whole.

func (p *Plan) inputFindings() []Finding {
	found := slices.Concat(p.scopeFindings(), p.Desired.Findings, p.rememberedOnly())
	for _, patch := range p.Desired.UnmatchedPatches {
		found = append(found, Warning(code.UnmatchedPatch, patch.ID(),
			"a remembered patch names it, but version %s has no such object; --reset-values forgets all patches", p.Goal.Version))
	}
	// The Secret may be about to be made, since its namespace may not exist before the first install.
	for _, id := range p.pullSecrets() {
		if seen := p.Objects[id]; seen.Live == nil && seen.Unread == nil && !p.tracked[id] {
			found = append(found, Warning(code.MissingPullSecret, id,
				"does not exist, so pods cannot pull with it; create it with: kubectl -n %s create secret docker-registry %s ...", id.Namespace, id.Name))
		}
	}
	return found
}

// pullSecrets names the pull secret that this run was given, in each namespace that has pods.
func (b *basis) pullSecrets() []object.ID {
	if b.Request.Settings.PullSecret == "" {
		return nil
	}
	var ids []object.ID
	for _, o := range b.Desired.Objects {
		id := object.NewID(object.Secret, o.Namespace(), b.Request.Settings.PullSecret)
		if o.PodSpecPath() != nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (p *Plan) stepFindings() []Finding {
	var found []Finding
	for _, s := range p.Steps {
		found = append(found, s.Findings...)
	}
	return found
}

// requireUpgrade stops a plan that changes what exists without leave to.
func (p *Plan) requireUpgrade() []Finding {
	if p.Request.Upgrade || p.Request.Command != Install {
		return nil
	}
	altered := slices.DeleteFunc(slices.Clone(p.Steps), func(s Step) bool { return !s.altersWhatExists() })
	f := Finding{Code: code.NeedsUpgrade, Remedy: "pass --upgrade; 'diff' shows what it would change"}
	switch from := p.Goal.From; {
	case from != "" && from != p.Goal.Version:
		f.Cause = fmt.Sprintf("version %s is installed in namespace %s, and this is %s", from, p.Target().Namespace, p.Goal.Version)
	case len(altered) == 1:
		f.Object, f.Cause = altered[0].ID, "exists, and would be "+string(altered[0].Verb)
	case len(altered) > 1:
		f.Cause = fmt.Sprintf("%s and %s that exist would change", altered[0].ID, english.Count(len(altered)-1, "more object"))
	default:
		return nil
	}
	return []Finding{f}
}

// altersWhatExists leaves out running a Job again, and an adoption that only adds the mark.
func (s *Step) altersWhatExists() bool {
	runsAJob := s.Hook != "" || s.Retry
	onlyMarks := s.Verb == Adopted && (s.Foreign || !s.Result.Changed())
	return s.Writes() && s.Verb != Created && !s.isUnclaimed() && !s.Quiet && !runsAJob && !onlyMarks
}
