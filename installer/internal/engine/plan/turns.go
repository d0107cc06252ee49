package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file is about what each half has to wait for: the cluster half goes first, and finishes last.

// awaitsNamespaceHalf reports whether the run is the cluster half, and the other is not at its version yet.
func (b *basis) awaitsNamespaceHalf() bool {
	if b.Scope != record.ClusterScope || b.Request.Command == Uninstall {
		return false
	}
	installed := b.Partner.History.Installed()
	return installed == nil || installed.Version != b.Goal.Version
}

// deferForNamespaceHalf leaves for a later run what the pods of the installed version still need, and
// what only those of the new one can serve.
func (d *decider) deferForNamespaceHalf(s *Step) {
	if !d.awaitsNamespaceHalf() || !s.Writes() || s.Hook != "" || s.Foreign {
		return
	}
	var what string
	switch {
	case s.Verb == Deleted:
		what, s.Verb, s.InUse = "is deleted", LeftInPlace, false
	case s.Verb == Created && (s.Provided || s.ID.Traits().Stage == stage.Extensions):
		what, s.Verb, s.Deferred = "is created", LeftInPlace, true
	case s.Recorded != nil && gainsWebhook(s.Live, s.Result.Merged):
		what, s.Verb, s.Deferred = "gets its new webhook", LeftInPlace, true
	case len(s.Retiring) > 0:
		what = "drops " + strings.Join(s.Retiring, ", ")
		if d.ours(s.Live) && s.Recorded != nil && s.Live.Annotation(object.RetiringAnnotation) != "" {
			s.Verb = unlessUnchanged(s, s.Verb)
		}
	default:
		return
	}
	if !s.Writes() {
		s.Losses, s.Findings = nil, nil
	}
	s.Quiet = s.Live == nil
	f := Warning(code.WaitsForOtherHalf, s.ID, "%s by the next run of the cluster half, once the namespace half is at version %s", what, d.Goal.Version)
	f.Remedy = "after 'install --upgrade --scope namespace', run this again"
	s.Findings = append(s.Findings, f)
}

func gainsWebhook(live, merged object.Object) bool {
	return slices.ContainsFunc(merged.Webhooks(), func(hook object.Webhook) bool {
		return !slices.ContainsFunc(live.Webhooks(), func(old object.Webhook) bool { return old.Name() == hook.Name() })
	})
}

// scopeFindings stops a half that is out of its turn.
func (p *Plan) scopeFindings() []Finding {
	switch command := p.Request.Command; {
	case p.Scope == record.NamespaceScope && (command == Install || command == Rollback):
		return p.noteFindings()
	case p.Scope == record.ClusterScope && command == Install:
		return p.unsharedSettings()
	case p.Scope == record.ClusterScope && command == Uninstall && p.Partner.History.Active() != nil:
		return []Finding{{
			Code: code.OtherHalfFirst, Cause: "the namespace half is still installed, and needs this one",
			Remedy: "run 'uninstall --scope namespace' first, or 'uninstall' for both",
		}}
	}
	return nil
}

func (p *Plan) noteFindings() []Finding {
	note := p.History.Note
	f := Finding{Code: code.OtherHalfFirst, Remedy: "have the cluster's administrators run 'install --upgrade --scope cluster --version " + p.Goal.Version + "'"}
	// A team must be able to undo its own upgrade. The cluster half has pruned nothing until that succeeded.
	f.Warning = p.Request.Command == Rollback
	switch {
	case note == nil || note.Version == "":
		f.Cause = "the cluster half has not been installed for namespace " + p.Target().Namespace
		return []Finding{f}
	case note.Version != p.Goal.Version:
		f.Cause = fmt.Sprintf("the cluster half is at version %s, and this is %s", note.Version, p.Goal.Version)
		return []Finding{f}
	}
	var found []Finding
	for _, id := range p.otherHalf {
		if !slices.Contains(note.Objects, id) {
			missing := Warning(code.WaitsForOtherHalf, id, "follows from your values, and the cluster half has not installed it")
			missing.Remedy = "have the cluster half run with the same values"
			found = append(found, missing)
		}
	}
	for key, shared := range note.Once {
		if len(p.Desired.Renewed) > 0 && !object.Equal(p.Desired.Once[key], shared) {
			return append(found, Finding{Code: code.OtherHalfFirst, Cause: "--regenerate would change a value that the cluster half uses too", Remedy: "have it run without --scope"})
		}
	}
	return found
}

// unsharedSettings keeps the cluster half from undoing, unasked, the settings of a whole run.
func (p *Plan) unsharedSettings() []Finding {
	theirs := p.Partner.History.Latest()
	if !p.RanWholeLast() || p.Request.ResetValues || (Request{Settings: theirs.Settings}).overlay(p.Goal.Settings).Equal(p.Goal.Settings) {
		return nil
	}
	return []Finding{{
		Code: code.SettingsNotShared, Warning: !p.Request.Settings.Equal(settings.Settings{}),
		Cause:  "a run of both halves has other settings than this one, which takes none from a record that the namespace's users can write",
		Remedy: "see them with 'status --show-secrets', and give those that you want; or pass --reset-values to do without",
	}}
}
