package chart

import (
	"slices"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file notes which required values are missing.

// notingRequired is a lenient required that tells what the strict one would refuse.
func (p *prepared) notingRequired() func(string, any) any {
	sources := sync.OnceValue(func() []values.TemplateSource {
		stored, _ := values.Stored(p.scope["Values"]) // the schemas were checked against the same
		return templateSources(p.tree, p.in.ValuesKey(), object.AsMap(stored))
	})
	return func(message string, value any) any {
		if text, isText := value.(string); value != nil && (!isText || text != "") {
			return value
		}
		p.in.Missing.AddRequired(message, sources())
		return ""
	}
}

func templateSources(tree *helmchart.Chart, at values.Key, given object.Object) []values.TemplateSource {
	var all []values.TemplateSource
	for _, file := range tree.Templates {
		all = append(all, values.TemplateSource{At: at, Values: given, Required: values.RequiredKeys(string(file.Data))})
	}
	for _, sub := range tree.Dependencies() {
		all = append(all, templateSources(sub, append(slices.Clone(at), sub.Name()), given.Map(sub.Name()))...)
	}
	return all
}
