package adopt

import (
	"cmp"
	"path"
	"slices"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// fit is how far live objects are from a version.
type fit struct{ missing, differences int }

func (f fit) compare(other fit) int {
	return cmp.Or(f.missing-other.missing, f.differences-other.differences)
}

// Recognise assumes the version whose images and objects the live ones have, whatever was added to them.
// Of several it takes the nearest, and of those the newest. taken are the objects to adopt, and
// lookUp finds any live object that is known.
func (s *Sources) Recognise(versions []Version, taken []object.Object, lookUp func(object.ID) (live object.Object, known bool)) {
	isTaken := map[object.ID]bool{}
	for _, live := range taken {
		isTaken[live.ID()] = true
	}
	var best *fit
	for _, v := range versions {
		if f, fits := s.fitOf(v, isTaken, lookUp); fits && (best == nil || f.compare(*best) <= 0) {
			best = &f
			s.Assume(v)
		}
	}
}

func (s *Sources) fitOf(v Version, isTaken map[object.ID]bool, lookUp func(object.ID) (object.Object, bool)) (f fit, fits bool) {
	shared, workloads, contradicted := 0, 0, false
	for _, manifest := range v.Objects {
		live, known := lookUp(manifest.ID())
		comesAndGoes := len(manifest.Hooks()) > 0 || manifest.Traits().RunsToCompletion
		switch {
		case !known || comesAndGoes:
		case live == nil:
			f.missing++
		case isTaken[manifest.ID()]:
			// An image that was changed since the last apply is an edit, and says nothing of the version.
			applied := s.lastApplied(live)
			if applied == nil {
				applied = live
			}
			if !hasImages(live, manifest) && !hasImages(applied, manifest) {
				return f, false
			}
			shared, workloads = shared+1, workloads+min(1, len(manifest.PodSpecPath()))
			contradicted = contradicted || !onlyAddsTo(manifest, applied)
			f.differences += len(differences(manifest, live))
		}
	}
	// Without images to go by, the objects themselves must be the version's.
	return f, shared > 0 && (workloads > 0 || !contradicted)
}

// hasImages reports whether an object runs every image of a manifest, from whatever registry.
func hasImages(o, manifest object.Object) bool {
	running := imageNames(o)
	return !slices.ContainsFunc(imageNames(manifest), func(name string) bool { return !slices.Contains(running, name) })
}

func imageNames(o object.Object) []string {
	var names []string
	for _, container := range o.Containers() {
		names = append(names, path.Base(container.Str("image")))
	}
	return names
}

func onlyAddsTo(manifest, applied object.Object) bool {
	return !slices.ContainsFunc(differences(manifest, applied), func(e merge.Edit) bool { return e.Bundle != nil })
}

// differences compares content alone: who wrote a field says nothing of which version it is from.
func differences(manifest, live object.Object) []merge.Edit {
	return merge.Edits(manifest, live.With(nil, "metadata", "managedFields"), nil)
}
