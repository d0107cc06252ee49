package desire

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file is about going back to a stored revision. Its objects come from the record, whatever the bundle holds.

func (d *Desirer) loadRollback(ctx context.Context) error {
	to, err := d.snapshot.History.RollbackTarget(d.request.Revision)
	if err != nil {
		return fmt.Errorf("cannot roll back %s in namespace %s: %w", d.snapshot.Target().Name, d.snapshot.Target().Namespace, err)
	}
	d.model, err = d.cluster.Revision(ctx, d.snapshot.Installation, to)
	return err
}

// draftRollback is the objects of the revision that is restored, with the labels and annotations that apply now.
func (d *Desirer) draftRollback(ctx context.Context) (Desired, error) {
	desired := fromRecord(d.model)
	desired.Generated = d.Goal.Generated
	d.keepOwnPrerequisites(&desired)
	if version, err := d.bundle.Find(d.model.Version); err == nil {
		for _, folder := range version.Folders() {
			desired.Provides = append(desired.Provides, folder.Provides...)
		}
	}
	var err error
	if desired.Objects, err = render.Relabelled(desired.Objects, d.model.Settings.Metadata, d.Goal.Settings.Metadata); err != nil {
		return desired, err
	}
	outside, err := d.clusterHalfOf(ctx, d.model)
	desired.Objects = append(desired.Objects, outside...)
	return desired, err
}

// keepOwnPrerequisites leaves as it is each component that was someone else's then, and has had to be installed since.
func (d *Desirer) keepOwnPrerequisites(desired *Desired) {
	installed := d.snapshot.History.Installed()
	if installed == nil {
		return
	}
	desired.Components = slices.Clone(desired.Components)
	for i, then := range desired.Components {
		now := installed.Component(then.Name)
		if !then.IsProvided || now == nil || now.IsProvided {
			continue
		}
		desired.Components[i] = *now
		for _, e := range installed.Installs().Entries {
			if e.Component == then.Name {
				desired.Objects, desired.ComponentOf[e.Manifest.ID()] = append(desired.Objects, e.Manifest), e.Component
			}
		}
	}
}

// clusterHalfOf is, for a run of both halves, what lay outside the namespace when a revision of the namespace half was made.
func (d *Desirer) clusterHalfOf(ctx context.Context, half *record.Revision) ([]object.Object, error) {
	s := d.snapshot
	if s.Scope != "" || half.Scope != record.NamespaceScope {
		return nil, nil
	}
	fits := func(r *record.Revision) bool {
		return r.Status == record.Complete && r.Action != record.Uninstall && r.Scope != record.NamespaceScope && r.IsOf(half.Version, half.Source)
	}
	for _, other := range []snapshot.Partner{*s.Partner, {Installation: s.Installation, History: s.History}} {
		candidates := slices.DeleteFunc(slices.Clone(other.History.Revisions), func(r *record.Revision) bool { return !fits(r) })
		if len(candidates) == 0 {
			continue
		}
		// The cluster half finishes after the other, with the same settings as it began.
		for _, r := range slices.Backward(candidates) {
			loaded, err := d.cluster.Revision(ctx, other.Installation, r)
			if err != nil {
				return nil, err
			}
			if r == candidates[0] || loaded.Settings.Equal(half.Settings) || r.Started.Before(half.Started) {
				return slices.DeleteFunc(fromRecord(loaded).Objects, func(o object.Object) bool { return o.Namespace() == s.Target().Namespace }), nil
			}
		}
	}
	return d.objectsOfClusterHalf(), nil
}

// irreversibleVersion is the first version after one, and up to another, from which the vendor says there is no way back. It may be "".
func irreversibleVersion(b *bundle.Bundle, from, to string) string {
	for _, v := range b.Versions {
		if v.Irreversible && bundle.Newer(v.Name, from) && !bundle.Newer(v.Name, to) {
			return v.Name
		}
	}
	return ""
}

// withIrreversible notes such a version among those that an upgrade passes, or that a rollback takes back.
func (g Goal) withIrreversible(b *bundle.Bundle, h *record.History) Goal {
	if g.Action != record.Rollback {
		g.Irreversible = cmp.Or(irreversibleVersion(b, g.From, g.Version), irreversibleVersion(b, g.Version, g.From))
		return g
	}
	g.Irreversible = irreversibleVersion(b, g.Version, h.Latest().Version)
	for _, r := range h.Revisions {
		isStillInForce := r.Number > g.Restores && bundle.Newer(r.Irreversible, g.Version) && !bundle.Newer(r.Irreversible, h.Latest().Version)
		if isStillInForce {
			g.Irreversible = r.Irreversible
		}
	}
	return g
}
