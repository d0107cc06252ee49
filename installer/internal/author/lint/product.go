package lint

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file checks what a first install with the default values does not show.

// checkOtherRenders renders a version as an upgrade, with each optional component on, and with all of them.
func (l *linter) checkOtherRenders(r *release) {
	variants, allOn := []render.Request{r.request}, r.request
	for _, c := range r.source.Version.Components {
		if !slices.ContainsFunc(r.Parts, func(p render.Part) bool { return p.Component == c.Name }) {
			on := r.request
			on.Values = render.SwitchedOn(on.Values, r.source.Version, c.Name)
			allOn.Values = render.SwitchedOn(allOn.Values, r.source.Version, c.Name)
			variants = append(variants, on)
		}
	}
	if hasSeveralOptional := len(variants) > 2; hasSeveralOptional {
		variants = append(variants, allOn)
	}
	for i, req := range variants {
		if i > 0 {
			l.checkRender(r.source, req, "")
		}
		if r.source.HasChart() {
			l.checkRender(r.source, r.source.AsUpgrade(req), "as an upgrade, ")
		}
	}
}

// checkRender passes over what a chart refuses, since in an upgrade it would find its Secrets, or be given values.
func (l *linter) checkRender(source *render.Source, req render.Request, occasion string) {
	r := &release{source: source, request: req}
	err := r.renderInBundle(l.ctx)
	if err != nil {
		r.request.Lenient = true
		if errLenient := r.renderInBundle(l.ctx); errLenient == nil || errLenient.Error() != err.Error() {
			err = nil
		}
	}
	if fault, is := errors.AsType[*document.Error](err); is {
		l.add(Error, fault.Position, "%s%s", occasion, fault.Message)
	} else if err != nil {
		l.fail(source.Version.Dir, err)
	} else if r.Release != nil {
		l.locate(r)
		l.checkObjects(r)
	}
}

// builtInNamespaces are in every cluster.
var builtInNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

// checkNamespacesExist finds the objects that no run could create on a new cluster.
func (l *linter) checkNamespacesExist(r *release) {
	exists := sets.New(append([]string{"", l.bundle.Namespace}, builtInNamespaces...)...)
	for _, o := range r.Objects() {
		if o.ID().IsNamespace() {
			exists.Insert(o.Name())
		}
	}
	for _, m := range r.Manifests {
		if namespace := m.Object.Namespace(); !exists.Has(namespace) {
			exists.Insert(namespace)
			l.add(Warning, l.field(m, "namespace"), "%s is in namespace %s, which nothing creates; add that Namespace, or make it that of a component", m.Object.ID(), namespace)
		}
	}
}

// checkPairs tells what an upgrade does from each older version that may take it. Where an object needs nothing special
// from one version to the next, the later one stands for both.
func (l *linter) checkPairs(older []*release, to *release) {
	isNextCompared := false
	for i, from := range slices.Backward(older) {
		if i == len(older)-1 {
			from.unlikeNext = unlike(from, to)
		}
		compared := *from
		if isNextCompared {
			compared.Release = new(*from.Release)
			compared.Manifests = from.unlikeNext
		}
		isNextCompared = to.source.Version.UpgradesFrom(from.source.Version.Number)
		if isNextCompared {
			l.checkUpgrade(&compared, to)
		}
	}
}

func unlike(from, next *release) []document.Manifest {
	later := object.ByID(next.Objects())
	return slices.DeleteFunc(slices.Clone(from.Manifests), func(m document.Manifest) bool {
		was, is := m.Object, later[m.Object.ID()]
		switch {
		case is == nil:
			return false
		case object.Equal(was, is):
			return true
		case slices.Contains([]object.Type{object.CRD, object.Claim, object.Secret}, was.Type()):
			return false
		}
		form := shape.Of(is, nil)
		change := replace.Of(asStored(form, was), asStored(form, is), newestMinor)
		return change.Way != object.Never && !change.Replaces()
	})
}
