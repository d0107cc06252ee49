package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
)

// This file says which Helm release is the application's own, retires it, and notices if Helm comes back.

func (d *draft) namedRelease() adopt.Release {
	return adopt.Release{Namespace: d.Target().Namespace, Name: d.Target().Name}
}

// ownRelease is the one that an adoption may take objects from: that of the installation's name or, if no object names that,
// the one in its namespace that has most of them, unless it is another chart's.
func ownRelease(d *draft) adopt.Release {
	counts, named := map[adopt.Release]int{}, d.namedRelease()
	for _, manifest := range d.Desired.Objects {
		if release := adopt.ReleaseOf(d.Objects[manifest.ID()].Live); release.Namespace == named.Namespace && d.Desired.ComponentOf[manifest.ID()] == "" {
			counts[release]++
		}
	}
	if len(counts) == 0 || counts[named] > 0 || d.Goal.Imported != nil || d.History.Installed() != nil {
		return named
	}
	likeliest := slices.MaxFunc(slices.Collect(maps.Keys(counts)), func(a, b adopt.Release) int { return cmp.Or(counts[a]-counts[b], strings.Compare(b.Name, a.Name)) })
	stored := d.q.HelmRelease(likeliest).Stored
	if !d.IsSameApplication(stored) {
		return named
	}
	return likeliest
}

// IsSameApplication reports whether a release is of the bundle's chart. Plain manifests have none, and may stand for any chart that makes most of them.
func (in Input) IsSameApplication(release adopt.Stored) bool {
	if in.Desired.Chart != nil {
		return release.Chart.Name == in.Desired.Chart.Outline.Str("metadata", "name")
	}
	made := object.ByID(release.Manifests)
	others := slices.DeleteFunc(slices.Clone(in.Desired.Objects), func(o object.Object) bool { return made[o.ID()] != nil || o.ID().IsNamespace() })
	return release.Chart.Name == in.Goal.Bundle || release.Storage.Release == "" || 2*len(others) <= len(in.Desired.Objects)
}

// writtenByHelm lists the objects of ours that Helm may have changed since the installed revision began.
func writtenByHelm(d *draft) []*Step {
	installed := d.History.Installed()
	if installed == nil {
		return nil
	}
	return d.StepsWhere(func(s *Step) bool {
		live := d.Objects[s.ID].Live
		return d.Decider.Ledger.IsOurs(live.Mark()) && adopt.ReleaseOf(live).Name != "" && adopt.WrittenByHelmSince(live, installed.Started)
	})
}

// watchHelm stops a run at a release that is back, and has a run retire one that an earlier format's adoption has left.
func watchHelm(d *draft) {
	installed := d.History.Installed()
	if d.Goal.Adopts || installed == nil || d.isUninstall() {
		return
	}
	if written := writtenByHelm(d); len(written) > 0 {
		release := adopt.ReleaseOf(written[0].Live)
		stored := d.q.HelmRelease(release).Stored
		if stored.Storage.Release != "" && stored.Deployed.After(installed.Started) {
			f := finding.Stop(code.HelmIsBack, written[0].ID, "Helm has written it since revision %d, as release '%s'", installed.Number, release.Name)
			f.Check = finding.OwnershipCheck
			d.Findings = append(d.Findings, f.WithRemedy("stop whatever runs Helm, and run 'install %s %s'; or hand the installation over with 'eject'", option.Upgrade, option.TakeOwnership))
			return
		}
	}
	if !installed.IsOfEarlierFormat() || !d.Changes || d.Request.Command == request.Status {
		return
	}
	var ours []object.Object
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.IsOurs() && adopt.ReleaseOf(s.Live) == d.namedRelease() }) {
		ours = append(ours, s.Live)
	}
	_, _ = helmReleases(d, ours, false) // only a release that is needed gives an error
}

func scheduleRetirement(w *scheduler) {
	if w.Scope == record.ClusterScope || w.recordsNothing || w.isUninstall() {
		return
	}
	for _, release := range w.HelmReleases {
		w.add(slot{stage: stage.NoteForNamespace}, op.RetireHelmRelease{Release: release.Release, Storage: release.Storage})
	}
}

// hooksThatHelmHasRun lists those of a release that has never been deployed, which a take-over does not run again.
func hooksThatHelmHasRun(d *draft) []record.Run {
	var ran []record.Run
	for _, hook := range d.hooks {
		release := d.Goal.Imports[hook.Component]
		if !release.IsOwnVersion || release.WasDeployed {
			continue
		}
		events := slices.DeleteFunc(slices.Clone(hook.Manifest.Hooks()), func(e object.HookEvent) bool { return e != object.PreInstall && e != object.PostInstall })
		if hook.ID.Traits().RunsAsHook && len(events) == 1 && slices.Contains(release.Succeeded, hook.ID.Kind+"/"+hook.ID.Name) {
			ran = append(ran, record.Run{Event: events[0], Object: hook.ID})
		}
	}
	return ran
}

// retiredReleases lists those whose records a take-over may have left, outside the namespaces that the run deletes.
func retiredReleases(d *draft) []adopt.Release {
	var all []adopt.Release
	if d.Goal.HasChart() || slices.ContainsFunc(d.History.Revisions, func(r *record.Revision) bool { return r.Found != nil }) {
		all = append(all, d.namedRelease())
	}
	for _, r := range d.History.Current() {
		for _, c := range r.Components {
			if release := (adopt.Release{Namespace: c.Namespace, Name: c.Name}); c.Chart != nil && !slices.Contains(all, release) {
				all = append(all, release)
			}
		}
	}
	return slices.DeleteFunc(all, func(release adopt.Release) bool {
		home := d.index[object.NewID(object.Namespace, "", release.Namespace)]
		return !d.Covers(object.NewID(object.Secret, release.Namespace, "")) || home != nil && home.Action == decide.Delete
	})
}
