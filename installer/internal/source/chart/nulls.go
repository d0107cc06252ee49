package chart

import (
	"maps"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// restoreNulls puts the nulls of a chart's defaults back among its values. Helm 4 drops them and Helm 3 does not, and
// in a file that a template makes with toYaml, a key with no value may switch something on.
func restoreNulls(tree *helmchart.Chart, values map[string]any) {
	defaults := maps.Clone(tree.Values)
	// Helm 3 drops those of a subchart too.
	for _, sub := range tree.Dependencies() {
		delete(defaults, sub.Name())
	}
	copyNulls(defaults, values)
}

func copyNulls(defaults, values map[string]any) {
	for key, fallback := range defaults {
		value, isSet := values[key]
		if fallback == nil && !isSet {
			values[key] = nil
		}
		innerDefaults, _ := fallback.(map[string]any)
		if inner, isMapping := value.(map[string]any); isMapping {
			copyNulls(innerDefaults, inner)
		}
	}
}
