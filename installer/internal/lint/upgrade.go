package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/crd"
	"github.com/davit/davit/installer/internal/document"
	"github.com/davit/davit/installer/internal/imageref"
	"github.com/davit/davit/installer/internal/object"
	"github.com/davit/davit/installer/internal/replace"
	"github.com/davit/davit/installer/internal/shape"
)

// newestMinor is the Kubernetes whose rules of immutability apply.
const newestMinor = 34

// checkUpgrade tells what the installer will do between two consecutive versions, from its own tables.
func (l *linter) checkUpgrade(from, to *release) {
	if from == nil {
		return
	}
	if err := imageref.CheckCollisions(slices.Concat(from.Images, to.Images)); err != nil && imageref.CheckCollisions(from.Images) == nil && imageref.CheckCollisions(to.Images) == nil {
		l.add(Warning, to.Manifests[0].Position, "upgrading from %s: %v", from.source.Version.Name, err)
	}
	before := map[object.ID]object.Object{}
	for _, o := range from.Objects() {
		before[o.ID()] = o
	}
	for _, m := range to.Manifests {
		was, is := before[m.Object.ID()], m.Object
		if was == nil || len(is.Hooks()) > 0 || object.Equal(was, is) {
			continue
		}
		subject := fmt.Sprintf("upgrading from %s: %s", from.source.Version.Name, is.ID())
		form := shape.Of(is, nil)
		switch change := replace.Of(form.Normalize(was), form.Normalize(is), newestMinor); {
		case change.Way == replace.Never:
			l.add(Warning, l.field(m, change.Field), "%s cannot change %s and is never replaced, so the upgrade will stop", subject, change.Field)
		case change.Replaces():
			l.add(Note, l.field(m, change.Field), "%s will be replaced, because %s changes%s", subject, change.Field, strings.TrimSuffix("; "+change.Warning, "; "))
		}
		if is.Type() == object.CRD {
			l.checkDefinition(subject, was, m)
		}
	}
}

func (l *linter) checkDefinition(subject string, was object.Object, m document.Manifest) {
	if stored := crd.Storage(was); !slices.Contains(crd.Versions(m.Object), stored) {
		l.add(Note, m.Position, "%s drops its stored version %s, so every object will be migrated", subject, stored)
	}
	for _, passage := range crd.Passages(was, m.Object, []string{crd.Storage(was)}) {
		for _, n := range passage.Narrowings {
			outcome := "the upgrade will stop where a stored object is harmed"
			if (crd.Harm{Field: n.Path}).InStatus() {
				outcome = "the upgrade will warn where a stored object is harmed"
			}
			l.add(Warning, l.field(m, "openAPIV3Schema."+n.Path), "%s narrows in %s: %s; %s", subject, passage.To, n, outcome)
		}
	}
}
