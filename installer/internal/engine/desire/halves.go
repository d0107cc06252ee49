package desire

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about what the two halves of an installation take from each other.

// withOtherHalf completes a goal with what the other half knows. The cluster half takes no settings from the namespace.
func (g Goal) withOtherHalf(req request.Request, s snapshot.Snapshot) Goal {
	switch {
	case s.Scope == record.NamespaceScope && !s.History.NoteIsStale():
		g.Generated = g.Generated.Under(s.History.Note.Generated)
	case s.Scope == record.ClusterScope && s.RanWholeLast() && s.Partner.History.Installed() != nil && req.Command == request.Install:
		g.Action, g.From = record.Upgrade, s.Partner.History.Installed().Version
	case s.Scope == "" && !s.RanWholeLast():
		g.Generated = g.Generated.Under(s.Partner.History.Latest().Generated)
	}
	return g
}

// SettingsOfBothHalves lays the namespace half's over the cluster half's, for a whole run that has a partner.
func SettingsOfBothHalves(s snapshot.Snapshot) (both settings.Settings) {
	for _, h := range []*record.History{s.Partner.History, s.History} {
		if latest := h.Latest(); latest != nil {
			both = request.Joined(both, latest.Settings)
		}
	}
	return both
}

// objectsOfClusterHalf is what that has installed, for a whole run that goes by a revision of the namespace half.
func (d *Desirer) objectsOfClusterHalf() []object.Object {
	s := d.snapshot
	if s.Scope != "" || d.model.Scope != record.NamespaceScope || s.Partner.History.Active() == nil {
		return nil
	}
	return fromRecord(s.Partner.History.Active()).Objects
}

// withValuesOfWholeRun lets the cluster half go on with the generated values of a run of both halves. They come from
// a record that the namespace's users can write, so they may fill the places of generated values, and add nothing.
// It also returns all the values that count as stored.
func (d *Desirer) withValuesOfWholeRun(ctx context.Context, draft Desired, live snapshot.Objects) (Desired, generated.Store, error) {
	s, stored := d.snapshot, d.Goal.Generated
	if s.Scope != record.ClusterScope {
		return draft, stored, nil
	}
	if len(d.request.Regenerate) > 0 {
		return draft, stored, fmt.Errorf("%s may concern both halves; run it without %s", option.Regenerate, option.Scope)
	}
	whole := s.Partner.History.Latest()
	hasWrittenOutside := slices.ContainsFunc(slices.Collect(maps.Values(live)), func(seen snapshot.Observed) bool {
		return seen.Live.Mark().Install == s.Target().String() && s.Covers(seen.Live.ID())
	})
	if !hasWrittenOutside || !s.RanWholeLast() || whole == nil || whole.Generated.IsZero() {
		return draft, stored, nil
	}
	stored = stored.Under(whole.Generated)
	desired, err := d.rendering().with(stored).run(ctx)
	if err == nil && !maps.Equal(placesInScope(s, desired.Objects), placesInScope(s, draft.Objects)) {
		err = fmt.Errorf("the generated values in the record of namespace %s change more than generated values can; "+
			"find out who has written it, and run without %s once it is right", s.Target().Namespace, option.Scope)
	}
	return desired, stored, err
}

func placesInScope(s snapshot.Snapshot, objects []object.Object) map[object.Place]bool {
	places := map[object.Place]bool{}
	for at := range generated.Fields(objects...) {
		if s.Covers(at.Object) {
			places[at] = true
		}
	}
	return places
}

// DigestOutside covers the objects of the cluster half. It leaves out Secrets, whose values a digest might give away.
func DigestOutside(objects []object.Object, namespace string) string {
	outside := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return o.Namespace() == namespace || o.Traits().HoldsSecrets })
	slices.SortStableFunc(outside, func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
	return object.Digest(outside)[:32]
}
