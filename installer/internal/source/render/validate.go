package render

import (
	"slices"
	"strconv"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/document"
)

func (s *Source) validate(manifests []document.Manifest) error {
	switch {
	case len(manifests) == 0 && s.Chart == nil && len(s.components) == 0:
		return document.Position{File: s.Version.Dir}.Errorf("the version is empty: it has no objects")
	case len(manifests) > document.MaxObjects:
		return document.Position{File: s.Version.Dir}.Errorf("the version exceeds the limit of %d objects", document.MaxObjects)
	}
	seen := map[object.ID][]document.Manifest{}
	for _, m := range manifests {
		id := m.Object.ID()
		for _, first := range seen[id] {
			if first.Component != m.Component {
				return m.Errorf("%s is rendered by two components, %s and %s; it is also defined at %s", id, product.Name(first.Component), product.Name(m.Component), first.Position)
			}
			if !takeTurns(first.Object, m.Object) {
				return m.Errorf("duplicate object: %s is also defined at %s", id, first.Position)
			}
		}
		seen[id] = append(seen[id], m)
		if err := validateHook(m); err != nil {
			return err
		}
		if keep := m.Object.Get("metadata", "annotations", object.KeepAnnotation); keep != nil && keep != "true" && keep != "false" {
			return m.Errorf(`%s: %s must be "true" or "false", in quotes`, id, object.KeepAnnotation)
		}
	}
	return nil
}

// takeTurns reports whether two objects of one name are never wanted at once. A chart may have a hook
// in several forms for several events, or as a stand-in for an object that comes later.
func takeTurns(a, b object.Object) bool {
	shareEvent := slices.ContainsFunc(a.Hooks(), func(e object.HookEvent) bool { return slices.Contains(b.Hooks(), e) })
	isStandIn := (a.IsChartHook() || b.IsChartHook()) && a.PodSpecPath() == nil
	return (isStandIn || a.IsChartHook() && b.IsChartHook()) && !shareEvent
}

func validateHook(m document.Manifest) error {
	o := m.Object
	if o.IsChartHook() || len(o.Hooks()) == 0 {
		return nil
	}
	for _, event := range o.Hooks() {
		if !slices.Contains(object.OwnEvents, event) {
			return m.Errorf("%s: %s %q: the events are pre-install, post-install, pre-upgrade, post-upgrade, pre-uninstall, pre-purge and test",
				o.ID(), object.HookAnnotation, event)
		}
	}
	annotations := o.Map("metadata", "annotations")
	if _, err := strconv.Atoi(annotations.Str(object.HookWeightAnnotation)); err != nil && annotations[object.HookWeightAnnotation] != nil {
		return m.Errorf("%s: %s must be a whole number, in quotes", o.ID(), object.HookWeightAnnotation)
	}
	if when := annotations[object.HookWhenAnnotation]; when != nil && when != object.WhenReady {
		return m.Errorf("%s: %s takes only %q", o.ID(), object.HookWhenAnnotation, object.WhenReady)
	}
	return nil
}
