package authoring

import (
	"fmt"
	"io"
	"slices"

	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/author/inspect"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// checkBase refuses a davit binary that could not run what is to be packed onto it.
func (f *packFlags) checkBase(base *io.SectionReader, b *bundle.Bundle) error {
	if f.base == "" {
		return nil
	}
	isOld, err := pack.IsOfFormat1(base)
	if err != nil || !isOld {
		return err
	}
	feature := newerFeature(b)
	if f.pull.IsDelta() {
		feature = "--since"
	}
	if feature == "" {
		return nil
	}
	return fmt.Errorf("%s is an older davit, which does not know %s; give --base this release's binary for that platform", f.base, feature)
}

// newerFeature names something in a bundle that a davit of format 1 would refuse or misread, or is "".
func newerFeature(b *bundle.Bundle) string {
	if b.FixedNamespace {
		return "fixedNamespace"
	}
	for _, v := range b.Versions {
		switch {
		case v.Chart != "":
			return "Helm charts"
		case v.Provides != nil:
			return "provides"
		case v.NotImages != nil:
			return "notImages"
		}
		objects, _ := defaultObjects(v) // lint has reported a version that does not render
		if i := slices.IndexFunc(objects, isNewerHook); i >= 0 {
			return "such a hook as " + objects[i].ID().String()
		}
	}
	return ""
}

func isNewerHook(o object.Object) bool {
	events := o.Hooks()
	isOrdered := o.Annotation(object.HookWeightAnnotation)+o.Annotation(object.HookWhenAnnotation) != ""
	hasNewerEvent := slices.Contains(events, object.PrePurge) || slices.Contains(events, object.Test)
	return len(events) > 0 && (o.Type() != object.Job || isOrdered || hasNewerEvent)
}

func defaultObjects(v *bundle.Version) ([]object.Object, error) {
	release, err := inspect.Render(v)
	if err != nil {
		return nil, err
	}
	return release.Objects(), nil
}
