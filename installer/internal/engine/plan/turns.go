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
	"github.com/davit/davit/installer/internal/source/bundle"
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
	if !s.Writes() || s.Hook != "" || s.Foreign || !d.awaitsNamespaceHalf() && !d.awaitsService(s) {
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
	f := Warning(code.WaitsForOtherHalf, s.ID, "%s by the next run of the cluster half, once the namespace half has run at version %s", what, d.Goal.Version)
	f.Remedy = "after 'install --upgrade --scope namespace', run this again"
	s.Findings = append(s.Findings, f)
}

// awaitsService reports whether a step's webhook or APIService calls a Service that the namespace half has yet to install.
func (b *basis) awaitsService(s *Step) bool {
	if b.Scope != record.ClusterScope {
		return false
	}
	services := []object.ID{object.NewID(object.Service, s.Manifest.Str("spec", "service", "namespace"), s.Manifest.Str("spec", "service", "name"))}
	for _, hook := range s.Manifest.Webhooks() {
		services = append(services, hook.Service())
	}
	return slices.ContainsFunc(services, func(id object.ID) bool { return slices.Contains(b.otherHalf, id) && !b.Partner.History.Lists(id) })
}

func gainsWebhook(live, merged object.Object) bool {
	return slices.ContainsFunc(merged.Webhooks(), func(hook object.Webhook) bool {
		return !slices.ContainsFunc(live.Webhooks(), func(old object.Webhook) bool { return old.Name() == hook.Name() })
	})
}

// scopeFindings stops a half that is out of its turn.
func (p *Plan) scopeFindings() []Finding {
	switch command := p.Request.Command; {
	case command == Status && p.Scope != record.ClusterScope:
		return p.halvesApart()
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

// halvesApart tells a status that the cluster half has not finished, or is at another version.
func (p *Plan) halvesApart() []Finding {
	f := Finding{Code: code.OtherHalfFirst, Warning: true, Remedy: "see 'history --scope cluster', and run the half that is behind"}
	switch version := p.History.ClusterVersion(); {
	case !p.RanWholeLast() && p.Partner.History.Latest() != p.Partner.History.Completed():
		latest := p.Partner.History.Latest()
		f.Cause = strings.TrimSuffix(fmt.Sprintf("revision %d of the cluster half is %s: %s", latest.Number, latest.Status, latest.Error), ": ")
	case version != "" && p.Goal.From != "" && version != p.Goal.From:
		f.Cause = fmt.Sprintf("the cluster half is at version %s, and the namespace half at %s", version, p.Goal.From)
	default:
		return nil
	}
	return []Finding{f}
}

func (p *Plan) noteFindings() []Finding {
	note, version := p.History.Note, p.History.ClusterVersion()
	command := "install --upgrade --scope cluster --version " + p.Goal.Version
	if bundle.Newer(version, p.Goal.Version) {
		command += " --allow-downgrade"
	}
	f := Finding{Code: code.OtherHalfFirst, Remedy: "have the cluster's administrators run '" + command + "'"}
	// A team must be able to undo its own upgrade. The cluster half has pruned nothing until that succeeded.
	f.Warning = p.Request.Command == Rollback
	switch {
	case version == "":
		f.Cause = "the cluster half has not been installed for namespace " + p.Target().Namespace
		return []Finding{f}
	case version != p.Goal.Version:
		f.Cause = fmt.Sprintf("the cluster half is at version %s, and this is %s", version, p.Goal.Version)
		return []Finding{f}
	}
	var found []Finding
	for _, id := range p.otherHalf {
		if !slices.Contains(note.Objects, id) && !p.History.NoteIsStale() {
			missing := Warning(code.WaitsForOtherHalf, id, "follows from your values, and the cluster half has not installed it")
			missing.Remedy = "have the cluster half run with the same values"
			found = append(found, missing)
		}
	}
	for key := range note.Once {
		if len(p.Desired.Renewed) > 0 && !object.Equal(p.Desired.Once[key], p.Goal.Once[key]) {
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
