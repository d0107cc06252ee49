package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
)

// newestMinor is the Kubernetes whose rules of immutability apply.
const newestMinor = 34

// checkUpgrade tells what the installer will do between two versions, from its own tables.
func (l *linter) checkUpgrade(from, to *release) {
	eachFitsAlone := anyMirror.CheckCollisions(from.Images) == nil && anyMirror.CheckCollisions(to.Images) == nil
	if err := anyMirror.CheckCollisions(slices.Concat(from.Images, to.Images)); err != nil && eachFitsAlone && len(to.Manifests) > 0 {
		l.add(Warning, to.Manifests[0].Position, "upgrading from %s: %v", from.source.Version.Name, err)
	}
	if len(from.Manifests) == 0 {
		return
	}
	before := map[object.ID]object.Object{}
	for _, o := range from.Objects() {
		if isStandIn := o.IsChartHook() && before[o.ID()] != nil; !isStandIn {
			before[o.ID()] = o
		}
	}
	for _, m := range to.Manifests {
		was, is := before[m.Object.ID()], m.Object
		delete(before, is.ID())
		if was == nil || len(is.Hooks()) > 0 || object.Equal(was, is) {
			continue
		}
		subject := fmt.Sprintf("upgrading from %s: %s", from.source.Version.Name, is.ID())
		form := shape.Of(is, nil)
		switch change := replace.Of(asStored(form, was), asStored(form, is), newestMinor); {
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
			l.checkSecret(to, subject, form.Normalize(was), form.Normalize(is), m)
		}
	}
	for _, m := range from.Manifests {
		if m.Object.Type() == object.CRD && before[m.Object.ID()] != nil && m.Object.Annotation(object.KeepAnnotation) != "false" {
			l.add(Note, m.Position, "upgrading to %s: %s is dropped, and will be left in place with its objects", to.source.Version.Name, m.Object.ID())
		}
	}
}

// asStored leaves out what a server writes into every claim template, whether a manifest has it or not.
func asStored(form *shape.Shape, manifest object.Object) object.Object {
	return form.Normalize(manifest).Rewrite([]string{"spec", "volumeClaimTemplates", object.Each}, func(v any) any {
		template := object.AsMap(v).With(nil, "apiVersion").With(nil, "kind").With(nil, "status")
		if template.Str("spec", "volumeMode") == "Filesystem" {
			template = template.With(nil, "spec", "volumeMode")
		}
		return template.Get()
	})
}

// checkClaim tells what the installer leaves to the server's dry run, since a failed expansion may be taken back.
func (l *linter) checkClaim(subject string, was object.Object, m document.Manifest) {
	from, errFrom := was.ClaimSize()
	if to, errTo := m.Object.ClaimSize(); errFrom == nil && errTo == nil && to.Cmp(from) < 0 {
		l.add(Warning, l.field(m, "spec.resources.requests.storage"), "%s cannot shrink from %s to %s, so the upgrade will stop", subject, &from, &to)
	}
}

// checkSecret finds a password that a chart has generated anew for each release.
func (l *linter) checkSecret(r *release, subject string, was, is object.Object, m document.Manifest) {
	changed := slices.DeleteFunc(object.Keys(was.Map("data")), func(key string) bool {
		return is.Get("data", key) == nil || is.Str("data", key) == was.Str("data", key)
	})
	advice := "; to keep a generated value, use once"
	if r.isFromChart(m) {
		advice = "" // what a chart generates is kept, so this is written in it
	}
	if len(changed) > 0 {
		l.add(Note, m.Position, "%s will get another %s%s", subject, strings.Join(changed, ", "), advice)
	}
}
