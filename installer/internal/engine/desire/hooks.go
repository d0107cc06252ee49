package desire

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// withPastHooks keeps as they were the Secrets, claims and the like that are hooks of the install alone.
// That is how a chart says "write this once".
func (d *Desirer) withPastHooks(desired Desired) Desired {
	if d.Goal.Action == record.Install {
		return desired
	}
	written, current := d.writtenHooks(), generated.NewSubstitution(desired.Generated.Since(d.settledValues()))
	desired.Objects = slices.Clone(desired.Objects)
	for i, o := range desired.Objects {
		stays := !o.Traits().RunsAsHook && !o.DeletedAfter(object.HookSucceeded)
		if !stays || !o.IsOfInstallAlone() {
			continue
		}
		for _, was := range written[o.ID()] {
			if was.HasFormOf(o) {
				desired.Objects[i] = current.In(was).WithAnnotation(object.ChartHookAnnotation, o.Annotation(object.ChartHookAnnotation))
			}
		}
	}
	return desired
}

// writtenHooks lists the hooks of the Helm release that is taken over, and then those of the record, the newest last.
func (d *Desirer) writtenHooks() map[object.ID][]object.Object {
	written := map[object.ID][]object.Object{}
	for _, release := range d.Goal.Imports {
		for _, o := range release.Manifests {
			if o.IsHelmHook() && !release.IsOwnVersion && release.WasDeployed {
				written[o.ID()] = append(written[o.ID()], o.AsManifest())
			}
		}
	}
	for _, r := range d.snapshot.History.Current() {
		for _, e := range r.Installs().Entries {
			if e.Manifest.IsHook() {
				written[e.Manifest.ID()] = append(written[e.Manifest.ID()], e.Manifest)
			}
		}
	}
	return written
}

// asOrdinaryObject is what a chart's lookup is to find of an object that a failed run has left in the form of its hook.
func asOrdinaryObject(found object.Object, h *record.History) object.Object {
	if !found.IsChartHook() || h.Latest() == h.Completed() {
		return found
	}
	for _, e := range h.Latest().Installs().Entries {
		if e.Manifest.ID() == found.ID() && !e.Manifest.IsHook() {
			return found.Patched(shape.Of(e.Manifest, nil).Normalize(e.Manifest))
		}
	}
	return found
}
