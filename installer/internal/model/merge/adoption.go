package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// WithoutSettings makes a base of a manifest that another tool applied, and into which the operator
// may have written their own settings. Its site fields, volumes and Secret values are made to be the
// new manifest's, so that the live ones count as edits that nothing conflicts with.
func WithoutSettings(applied, next object.Object, form *shape.Shape) object.Object {
	form = form.OrUnknown()
	applied, next = form.Normalize(applied), form.Normalize(next)
	base := object.AsMap(withoutSiteFields(place{shape: form}, applied.Get(), next.Get()))
	if next.Traits().HoldsSecrets {
		for key := range applied.Map("data") {
			base = base.With(next.Get("data", key), "data", key)
		}
	}
	if path := next.PodSpecPath(); path != nil && base.Map(path...) != nil {
		base = base.With(withoutOwnVolumes(base.Map(path...), next.Map(path...)), path...)
	}
	return base
}

func withoutSiteFields(at place, applied, next any) any {
	switch {
	case object.AsMap(applied) != nil:
		out := map[string]any{}
		for key, value := range object.AsMap(applied) {
			if v := withoutSiteFields(at.child(key), value, object.AsMap(next)[key]); v != nil {
				out[key] = v
			}
		}
		return at.collapse(out, len(out), !at.site || next != nil)
	case object.AsList(applied) == nil:
		if at.site {
			return next
		}
		return applied
	}
	elements, nextElements := object.AsList(applied), object.AsList(next)
	var out []any
	for j, i := range at.align(nextElements, elements, !at.site) {
		// What only the applied list has is the operator's, in a site field.
		if i >= 0 || !at.site {
			out = append(out, withoutSiteFields(at.element(elements[j]), elements[j], itemAt(nextElements, i)))
		}
	}
	return at.collapse(out, len(out), false)
}

// withoutOwnVolumes leaves out of a pod spec the volumes that the new one lacks, with their mounts,
// and gives it the new one's where a volume's data lies elsewhere.
func withoutOwnVolumes(spec, next object.Object) object.Object {
	var volumes []any
	var own []any
	for _, volume := range spec.Maps("volumes") {
		i := slices.IndexFunc(next.Maps("volumes"), func(v object.Object) bool { return v["name"] == volume["name"] })
		switch {
		case i < 0:
			own = append(own, volume["name"])
		case dataSource(volume) != dataSource(next.Maps("volumes")[i]):
			volumes = append(volumes, next.Maps("volumes")[i].Get())
		default:
			volumes = append(volumes, volume.Get())
		}
	}
	spec = spec.RewriteContainers([]string{"volumeMounts"}, func(mounts any) any {
		return slices.DeleteFunc(slices.Clone(object.AsList(mounts)), func(mount any) bool { return slices.Contains(own, object.AsMap(mount)["name"]) })
	})
	return spec.With(volumes, "volumes")
}

// dataSource says where a volume's data lies, without the details of how it is laid out.
func dataSource(volume object.Object) string {
	source := volume.With(nil, "name")
	for kind := range source {
		for _, detail := range []string{"items", "sources", "defaultMode", "optional"} {
			source = source.With(nil, kind, detail)
		}
	}
	return string(object.JSON(source))
}
