package desire

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file keeps the live generated values through a rollback, since a database knows the current password.

// withLiveValuesRestored puts them in the objects of the revision that is restored.
func (d *Desirer) withLiveValuesRestored(desired Desired, live snapshot.Objects) Desired {
	restored := d.model.Generated
	store := d.withoutUnwrittenRenewals(desired.Generated, live).Restoring(restored, d.Goal.Now)
	store = store.Rotating(d.rotationsToAdopt(store, replacedIn(desired.Objects, store.Since(restored)), live))
	store = store.Rotating(d.rotationsLookedUp(store, desired.Objects, live))
	desired.Generated = store

	current := replacedIn(desired.Objects, store.Since(restored))
	for i, o := range current {
		if o.Traits().HoldsKeys && !object.Equal(o, desired.Objects[i]) {
			desired.Findings = append(desired.Findings, finding.Notice(code.ValueKept, o.ID(), "keeps its current generated values, where revision %d had others", d.model.Number))
		}
		current[i] = render.WithRenewals(o, store)
	}
	desired.Objects = current
	return desired
}

func replacedIn(objects []object.Object, replacements []generated.Replacement) []object.Object {
	substitution, replaced := generated.NewSubstitution(replacements), make([]object.Object, len(objects))
	for i, o := range objects {
		replaced[i] = substitution.In(o)
	}
	return replaced
}

// withoutUnwrittenRenewals forgets the values that a failed run has made anew, if none of them has reached the cluster.
func (d *Desirer) withoutUnwrittenRenewals(store generated.Store, live snapshot.Objects) generated.Store {
	settled := d.settledValues()
	pending := store.Since(settled)
	if len(pending) == 0 || d.snapshot.History.Completed() == nil {
		return store
	}
	var sought []generated.Sought
	for _, r := range pending {
		sought = append(sought, generated.Sought{Text: r.New, At: r.At})
	}
	if len(generated.NewSearch(sought).Landings(slices.Collect(maps.Values(liveObjects(live)))...)) > 0 {
		return store
	}
	store.Replaced, store.Renewals = settled.Replaced, settled.Renewals
	return store.With(settled.Values)
}

// rotationsLookedUp finds those that a chart has looked up into a revision of an earlier format, which did not note them.
func (d *Desirer) rotationsLookedUp(store generated.Store, restored []object.Object, live snapshot.Objects) []generated.Replacement {
	latest := d.snapshot.History.Latest()
	if !latest.IsOfEarlierFormat() || !object.Equal(latest.Settings.Values, d.model.Settings.Values) {
		return nil
	}
	owners := store.ByText()
	return slices.DeleteFunc(store.Search().ReadBack(restored, liveObjects(live)), func(r generated.Replacement) bool {
		_, isAnothers := owners[r.New]
		return isAnothers || !generated.IsKey(r.At[0]) || store.Values[owners[r.Old]].Family.IsDerived()
	})
}
