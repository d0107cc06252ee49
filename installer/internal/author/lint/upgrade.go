package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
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
		delete(before, is.ID())
		if was == nil || len(is.Hooks()) > 0 || object.Equal(was, is) {
			continue
		}
		subject := fmt.Sprintf("upgrading from %s: %s", from.source.Version.Name, is.ID())
		form := shape.Of(is, nil)
		switch change := replace.Of(form.Normalize(was), form.Normalize(is), newestMinor); {
		case change.Way == object.Never:
			l.add(Warning, l.field(m, change.Field), "%s cannot change %s and is never replaced, so the upgrade will stop", subject, change.Field)
		case change.Replaces():
			l.add(Note, l.field(m, change.Field), "%s will be replaced, because %s changes%s", subject, change.Field, strings.TrimSuffix("; "+change.Warning, "; "))
		}
		switch is.Type() {
		case object.CRD:
			l.checkDefinition(subject, was, m)
		case object.Claim:
			l.checkClaim(subject, was, m)
		case object.Secret:
			l.checkSecret(subject, form.Normalize(was), form.Normalize(is), m)
		}
	}
	for _, m := range from.Manifests {
		if m.Object.Type() == object.CRD && before[m.Object.ID()] != nil && m.Object.Annotation(object.KeepAnnotation) != "false" {
			l.add(Note, m.Position, "upgrading to %s: %s is dropped, and will be left in place with its objects", to.source.Version.Name, m.Object.ID())
		}
	}
}

// checkClaim tells what the installer leaves to the server's dry run, since a failed expansion may be taken back.
func (l *linter) checkClaim(subject string, was object.Object, m document.Manifest) {
	from, errFrom := was.ClaimSize()
	if to, errTo := m.Object.ClaimSize(); errFrom == nil && errTo == nil && to.Cmp(from) < 0 {
		l.add(Warning, l.field(m, "spec.resources.requests.storage"), "%s cannot shrink from %s to %s, so the upgrade will stop", subject, &from, &to)
	}
}

// checkSecret finds a password that a chart has generated anew for each release.
func (l *linter) checkSecret(subject string, was, is object.Object, m document.Manifest) {
	changed := slices.DeleteFunc(object.Keys(was.Map("data")), func(key string) bool {
		return is.Get("data", key) == nil || is.Str("data", key) == was.Str("data", key)
	})
	if len(changed) > 0 {
		l.add(Note, m.Position, "%s will get another %s; to keep a generated value, use once", subject, strings.Join(changed, ", "))
	}
}

// checkServed tells what changes for clients, whatever is stored. judged has been reported already.
func (l *linter) checkServed(subject string, was object.Object, m document.Manifest, judged []crd.Passage) {
	for _, version := range crd.Versions(was) {
		switch {
		case !crd.Serves(was, version):
		case !crd.Serves(m.Object, version):
			l.add(Warning, m.Position, "%s stops serving %s, so its clients will fail", subject, version)
		case !slices.ContainsFunc(judged, func(p crd.Passage) bool { return p.From == version && p.To == version }):
			for _, n := range crd.Compare(crd.SchemaOf(was, version), crd.SchemaOf(m.Object, version)) {
				l.add(Warning, l.field(m, "openAPIV3Schema."+n.Path), "%s narrows in %s: %s; clients of that version will meet this", subject, version, n)
			}
		}
	}
}

func (l *linter) checkDefinition(subject string, was object.Object, m document.Manifest) {
	if stored := crd.Storage(was); !slices.Contains(crd.Versions(m.Object), stored) {
		l.add(Note, m.Position, "%s drops its stored version %s, so every object will be migrated", subject, stored)
	}
	passages := crd.Passages(was, m.Object, []string{crd.Storage(was)})
	for _, passage := range passages {
		for _, n := range passage.Narrowings {
			outcome := "the upgrade will stop where a stored object is harmed"
			if (crd.Harm{Field: n.Path}).InStatus() {
				outcome = "the upgrade will warn where a stored object is harmed"
			}
			l.add(Warning, l.field(m, "openAPIV3Schema."+n.Path), "%s narrows in %s: %s; %s", subject, passage.To, n, outcome)
		}
	}
	l.checkServed(subject, was, m, passages)
}
