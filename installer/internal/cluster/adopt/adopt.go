// Package adopt finds out what the objects that another tool installed came from, so that the
// operator's settings and edits can be told from the vendor's manifests.
package adopt

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// Version is one of the bundle's versions, as the run's settings render it.
type Version struct {
	Name    string
	Objects []object.Object
}

// Sources holds the manifests that live objects may have come from.
type Sources struct {
	// Version is the one that is installed. It is zero if that is none of the bundle's.
	Version Version

	vendors map[object.ID]object.Object
	// applied holds what Helm applied: several for an object if an upgrade has failed part of the way.
	applied map[object.ID][]object.Object
	// unconfigured holds, for the objects of a release that was given values, what its chart makes without them.
	// It holds nil where that is not known.
	unconfigured map[object.ID]object.Object
	// trustsHelm is set if what Helm applied counts as the vendor's.
	trustsHelm bool
}

// NewSources indexes what Helm has stored.
func NewSources(releases []Stored) *Sources {
	s := &Sources{applied: map[object.ID][]object.Object{}, unconfigured: map[object.ID]object.Object{}}
	for _, release := range releases {
		for _, o := range release.Manifests {
			s.applied[o.ID()] = append(s.applied[o.ID()], o)
			if len(release.Values) > 0 {
				s.unconfigured[o.ID()] = nil
			}
		}
		for _, o := range release.Defaults {
			s.unconfigured[o.ID()] = o
		}
	}
	return s
}

// Assume takes a version for the one that is installed.
func (s *Sources) Assume(v Version) {
	s.Version, s.vendors = v, map[object.ID]object.Object{}
	for _, o := range v.Objects {
		s.vendors[o.ID()] = o
	}
}

// Applied reports whether Helm has applied an object.
func (s *Sources) Applied(id object.ID) bool { return s.applied[id] != nil }

// TrustHelm takes what Helm applied for the vendor's manifests, because the run keeps the values that made them.
func (s *Sources) TrustHelm() { s.trustsHelm = true }

// Objects lists the manifests of the old installation, less hooks. A namespace that a manifest leaves out is "".
func (s *Sources) Objects() []object.Object {
	all := maps.Clone(s.vendors)
	if all == nil {
		all = map[object.ID]object.Object{}
	}
	for id, manifests := range s.applied {
		all[id] = manifests[0]
	}
	maps.DeleteFunc(all, func(_ object.ID, o object.Object) bool { return len(o.Hooks())+len(o.HelmHooks()) > 0 })
	return slices.SortedFunc(maps.Values(all), func(a, b object.Object) int { return a.ID().Compare(b.ID()) })
}

// Base is the manifest that a live object came from, or nil if that is not known. Unless it is the
// vendor's, it may hold settings of the operator's.
func (s *Sources) Base(live object.Object) (base object.Object, vendors bool) {
	if manifest := s.vendors[live.ID()]; manifest != nil {
		return manifest, true
	}
	if s.trustsHelm && s.applied[live.ID()] != nil {
		return s.lastApplied(live), true
	}
	base, configured := s.unconfigured[live.ID()]
	if !configured {
		base = s.lastApplied(live)
	}
	return base, false
}

// lastApplied is what Helm or kubectl last sent of an object, or nil.
func (s *Sources) lastApplied(live object.Object) object.Object {
	candidates := s.applied[live.ID()]
	if candidates == nil {
		applied, _ := object.Decode([]byte(live.Annotation(object.LastAppliedAnnotation)))
		if applied == nil {
			return nil
		}
		return applied.With(live.Get("metadata", "namespace"), "metadata", "namespace")
	}
	return slices.MinFunc(candidates, func(a, b object.Object) int { return edits(a, live) - edits(b, live) })
}

func edits(base, live object.Object) int { return len(merge.Edits(base, live, nil)) }
