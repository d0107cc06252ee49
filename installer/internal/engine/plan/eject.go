package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
)

// This file hands an installation to Helm. Helm's release is written first and our record ends last, so that a rerun finds all
// that it needs, and finishes the job.

func planEjection(d *draft) {
	installed := d.History.Installed()
	if installed == nil || installed != d.History.Latest() {
		f := finding.Stop(code.CannotEject, object.ID{}, "revision %d is not a completed install or upgrade", d.History.Latest().Number)
		d.Revision, d.Findings = d.History.Latest(), append(d.Findings, f.WithRemedy("finish it, or roll it back, first"))
		return
	}
	d.Changes, d.Revision = true, new(endOf(d.History, d.Installation))
	d.lanes = lanes{}
	w := &scheduler{draft: d, operations: map[slot][]op.Operation{}}
	scheduleLease(w)
	parts := map[string]ejectedPart{}
	for _, part := range partsToEject(d) {
		parts[part.Name] = part
		release := part.deployed(d, installed)
		if len(release.Manifests) == 0 && part.Chart == nil {
			continue
		}
		if part.Name != "" && part.release == d.namedRelease() {
			f := finding.Stop(code.CannotEject, object.ID{}, "component %s has the name and the namespace of the installation, and Helm could not tell their releases apart", part.Name)
			d.Findings = append(d.Findings, f.WithRemedy("move it to another namespace first, or stay with this installer"))
		}
		if _, err := release.Secret(release.Revision); err != nil {
			d.Findings = append(d.Findings, finding.Stop(code.CannotEject, object.ID{}, "%v", err).WithRemedy("switch off parts of it with values, or stay with this installer"))
		}
		w.add(slot{stage: stage.OpenRevision}, op.WriteHelmRelease{Deployed: release})
	}
	for _, s := range d.Steps {
		ejectObject(w, s, parts[s.Component])
	}
	if d.Partner != nil && d.Partner.History.Active() != nil {
		w.add(slot{stage: stage.NoteForNamespace}, op.EndRecord{Of: d.Partner.Installation, Revision: endOf(d.Partner.History, d.Partner.Installation)})
	}
	if d.History.Note != nil {
		w.add(slot{stage: stage.NoteForNamespace, after: true}, op.WriteNote{For: d.Target()})
	}
	w.add(slot{stage: stage.CloseRevision}, op.EndRecord{Of: d.Installation, Revision: *d.Revision})
	w.makeWaves()
	d.Findings = append(d.Findings, whatHelmDrops(d, installed)...)
}

// endOf is the revision that says of a record that Helm has taken over.
func endOf(h *record.History, in record.Installation) record.Revision {
	last := h.Latest()
	return record.Revision{
		Summary: record.Summary{
			Number: last.Number + 1, Version: last.Version, Action: record.Uninstall, Ejected: true, Status: record.Complete,
			Namespace: in.Namespace, Bundle: last.Bundle, HistoryMax: last.HistoryMax, Scope: last.Scope, Follows: last.Follows,
		},
		Content: &record.Content{Settings: settings.Settings{Metadata: last.Settings.Metadata}, Components: last.Components},
	}
}

// ejectedPart is the main part or a component, with the release that it becomes.
type ejectedPart struct {
	record.Component
	release adopt.Release
}

func partsToEject(d *draft) []ejectedPart {
	parts := []ejectedPart{{record.Component{Chart: d.Desired.Chart}, d.namedRelease()}}
	for _, c := range d.Desired.Components {
		if !c.IsProvided {
			parts = append(parts, ejectedPart{c, adopt.Release{Namespace: c.Namespace, Name: c.Name}})
		}
	}
	return parts
}

// holds leaves out what is beside the chart's templates, which Helm's next upgrade would delete, and the namespace of a release.
func (p ejectedPart) holds(manifest object.Object) bool {
	isOwnHook := manifest.IsHook() && !manifest.IsChartHook()
	isItsNamespace := p.Chart == nil && manifest.ID().IsNamespace()
	return manifest != nil && !isOwnHook && !isItsNamespace && (p.Chart == nil || !slices.Contains(p.Chart.Beside, manifest.ID()))
}

// mayBeFromFolder is true of any CRD unless the record says which are of a crds folder.
func (p ejectedPart) mayBeFromFolder(manifest object.Object) bool {
	return manifest.ID().IsCRD() && (p.Chart == nil || p.Chart.IsGuessed)
}

func (p ejectedPart) deployed(d *draft, installed *record.Revision) adopt.Deployed {
	release := adopt.Deployed{
		Release: p.release, Revision: 1, From: installed.Number, Time: d.Now,
		Chart: object.Object{"metadata": map[string]any{"apiVersion": "v2", "name": cmp.Or(p.Name, d.Goal.Bundle), "version": installed.Version}},
	}
	if p.Chart != nil {
		release.Chart, release.Values = p.Chart.Outline, p.Chart.Values
	} else if p.Name == "" {
		release.Values = installed.Settings.Values
	}
	if installed.RunInfo != nil {
		release.Revision = installed.RunInfo.Of(p.Name).Revision
	}
	isShared := map[object.ID]bool{}
	for _, s := range d.Steps {
		isShared[s.ID] = s.Reason == decide.Shared
	}
	for _, manifest := range d.Desired.Objects {
		if d.Desired.ComponentOf[manifest.ID()] != p.Name || !p.holds(manifest) || isShared[manifest.ID()] {
			continue
		}
		if p.mayBeFromFolder(manifest) {
			manifest = manifest.WithAnnotation(object.HelmPolicyAnnotation, "keep")
		}
		release.Manifests = append(release.Manifests, manifest.WithAnnotation(object.ChartHookAnnotation, ""))
	}
	return release
}

func ejectObject(w *scheduler, s *Step, part ejectedPart) {
	if s.Unread != nil {
		w.Findings = append(w.Findings, finding.Stop(code.CannotEject, s.ID, "cannot be read: %s", s.Unread.Message))
	}
	isOurs := s.IsOurs() || s.Owner == origin.LostMark
	s.Keep(decide.Unchanged)
	s.Result.Conflicts, s.Result.Merged, s.Stage, s.Turn = nil, s.Live, stage.Workloads, 0
	s.Quiet = !isOurs || s.ID == w.Snapshot.Home() && (s.IsImplicit() || s.IsDropped())
	if s.Quiet {
		return
	}
	s.Action = decide.Eject
	eject := op.Eject{Step: &s.Step}
	switch {
	case s.IsDropped() || !part.holds(s.Manifest):
		w.Findings = append(w.Findings, finding.Notice(code.NotKeptByHelm, s.ID, "is not part of Helm's release, which will neither upgrade nor delete it"))
		if s.IsDropped() && !s.ID.IsNamespace() {
			eject.To = part.release // so that Helm takes it back with the part that was switched off
		}
	case !s.Manifest.IsHook():
		eject.To, eject.Keeps = part.release, part.mayBeFromFolder(s.Manifest)
	}
	w.add(slotOf(s), eject)
}

// whatHelmDrops warns of all that Helm's next upgrade will undo.
func whatHelmDrops(d *draft, installed *record.Revision) []finding.Finding {
	var found []finding.Finding
	holders, store := map[object.ID][]string{}, installed.Generated
	landings := store.Landings(d.Desired.Objects...)
	for _, key := range store.Keys() {
		if places := landings.Of(store.Values[key]); len(places) > 0 && !slices.Contains(holders[places[0].Object], places[0].Dotted()) {
			holders[places[0].Object] = append(holders[places[0].Object], places[0].Dotted())
		}
	}
	for _, s := range d.Steps {
		var paths []string
		for _, edit := range s.Result.Kept {
			paths = append(paths, edit.Path)
		}
		if len(paths) > 0 {
			f := finding.Warning(code.NotKeptByHelm, s.ID, "Helm may undo your edits of %s", strings.Join(paths, ", "))
			found = append(found, f.WithRemedy("make them values of the chart; 'edits' shows them"))
		}
		if fields := holders[s.ID]; len(fields) > 0 {
			f := finding.Warning(code.NotKeptByHelm, s.ID, "Helm makes the generated values in %s anew with each upgrade, unless the chart looks them up", strings.Join(slices.Sorted(slices.Values(fields)), ", "))
			found = append(found, f.WithRemedy("give them to Helm as values"))
		}
	}
	if len(store.KeepsNulls) > 0 {
		f := finding.Warning(code.NotKeptByHelm, object.ID{}, "Helm 4 drops the defaults of null that this installation has kept from Helm 3")
		found = append(found, f.WithRemedy("upgrade with Helm 3, or give Helm those keys as values"))
	}
	given := installed.Settings
	for name, isGiven := range map[option.Option]bool{
		option.Patches: len(given.Patches) > 0, option.Registry: given.Registry != "", option.PullSecret: given.PullSecret != "",
		option.Labels: len(given.Labels) > 0, option.Annotation: len(given.Annotations) > 0,
	} {
		if isGiven {
			f := finding.Warning(code.NotKeptByHelm, object.ID{}, "Helm's next upgrade undoes what %s has changed", name)
			found = append(found, f.WithRemedy("make the same change with values, or with a post-renderer"))
		}
	}
	slices.SortStableFunc(found, func(a, b finding.Finding) int {
		return cmp.Or(a.Object.Compare(b.Object), strings.Compare(a.Cause, b.Cause))
	})
	return found
}
