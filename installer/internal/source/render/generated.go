package render

import "github.com/davit/davit/installer/internal/model/object"

// This file applies the two things that are stored beside the generated values, and that change what is rendered.

func (r *Release) hold() {
	if len(r.Generated.Held) == 0 {
		return
	}
	for i, m := range r.Manifests {
		if m.Object.Type() == object.CRD && m.Object.Get("spec", "conversion") == nil {
			continue // large, and made of no random values
		}
		r.Manifests[i].Object = m.Object.WithLeaves(r.Generated.HeldFor)
	}
}

func (r *Release) rollReaders() {
	if len(r.Generated.Renewals) == 0 {
		return
	}
	for i, m := range r.Manifests {
		rollsPods := len(m.Object.Traits().Dependents) > 0
		if renewal := r.Generated.RenewalOf(m.Object.PodInputs()); renewal != "" && rollsPods {
			r.Manifests[i].Object = m.Object.With(renewal, "spec", "template", "metadata", "annotations", object.RegeneratedAnnotation)
		}
	}
}
