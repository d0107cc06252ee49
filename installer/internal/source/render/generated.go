package render

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file holds two things that are stored beside the generated values, and that change what is rendered.

// Keys among the values that are generated once. They are part of the record's format.
const (
	heldKey        = "davit/held"
	regeneratedKey = "davit/regenerated"
)

// IsGenerated tells the key of a generated value from those of this file.
func IsGenerated(key string) bool { return key != heldKey && key != regeneratedKey }

// Held is a value that stands in for a rendered one, for as long as that stays the same.
// It keeps what Helm made of random values that cannot be read back, such as a checksum of them.
type Held struct {
	Place          object.Place
	Rendered, Live any
}

// WithHeld returns generated values that also hold some places.
func WithHeld(once object.Object, places []Held) object.Object {
	for _, h := range places {
		once = once.With(h.Live, heldKey, object.Digest(h.Place, h.Rendered))
	}
	return once
}

func (r *Release) hold() {
	held := r.Once.Map(heldKey)
	if held == nil {
		return
	}
	for i, m := range r.Manifests {
		if m.Object.Type() == object.CRD && m.Object.Get("spec", "conversion") == nil {
			continue // large, and made of no random values
		}
		r.Manifests[i].Object = m.Object.WithLeaves(func(at object.Place, value any) any {
			if live, isHeld := held[object.Digest(at, value)]; isHeld {
				return live
			}
			return value
		})
	}
}

// WithRegenerated returns generated values under which the pods that read an object roll once more.
func WithRegenerated(once object.Object, id object.ID) object.Object {
	return once.With(once.Int(regeneratedKey, id.LongRef())+1, regeneratedKey, id.LongRef())
}

func (r *Release) rollReaders() {
	counts := r.Once.Map(regeneratedKey)
	for i, m := range r.Manifests {
		if counts == nil || len(m.Object.Traits().Dependents) == 0 {
			continue
		}
		read := maps.Clone(counts)
		maps.DeleteFunc(read, func(ref string, _ any) bool {
			return !slices.ContainsFunc(m.Object.PodInputs(), func(id object.ID) bool { return id.LongRef() == ref })
		})
		if len(read) > 0 {
			r.Manifests[i].Object = m.Object.With(object.Digest(read)[:16], "spec", "template", "metadata", "annotations", object.RegeneratedAnnotation)
		}
	}
}
