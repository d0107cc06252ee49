package desire

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/option"
)

// spareLiveValues sees to it that a newly generated value overwrites no live one. Where the
// value stands alone in a Secret or a ConfigMap, the live one is stored in its place, so that all
// that uses it agrees. Where it is part of a text, that text stays as it is.
func spareLiveValues(ctx context.Context, r rendering, draft Desired, live snapshot.Objects) (Desired, error) {
	fresh := slices.DeleteFunc(draft.Generated.Keys(), func(key generated.Key) bool {
		return r.Generated.Has(key) || draft.Generated.Values[key].Joins(r.Generated)
	})
	if len(fresh) == 0 {
		return draft, nil
	}
	differing := differingKeys(draft.Objects, live)
	store, unrecovered := recoverValues(draft, live, fresh, differing)
	if len(differing) == 0 && len(unrecovered) == len(fresh) {
		return draft, nil
	}
	desired, err := r.with(store).run(ctx)
	if err != nil {
		return desired, err
	}
	// Generating the rest once more shows which texts hold them. A hash is not held: it has to follow its password.
	unrecovered = slices.DeleteFunc(unrecovered, func(key generated.Key) bool { return store.Values[key].Family.IsDerived() })
	other, err := r.with(desired.Generated.Without(unrecovered...)).run(ctx)
	if err != nil {
		return desired, err
	}
	twins := object.ByID(other.Objects)
	desired.HeldKeys = map[object.ID][]string{}
	for _, d := range differingKeys(desired.Objects, live) {
		if twin := twins[d.object]; twin != nil && dataOf(twin).Str(d.key) != d.rendered {
			desired.HeldKeys[d.object] = append(desired.HeldKeys[d.object], d.key)
		}
	}
	return desired, nil
}

// recoverValues puts the live values in the place of fresh ones, and lists the keys for which it has found none.
func recoverValues(draft Desired, seen snapshot.Objects, fresh []generated.Key, differing []differingKey) (generated.Store, []generated.Key) {
	liveFor := liveValues(differing)
	texts := sync.OnceValue(func() []differingText { return differingTexts(draft.Objects, seen) })
	recovered := map[generated.Key]generated.Value{}
	var unrecovered []generated.Key
	for _, key := range fresh {
		value := draft.Generated.Values[key]
		live := object.MapLeaves(value.Data, func(v any) any {
			text, _ := v.(string)
			switch {
			case text == "":
				return v
			case value.Family == generated.Named:
				return cmp.Or(liveFor[text], text)
			default:
				return cmp.Or(liveCounterpart(texts(), text), text)
			}
		})
		if object.Equal(live, value.Data) {
			unrecovered = append(unrecovered, key)
		} else {
			value.Data = live
			recovered[key] = value
		}
	}
	return draft.Generated.With(recovered), unrecovered
}

// heldWarnings names the texts that keep a live value at the cost of whatever else a chart has changed in them.
func heldWarnings(held map[object.ID][]string) []finding.Finding {
	var found []finding.Finding
	for _, id := range slices.SortedFunc(maps.Keys(held), object.ID.Compare) {
		f := finding.Warning(code.ValueNotRecovered, id, "keeps its live %s as an edit, because a generated value in it cannot be read back", strings.Join(held[id], ", "))
		found = append(found, f.WithRemedy("before you change a value that this text holds, give the live one as a value of the chart, or make it anew with %s", option.Regenerate.Is(id.Ref())))
	}
	return found
}

// differingKey is a data key that has one value in the manifest and another in the cluster.
type differingKey struct {
	object              object.ID
	key, rendered, live string
}

func differingKeys(manifests []object.Object, seen snapshot.Objects) []differingKey {
	var found []differingKey
	for _, manifest := range manifests {
		live := seen[manifest.ID()].Live
		if live == nil || !manifest.Traits().HoldsKeys {
			continue
		}
		data := dataOf(manifest)
		for _, key := range object.Keys(data) {
			if value := live.Str("data", key); value != "" && value != data.Str(key) {
				found = append(found, differingKey{manifest.ID(), key, data.Str(key), value})
			}
		}
	}
	return found
}

func dataOf(o object.Object) object.Object { return shape.Of(o, nil).Normalize(o).Map("data") }

// liveValues maps each rendered value to the live one in its place. A Secret's count in base64 and as text.
func liveValues(keys []differingKey) map[string]string {
	liveFor := map[string]string{}
	for _, d := range keys {
		liveFor[d.rendered] = d.live
		if !d.object.Traits().HoldsSecrets {
			continue
		}
		rendered, _ := base64.StdEncoding.DecodeString(d.rendered)
		if live, _ := base64.StdEncoding.DecodeString(d.live); utf8.Valid(live) {
			liveFor[string(rendered)] = string(live)
		}
	}
	return liveFor
}
