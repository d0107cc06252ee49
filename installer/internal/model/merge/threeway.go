package merge

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// sides are the versions of one value. Prior is next as the previous values would render it.
type sides struct{ base, next, theirs, prior any }

func (s sides) child(key string) sides {
	return sides{object.AsMap(s.base)[key], object.AsMap(s.next)[key], object.AsMap(s.theirs)[key], object.AsMap(s.prior)[key]}
}

// forced reports whether the operator has asked for next by changing a value.
func (s sides) forced() bool { return !object.Equal(s.prior, s.next) }

// wanted reports whether the value should exist even if nothing is left in it.
func (s sides) wanted() bool {
	if s.base == nil {
		return s.next != nil || s.theirs != nil
	}
	return s.next != nil && s.theirs != nil
}

// merger merges two changes to one base.
type merger struct {
	policy Policy
	// overlay is set for the last step, in which "theirs" is the live object and what it
	// has beyond the base is the server's work.
	overlay   bool
	conflicts []Edit
}

func (m *merger) merge(at place, s sides) any {
	switch {
	case object.Equal(s.base, s.next) && (m.overlay || !s.forced()), object.Equal(s.next, s.theirs):
		return s.theirs
	case object.Equal(s.base, s.theirs) && (!m.overlay || !divisible(at, s) || at.isSchema()):
		return s.next
	case !divisible(at, s):
		return m.resolve(at, s)
	case allMaps(s.base, s.next, s.theirs):
		return m.mergeMaps(at, s)
	}
	return m.mergeLists(at, s)
}

// isSchema matches a CRD's schema, in which a server fills in nothing, and which is too large to walk for no reason.
func (at place) isSchema() bool { return at.field.name == "openAPIV3Schema" }

// divisible reports whether the value merges part by part.
func divisible(at place, s sides) bool {
	removed := s.base != nil && (s.next == nil || s.theirs == nil)
	if removed && !at.container() || wholeLists[at.field] {
		return false
	}
	return allMaps(s.base, s.next, s.theirs) || allLists(s.base, s.next, s.theirs)
}

func (m *merger) mergeMaps(at place, s sides) any {
	out := map[string]any{}
	u := units[at.shape.Name]
	members, whole := m.mergeUnit(at, u, s)
	maps.Copy(out, members)
	for _, key := range object.Keys(object.AsMap(s.base), object.AsMap(s.next), object.AsMap(s.theirs)) {
		if whole && u.has(key) {
			continue
		}
		var v any
		switch child := at.child(key); {
		case m.overlay:
			v = overlaid(child, s, m.merge(child, s.child(key)))
		case agree(at, s, key):
			v = s.child(key).next
		default:
			v = m.merge(child, s.child(key))
		}
		if v != nil {
			out[key] = v
		}
	}
	return at.collapse(out, len(out), s.wanted())
}

// agree reports whether both sides have changed a field to what the server takes for one value.
func agree(at place, s sides, key string) bool {
	c := s.child(key)
	return !object.Equal(c.base, c.next) && !object.Equal(c.base, c.theirs) &&
		object.Equal(at.significant(object.AsMap(s.next), key), at.significant(object.AsMap(s.theirs), key))
}

// overlaid corrects the merged value v of a field for what the server does with it.
func overlaid(at place, parent sides, v any) any {
	s := parent.child(at.field.name)
	if source, ok := derivedFrom[at.field]; ok && s.next == nil {
		if from := parent.child(source); !object.Equal(from.base, from.next) && !object.Equal(from.next, from.theirs) {
			return nil
		}
	}
	if defaultedTogether[at.field] && !object.Equal(s.base, s.next) {
		return s.next
	}
	derive, derived := defaults[at.field].(func(object.Object) any)
	switch {
	case derived && s.next == nil && at.isDefault(s.theirs, object.AsMap(parent.theirs)):
		return derive(object.AsMap(parent.next)) // the server fills a default in once, and never revises it
	case v == nil && (stickyFields[at.field] || at.isDefault(s.theirs, object.AsMap(parent.theirs))):
		return s.theirs
	case at.field.name == "caBundle" && !object.Equal(s.base, s.theirs) && isPlaceholder(v):
		return s.theirs
	}
	return v
}

// resolve settles a value that both sides have changed.
func (m *merger) resolve(at place, s sides) any {
	if merged, ok := m.mergeText(at, s); ok {
		return merged
	}
	image := namesImage(at.path) || !slices.Equal(imagesIn(s.next), imagesIn(s.theirs))
	switch {
	case m.overlay, s.forced() && !at.valueSetsLines(s):
		return s.next
	case at.site, m.policy == Keep, m.policy == KeepExceptImages && !image:
		return s.theirs
	case m.policy == Overwrite:
		return s.next
	}
	m.conflicts = append(m.conflicts, Edit{Path: at.path, Base: s.base, Bundle: s.next, Live: s.theirs, Image: image})
	return s.theirs
}
