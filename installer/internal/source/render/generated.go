package render

import (
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file applies what is stored beside the generated values, and changes what is rendered.

func (r *Release) hold() {
	standIns := generated.NewSubstitution(r.Generated.StandIns)
	for i, m := range r.Manifests {
		isBulky := m.Object.Type() == object.CRD && m.Object.Get("spec", "conversion") == nil
		if len(r.Generated.Held) > 0 && !isBulky {
			m.Object = m.Object.WithLeaves(r.Generated.HeldFor)
		}
		r.Manifests[i].Object = standIns.In(m.Object)
	}
}

func (r *Release) rollReaders() {
	for i, m := range r.Manifests {
		r.Manifests[i].Object = WithRenewals(m.Object, r.Generated)
	}
}

// WithRenewals gives a workload's pods an annotation that changes whenever values which they read are made anew.
func WithRenewals(o object.Object, store generated.Store) object.Object {
	if len(store.Renewals) == 0 || len(o.Traits().Dependents) == 0 {
		return o
	}
	if renewal := store.RenewalOf(o.PodInputs()); renewal != "" {
		return o.With(renewal, "spec", "template", "metadata", "annotations", object.RegeneratedAnnotation)
	}
	return o
}
