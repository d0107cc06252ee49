package desire

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file stores, in place of a newly drawn value, the one that is there already.

// existingTwins maps each object to its live state or, if it is missing and is to get a new value, to its last manifest.
func (d *Desirer) existingTwins(ctx context.Context, draft Desired, stored generated.Store, live snapshot.Objects) (map[object.ID]object.Object, error) {
	twins := liveObjects(live)
	someAreMissing := slices.ContainsFunc(draft.Objects, func(o object.Object) bool { return o.Traits().HoldsSecrets && twins[o.ID()] == nil })
	if !someAreMissing || len(draft.Generated.NewerThan(stored).Values) == 0 {
		return twins, nil
	}
	recorded, err := d.lastSecrets(ctx)
	maps.Copy(recorded, twins)
	return recorded, err
}

// readBack is a draft's store, with what some objects have in the places of its new values.
func readBack(draft Desired, stored generated.Store, existing map[object.ID]object.Object) generated.Store {
	fresh := draft.Generated.NewerThan(stored)
	if len(fresh.Values) == 0 {
		return draft.Generated
	}
	isTaken := takenTexts(draft, stored)
	found := map[string]string{}
	for _, r := range fresh.Search().ReadBack(draft.Objects, existing) {
		if found[r.Old] == "" && !isTaken(r) {
			found[r.Old] = r.New
		}
	}
	recovered := map[generated.Key]generated.Value{}
	unread := sets.New[generated.Place]()
	for key, drawn := range fresh.Values {
		value := drawn.WithTexts(found)
		if object.Equal(value.Data, drawn.Data) {
			unread.Insert(value.Places...)
			continue
		}
		if own, other := drawn.Certificate(), value.Certificate(); own != nil && other != nil {
			value.ByHand = own.Issuer.CommonName != other.Issuer.CommonName
		}
		recovered[key] = value
	}
	for key, value := range recovered {
		// A hash is all that is left of a password which stands nowhere else.
		if value.Family.IsDerived() && unread.HasAny(value.Places...) {
			value.ByHand = true
			recovered[key] = value
		}
	}
	return draft.Generated.With(recovered)
}

// takenTexts matches what the store knows as another's value. A bundle's own templates may give one a new name.
func takenTexts(draft Desired, stored generated.Store) func(generated.Replacement) bool {
	owners := stored.ByText()
	inUse := sync.OnceValue(func() generated.Landings { return stored.Landings(draft.Objects...) })
	return func(r generated.Replacement) bool {
		key, isKnown := owners[r.New]
		isRenamed := isKnown && stored.Values[key].Family == generated.Named && generated.IsKey(r.At[0]) && len(inUse()[r.New]) == 0
		return isKnown && !isRenamed
	}
}

// standIns finds what existing objects have in place of the texts that a bundle's own templates make of a new value, such as its hash.
func (d *Desirer) standIns(ctx context.Context, desired Desired, stored generated.Store, existing map[object.ID]object.Object) []generated.Replacement {
	unseen := namedValuesUnseen(desired.Generated.NewerThan(stored), desired.Objects)
	someExist := slices.ContainsFunc(desired.Objects, func(o object.Object) bool { return o.Traits().HoldsKeys && existing[o.ID()] != nil })
	if len(unseen) == 0 || !someExist {
		return nil
	}
	other := d.rendering().with(desired.Generated.ToMakeAnew(unseen...)).try(ctx)
	var sought []generated.Sought
	for _, r := range generated.Consequences(desired.Objects, slices.Collect(maps.Values(other)), nil) {
		if !r.At[0].IsAnnotation() {
			sought = append(sought, generated.Sought{Text: r.Old, At: r.At})
		}
	}
	return generated.NewSearch(sought).ReadBack(desired.Objects, existing)
}

// namedValuesUnseen lists the values of a bundle's own templates that no object holds as they are.
func namedValuesUnseen(store generated.Store, objects []object.Object) []generated.Key {
	landings := store.Landings(objects...)
	return slices.DeleteFunc(store.Keys(), func(key generated.Key) bool {
		return store.Values[key].Family != generated.Named || len(landings.Of(store.Values[key])) > 0
	})
}

// withValuesLookedUp adds the values that a chart has drawn under another tool, or before they were tracked, and that it now only looks up.
func (d *Desirer) withValuesLookedUp(ctx context.Context, desired Desired, existing map[object.ID]object.Object) generated.Store {
	latest := d.snapshot.History.Latest()
	mayLackSome := latest == nil || latest.IsOfEarlierFormat() || d.Goal.Adopts || len(d.request.Regenerate) > 0
	if !desired.ReadsCluster || !mayLackSome {
		return desired.Generated
	}
	afresh, refusal := d.renderAfresh(ctx, desired.Generated, desired)
	if refusal != nil {
		return desired.Generated
	}
	learned := readBack(afresh, desired.Generated, existing).NewerThan(desired.Generated).Values
	maps.DeleteFunc(learned, func(key generated.Key, value generated.Value) bool {
		return object.Equal(value.Data, afresh.Generated.Values[key].Data)
	})
	return desired.Generated.With(learned)
}

// renderAfresh renders as if the installation's Secrets and ConfigMaps did not exist, so that a chart draws each value that it would look up.
func (d *Desirer) renderAfresh(ctx context.Context, store generated.Store, desired Desired) (Desired, error) {
	own := object.ByID(slices.Concat(desired.Objects, d.recordedManifests()))
	r := d.rendering().with(store).blindTo(func(id object.ID) bool { return id.Traits().HoldsKeys && own[id] != nil })
	made, err := r.run(ctx)
	if err == nil || r.RunInfo == nil {
		return made, err
	}
	// Many charts refuse to generate a password in an upgrade.
	r.RunInfo = r.RunInfo.AsInstall()
	return r.run(ctx)
}

// holdingUntraced keeps the existing content of a key that is one random word, too short or too changed to be traced to its draw.
func (d *Desirer) holdingUntraced(ctx context.Context, desired Desired, stored generated.Store, existing map[object.ID]object.Object) (store generated.Store, holds bool) {
	store = desired.Generated
	if len(store.Draws) <= len(stored.Draws) {
		return store, false
	}
	differing := generated.Fields(slices.DeleteFunc(slices.Clone(desired.Objects), func(o object.Object) bool { return !o.Traits().HoldsKeys || existing[o.ID()] == nil })...)
	theirs := generated.Fields(slices.Collect(maps.Values(existing))...)
	search := store.Search()
	maps.DeleteFunc(differing, func(at object.Place, text string) bool {
		isOneWord := !strings.ContainsAny(strings.Join(generated.Layers(text), ""), " \n:")
		return !generated.IsKey(at) || theirs[at] == "" || theirs[at] == text || !isOneWord || len(search.TextsIn(at, text)) > 0
	})
	if len(differing) == 0 {
		return store, false
	}
	const trials = 3
	for range trials {
		trial := store
		trial.Seed, trial.Draws = rand.Text(), stored.Draws
		other := generated.Fields(slices.Collect(maps.Values(d.rendering().with(trial).try(ctx)))...)
		for at, text := range differing {
			if otherText, isThere := other[at]; isThere && otherText != text {
				store, holds = store.Holding(at, text, theirs[at]), true
			}
		}
	}
	return store, holds
}
