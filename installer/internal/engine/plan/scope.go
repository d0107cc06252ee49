package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file splits a run in halves. The cluster half has a record and a mark of its own, and a whole run or the
// namespace half has those of the installation. The cluster half goes first, and finishes last.

// narrowToScope takes the other half's objects out of those that are desired.
func narrowToScope(d *draft) {
	all := d.Desired.Objects
	d.Desired.Objects = nil
	d.digestOutside = func() string { return desire.DigestOutside(all, d.Target().Namespace) }
	for _, o := range all {
		if d.Covers(o.ID()) {
			d.Desired.Objects = append(d.Desired.Objects, o)
		} else {
			d.otherHalf = append(d.otherHalf, o.ID())
		}
	}
}

// isKnownOnlyFromNamespace reports whether only a record that the namespace's users can write says whose keys an object holds.
func isKnownOnlyFromNamespace(d *draft, id object.ID) bool {
	return d.Scope == record.ClusterScope && id.Traits().HoldsKeys && d.Objects[id].Live.Mark().Install == d.Target().String()
}

// awaitsNamespaceHalf reports whether the run is the cluster half, and the other is not at its version yet.
func awaitsNamespaceHalf(d *draft) bool {
	if d.Scope != record.ClusterScope || d.isUninstall() {
		return false
	}
	installed := d.Partner.History.Installed()
	return installed == nil || !installed.IsOf(d.Goal.Version, d.Goal.Source)
}

// deferForNamespaceHalf leaves for a later run what the pods of the installed version still need, and
// what only those of the new one can serve.
func deferForNamespaceHalf(d *draft, s *Step) {
	mayWait := s.Writes() && s.Event == "" && s.Reason != decide.NotOurs
	if !mayWait || !awaitsNamespaceHalf(d) && !awaitsService(d, s) {
		return
	}
	var what string
	switch {
	case s.Action == decide.Delete:
		what = "is deleted"
		s.Keep(decide.Deferred)
	case s.Action == decide.Create && (s.Kind == decide.Provided || s.ID.Traits().Stage == stage.Extensions):
		what = "is created"
		s.Keep(decide.Deferred)
	case s.Entry != nil && gainsWebhook(s.Live, s.Result.Merged):
		what = "gets its new webhook"
		s.Keep(decide.Deferred)
	case len(s.Retiring) > 0:
		what = "drops " + strings.Join(s.Retiring, ", ")
		isPrepared := s.Owner == origin.Us && s.Entry != nil && s.Live.Annotation(object.RetiringAnnotation) != ""
		if isPrepared && object.Equal(s.Entry.Manifest, s.Manifest) {
			s.Keep(decide.Unchanged)
		}
	default:
		return
	}
	f := finding.Warning(code.WaitsForOtherHalf, s.ID, "%s by the next run of the cluster half, once the namespace half has run at version %s", what, d.Goal.Version)
	s.Findings = append(s.Findings, f.WithRemedy("after 'install %s %s', run this again", option.Upgrade, option.Scope.Is(record.NamespaceScope)))
}

// awaitsService reports whether a step's webhook or APIService calls a Service that the namespace half has yet to install.
func awaitsService(d *draft, s *Step) bool {
	if d.Scope != record.ClusterScope {
		return false
	}
	services := []object.ID{object.NewID(object.Service, s.Manifest.Str("spec", "service", "namespace"), s.Manifest.Str("spec", "service", "name"))}
	for _, hook := range s.Manifest.Webhooks() {
		services = append(services, hook.Service())
	}
	return slices.ContainsFunc(services, func(id object.ID) bool { return slices.Contains(d.otherHalf, id) && !d.Partner.History.Lists(id) })
}

func gainsWebhook(live, merged object.Object) bool {
	return slices.ContainsFunc(merged.Webhooks(), func(hook object.Webhook) bool {
		return !slices.ContainsFunc(live.Webhooks(), func(old object.Webhook) bool { return old.Name() == hook.Name() })
	})
}

// noteScope completes a revision with its scope. The namespace half goes on listing what a whole run has written outside.
func noteScope(d *draft, revision *record.Revision) {
	revision.Scope = d.Scope
	switch {
	case d.Scope == "" && d.Partner != nil:
		revision.Scope = record.WholeScope
	case d.Scope == record.ClusterScope:
		revision.Follows = d.Partner.History.LastWhole()
	case d.Scope == record.NamespaceScope:
		revision.Follows = d.History.LastWhole()
		listed := map[object.ID]bool{}
		for e := range d.Decider.Ledger.Listed() {
			if id := e.Manifest.ID(); !d.Covers(id) && !listed[id] {
				left := *e
				left.Left, left.Due, listed[id] = true, !e.Left || e.Due, true
				revision.Entries = append(revision.Entries, left)
			}
		}
	}
}

// onlyJoinsHalves reports whether a whole run asks for nothing but what the two halves were given.
func onlyJoinsHalves(d *draft) bool {
	if d.Scope != "" || d.Partner == nil {
		return false
	}
	followsHalves := !d.RanWholeLast() || d.History.Latest().Scope == record.NamespaceScope
	givesNothing := d.Goal.Settings.Equal(desire.SettingsOfBothHalves(d.Snapshot)) || d.Goal.Settings.Equal(d.History.Latest().Settings)
	return followsHalves && givesNothing && len(d.Request.Regenerate) == 0
}

// liveNote is the note that the cluster half has left in the namespace, or nil.
func liveNote(d *draft) *record.Note {
	if d.Scope == record.ClusterScope {
		return d.Partner.History.Note
	}
	return d.History.Note
}

// changesNote reports whether the run has to write the note, or to delete it.
func changesNote(d *draft) bool {
	looksAfterIt := d.Scope == record.ClusterScope || d.Scope == "" && d.isUninstall()
	wanted, live := d.Desired.Note, liveNote(d)
	if wanted != nil && live != nil && live.Source == "" {
		// A note of an earlier format is not written anew only for what it lacks.
		asEarlier := *wanted
		asEarlier.Source, asEarlier.Digest = "", live.Digest
		wanted = &asEarlier
	}
	return looksAfterIt && !wanted.Equal(live)
}

func scheduleNote(w *scheduler) {
	write := op.WriteNote{For: w.Target(), Metadata: w.Goal.Settings.Metadata, Note: w.Desired.Note}
	switch {
	case w.recordsNothing:
	case write.Note != nil:
		w.add(slot{stage: stage.NoteForNamespace}, write)
	case changesNote(w.draft):
		w.add(slot{stage: stage.RemoveConfiguration}, write)
	}
}

// leaseHolders lists whose Leases a run takes. Every run takes that of the installation, so no two can write the same
// object. The cluster half also has its own, which is all there is once the namespace has gone.
func leaseHolders(d *draft) []record.Installation {
	if d.Scope != record.ClusterScope {
		return []record.Installation{d.Installation}
	}
	homeIsThere := d.home.Live != nil && !d.homeIsTerminating() || d.home.Action == decide.Create
	if !homeIsThere {
		return []record.Installation{d.Installation}
	}
	return []record.Installation{d.Installation, d.Target()}
}

// scopeFindings stops a half that is out of its turn.
func scopeFindings(d *draft) []finding.Finding {
	command := d.Request.Command
	switch {
	case command == request.Status && d.Scope != record.ClusterScope:
		return halvesApart(d)
	case d.Scope == record.NamespaceScope && (command == request.Install || command == request.Rollback):
		return noteFindings(d)
	case d.Scope == record.ClusterScope && command == request.Install:
		return unsharedSettings(d)
	case d.Scope == record.ClusterScope && d.isUninstall() && d.Partner.History.Active() != nil:
		f := finding.Stop(code.OtherHalfFirst, object.ID{}, "the namespace half is still installed, and needs this one")
		return []finding.Finding{f.WithRemedy("run 'uninstall %s' first, or 'uninstall' for both", option.Scope.Is(record.NamespaceScope))}
	}
	return nil
}

// halvesApart tells a status that the cluster half has not finished, or is at another version.
func halvesApart(d *draft) []finding.Finding {
	var cause string
	version := d.History.ClusterVersion()
	switch {
	case !d.RanWholeLast() && d.Partner.History.Latest() != d.Partner.History.Completed():
		latest := d.Partner.History.Latest()
		cause = strings.TrimSuffix(fmt.Sprintf("revision %d of the cluster half is %s: %s", latest.Number, latest.Status, latest.Error), ": ")
	case version != "" && d.From != "" && version != d.From:
		cause = fmt.Sprintf("the cluster half is at version %s, and the namespace half at %s", version, d.From)
	default:
		return nil
	}
	f := finding.Warning(code.OtherHalfFirst, object.ID{}, "%s", cause)
	return []finding.Finding{f.WithRemedy("see 'history %s', and run the half that is behind", option.Scope.Is(record.ClusterScope))}
}

func noteFindings(d *draft) []finding.Finding {
	note, version := d.History.Note, d.History.ClusterVersion()
	if version != d.Goal.Version {
		return []finding.Finding{clusterHalfFirst(d, version)}
	}
	isOfOtherSource := note.Source != "" && note.Source != d.Goal.Source && !d.History.NoteIsStale()
	if isOfOtherSource && d.Request.Command == request.Install && note.Digest != d.digestOutside() {
		f := clusterHalfFirst(d, version)
		f.Cause = fmt.Sprintf("the cluster half was installed from another copy of version %s, and its objects differ in this one", version)
		return []finding.Finding{f}
	}
	var found []finding.Finding
	for _, id := range d.otherHalf {
		if !slices.Contains(note.Objects, id) && !d.History.NoteIsStale() {
			f := finding.Warning(code.WaitsForOtherHalf, id, "follows from your values, and the cluster half has not installed it")
			found = append(found, f.WithRemedy("have the cluster half run with the same values"))
		}
	}
	renewsSharedValue := len(d.Request.Regenerate) > 0 && slices.ContainsFunc(note.Generated.Keys(), func(key generated.Key) bool {
		return !object.Equal(d.Desired.Generated.Values[key].Data, d.Goal.Generated.Values[key].Data)
	})
	if renewsSharedValue {
		f := finding.Stop(code.OtherHalfFirst, object.ID{}, "%s would change a value that the cluster half uses too", option.Regenerate)
		found = append(found, f.WithRemedy("have it run without %s", option.Scope))
	}
	return found
}

func clusterHalfFirst(d *draft, version string) finding.Finding {
	f := finding.Stop(code.OtherHalfFirst, object.ID{}, "the cluster half is at version %s, and this is %s", version, d.Goal.Version)
	if version == "" {
		f.Cause = "the cluster half has not been installed for namespace " + d.Target().Namespace
	}
	// A team must be able to undo its own upgrade. The cluster half has pruned nothing until that succeeded.
	f.Warning = d.Request.Command == request.Rollback
	command := fmt.Sprintf("install %s %s %s", option.Upgrade, option.Scope.Is(record.ClusterScope), option.Version.Is(d.Goal.Version))
	if bundle.Newer(version, d.Goal.Version) {
		command += " " + option.AllowDowngrade.String()
	}
	return f.WithRemedy("have the cluster's administrators run '%s'", command)
}

// unsharedSettings keeps the cluster half from undoing, unasked, the settings of a whole run.
func unsharedSettings(d *draft) []finding.Finding {
	if !d.RanWholeLast() || d.Request.ResetValues {
		return nil
	}
	if request.Joined(d.Goal.Settings, d.Partner.History.Latest().Settings).Equal(d.Goal.Settings) {
		return nil
	}
	f := finding.Stop(code.SettingsNotShared, object.ID{}, "a run of both halves has other settings than this one, which takes none from a record that the namespace's users can write")
	givesSettings := !d.Request.Settings.Equal(settings.Settings{}) || !d.Request.Settings.Origins.IsZero()
	f.Warning = givesSettings
	return []finding.Finding{f.WithRemedy("see them with 'status %s', and give those that you want; or pass %s to do without", option.ShowSecrets, option.ResetValues)}
}
