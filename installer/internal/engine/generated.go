package engine

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/source/chart"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/render"
)

// spareLiveValues sees to it that a newly generated value overwrites no live one. Where the
// value stands alone in a Secret or a ConfigMap, the live one is stored in its place, so that all
// that uses it agrees. Where it is part of a text, that text stays as it is.
func spareLiveValues(in plan.Input, source *render.Source) (plan.Desired, error) {
	fresh := freshKeys(in.Desired.Once, in.Goal.Once)
	if len(fresh) == 0 {
		return in.Desired, nil
	}
	differing := differingKeys(in.Desired.Objects, in.Objects)
	once, unrecovered := recoverValues(in, fresh, differing)
	if len(differing) == 0 && len(unrecovered) == len(fresh) {
		return in.Desired, nil
	}
	desired, err := renderDesired(in, source, once)
	if err != nil {
		return desired, err
	}

	// Generating the rest once more shows which texts hold them. A hash is not held: it has to follow its password.
	recovered := desired.Once.Clone()
	maps.DeleteFunc(recovered, func(key string, _ any) bool { return slices.Contains(unrecovered, key) && !chart.IsDerived(key) })
	other, err := renderDesired(in, source, recovered)
	if err != nil {
		return desired, err
	}
	twins := byID(other.Objects)
	desired.HeldKeys = map[object.ID][]string{}
	for _, d := range differingKeys(desired.Objects, in.Objects) {
		if twin := twins[d.object]; twin != nil && dataOf(twin).Str(d.key) != d.rendered {
			desired.HeldKeys[d.object] = append(desired.HeldKeys[d.object], d.key)
		}
	}
	return desired, nil
}

// recoverValues puts the live values in the place of fresh ones, and lists the keys for which it has found none.
func recoverValues(in plan.Input, fresh []string, differing []differingKey) (once object.Object, unrecovered []string) {
	liveFor := liveValues(differing)
	texts := sync.OnceValue(func() []differingText { return differingTexts(in.Desired.Objects, in.Objects) })
	once = in.Desired.Once
	for _, key := range fresh {
		path := chart.PathOfValue(key)
		generated := once.Get(path...)
		live := object.MapLeaves(generated, func(v any) any {
			switch text, _ := v.(string); {
			case text == "":
				return v
			case chart.Made(key):
				return cmp.Or(liveCounterpart(texts(), text), text)
			default:
				return cmp.Or(liveFor[text], text)
			}
		})
		if object.Equal(live, generated) {
			unrecovered = append(unrecovered, key)
		} else {
			once = once.With(live, path...)
		}
	}
	return once, unrecovered
}

// freshKeys lists the new values that might overwrite a live one.
func freshKeys(now, stored object.Object) []string {
	var fresh []string
	for _, key := range object.Keys(now) {
		if _, wasStored := stored[key]; !wasStored && !chart.JoinsOthers(key, now, stored) {
			fresh = append(fresh, key)
		}
	}
	return fresh
}

// differingKey is a data key that has one value in the manifest and another in the cluster.
type differingKey struct {
	object              object.ID
	key, rendered, live string
}

func differingKeys(manifests []object.Object, seen map[object.ID]plan.Observed) []differingKey {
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

// heldWarnings names the texts that keep a live value at the cost of whatever else a chart has changed in them.
func heldWarnings(held map[object.ID][]string) []plan.Finding {
	var found []plan.Finding
	for _, id := range slices.SortedFunc(maps.Keys(held), object.ID.Compare) {
		f := plan.Warning(code.ValueNotRecovered, id, "keeps its live %s as an edit, because a generated value in it cannot be read back", strings.Join(held[id], ", "))
		f.Remedy = "before you change a value that this text holds, give the live one as a value of the chart, or make it anew with --regenerate=" + id.Ref()
		found = append(found, f)
	}
	return found
}
