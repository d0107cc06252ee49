package crd

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Versions lists a CRD's versions.
func Versions(def object.Object) []string {
	var names []string
	for _, v := range def.Maps("spec", "versions") {
		names = append(names, v.Str("name"))
	}
	return names
}

// Storage is the version in which a CRD's objects are written.
func Storage(def object.Object) string {
	for _, v := range def.Maps("spec", "versions") {
		if v["storage"] == true {
			return v.Str("name")
		}
	}
	return ""
}

// Serves reports whether a CRD serves a version.
func Serves(def object.Object, version string) bool {
	return slices.ContainsFunc(def.Maps("spec", "versions"), func(v object.Object) bool { return v["name"] == version && v["served"] == true })
}

// Readable is the version at which to read objects: the wanted one if it is served, else any that is, else "".
func Readable(def object.Object, wanted string) string {
	for _, version := range append([]string{wanted, Storage(def)}, Versions(def)...) {
		if Serves(def, version) {
			return version
		}
	}
	return ""
}

// Stored lists the versions in which a live CRD's objects may be stored.
func Stored(live object.Object) []string { return live.Strings("status", "storedVersions") }

// Converts reports whether a CRD has a conversion webhook.
func Converts(def object.Object) bool { return def.Str("spec", "conversion", "strategy") == "Webhook" }

// Retiring lists the stored versions that next drops.
func Retiring(live, next object.Object) []string {
	return slices.DeleteFunc(Stored(live), func(v string) bool { return slices.Contains(Versions(next), v) })
}

// Interim is next with what it takes to read the objects that are still stored in a retiring version.
func Interim(live, next object.Object, retiring []string) object.Object {
	versions := slices.Clone(next.List("spec", "versions"))
	for _, v := range live.Maps("spec", "versions") {
		if slices.Contains(retiring, v.Str("name")) {
			versions = append(versions, v.With(false, "storage").Get())
		}
	}
	if !Converts(next) && Converts(live) {
		next = next.With(live.Get("spec", "conversion"), "spec", "conversion")
	}
	return next.With(versions, "spec", "versions").WithAnnotation(object.RetiringAnnotation, strings.Join(retiring, ","))
}

// WithoutInterim takes out of a live CRD what Interim added to base, so that none of it counts as an edit.
func WithoutInterim(live, base object.Object) object.Object {
	if live.Annotation(object.RetiringAnnotation) == "" {
		return live
	}
	retiring := strings.Split(live.Annotation(object.RetiringAnnotation), ",")
	versions := slices.DeleteFunc(slices.Clone(live.List("spec", "versions")), func(v any) bool {
		return slices.Contains(retiring, object.AsMap(v).Str("name"))
	})
	if !Converts(base) {
		live = live.With(object.Object{"strategy": "None"}, "spec", "conversion")
	}
	return live.With(versions, "spec", "versions").WithAnnotation(object.RetiringAnnotation, "")
}

// Passage is one way by which stored objects come under a new schema.
type Passage struct {
	// From is the version at which to read the objects, and To the one whose schema they will meet.
	From, To      string
	Before, After object.Object
	Narrowings    []Narrowing
}

// Passages lists the passages from one definition to the next that narrow.
func Passages(live, next object.Object, stored []string) []Passage {
	var found []Passage
	add := func(from, to string) {
		p := Passage{From: from, To: to, Before: SchemaOf(live, from), After: SchemaOf(next, to)}
		known := slices.ContainsFunc(found, func(q Passage) bool { return q.From == from && q.To == to })
		p.Narrowings = Compare(p.Before, p.After)
		if len(p.Narrowings) > 0 && !known {
			found = append(found, p)
		}
	}
	storage := Storage(next)
	for _, version := range stored {
		stays := slices.Contains(Versions(next), version)
		if stays {
			add(version, version)
		}
		converted := Converts(next) || Converts(live) && !stays
		switch {
		case converted && slices.Contains(Versions(live), storage):
			add(storage, storage)
		case !converted && (!stays || storage != Storage(live) || Converts(live)):
			add(version, storage)
		}
	}
	return found
}

// SchemaOf is a version's schema, with the definition's own switch for pruning folded in.
func SchemaOf(def object.Object, version string) object.Object {
	s := shape.Schema(def, version)
	if s == nil || def.Get("spec", "preserveUnknownFields") == true {
		return s.With("object", "type").With(true, keepsUnknown)
	}
	return s
}

// Same reports whether a live CRD defines just what a manifest does.
func Same(manifest, live object.Object) bool {
	definition := func(def object.Object) any {
		spec := shape.Of(manifest, nil).Normalize(def).Map("spec")
		if !Converts(def) {
			spec = spec.With(nil, "conversion")
		}
		// A server fills in the other names, and a controller the webhook's CA.
		return spec.With(nil, "names", "listKind").With(nil, "names", "singular").With(nil, "preserveUnknownFields").
			With(nil, "conversion", "webhook", "clientConfig", "caBundle").With(nil, "conversion", "webhook", "clientConfig", "service", "port")
	}
	return object.Equal(definition(manifest), definition(live))
}
