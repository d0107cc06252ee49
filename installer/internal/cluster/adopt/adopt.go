// Package adopt finds out what another tool last applied, so that edits made since then can be told apart.
package adopt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// Release names a Helm release.
type Release struct{ Namespace, Name string }

// Retire says how to make Helm forget the release without deleting its objects.
func (r Release) Retire() string {
	return fmt.Sprintf("Helm still lists release '%s'. Do not run 'helm uninstall', which would delete the objects. "+
		"Its Secrets are needed until the adoption has completed; then retire it with: kubectl delete secret -n %s -l owner=helm,name=%s", r.Name, r.Namespace, r.Name)
}

// Sources holds the manifests that live objects may have come from.
type Sources struct {
	// manifests holds several for an object if a Helm upgrade has failed part of the way, the newest first.
	manifests map[object.ID][]object.Object
}

// ReleaseOf is the Helm release that an object names, or the zero Release.
func ReleaseOf(o object.Object) Release {
	return Release{o.Annotation("meta.helm.sh/release-namespace"), o.Annotation("meta.helm.sh/release-name")}
}

// Objects lists the objects that the sources hold, less hooks. A namespace that a manifest leaves out is "".
func (s *Sources) Objects() []object.ID {
	ids := slices.SortedFunc(maps.Keys(s.manifests), object.ID.Compare)
	return slices.DeleteFunc(ids, func(id object.ID) bool { return len(s.manifests[id][0].Hooks()) > 0 })
}

// NewSources indexes the manifests of Helm releases, the newest first. given are manifests that
// the operator vouches for, and win over any other.
func NewSources(stored, given []object.Object) *Sources {
	s := &Sources{manifests: map[object.ID][]object.Object{}}
	for _, o := range stored {
		s.manifests[o.ID()] = append(s.manifests[o.ID()], o)
	}
	for _, o := range given {
		s.manifests[o.ID()] = []object.Object{o}
	}
	return s
}

// Base is the manifest that a live object came from, or nil if that is not known.
func (s *Sources) Base(live object.Object) object.Object {
	id := live.ID()
	candidates := s.manifests[id]
	if id.Namespace = ""; candidates == nil {
		candidates = s.manifests[id]
	}
	if applied, _ := object.Decode([]byte(live.Annotation(object.LastAppliedAnnotation))); candidates == nil && applied != nil {
		candidates = []object.Object{applied}
	}
	if candidates == nil {
		return nil
	}
	edits := func(base object.Object) int { return len(merge.Edits(base, live, nil)) }
	nearest := slices.MinFunc(candidates, func(a, b object.Object) int { return edits(a) - edits(b) })
	return nearest.With(live.Get("metadata", "namespace"), "metadata", "namespace")
}
