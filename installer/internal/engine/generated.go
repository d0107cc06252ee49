package engine

import (
	"encoding/base64"
	"unicode/utf8"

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
	liveFor := liveValues(differingKeys(in.Desired.Objects, in.Objects))
	if len(liveFor) == 0 {
		return in.Desired, nil
	}

	// once has every value, and recovered lacks the fresh ones for which nothing live was found.
	once, recovered := in.Desired.Once.Clone(), in.Desired.Once.Clone()
	for _, key := range fresh {
		once[key] = object.MapLeaves(once[key], func(v any) any {
			if text, isText := v.(string); isText && text != "" && liveFor[text] != "" {
				return liveFor[text]
			}
			return v
		})
		recovered[key] = once[key]
		if object.Equal(once[key], in.Desired.Once[key]) {
			delete(recovered, key)
		}
	}
	desired, err := renderDesired(in, source, once)
	if err != nil {
		return desired, err
	}

	// Generating the rest once more shows which texts hold them.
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

func freshKeys(now, stored object.Object) []string {
	var fresh []string
	for _, key := range object.Keys(now) {
		if _, wasStored := stored[key]; !wasStored {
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
