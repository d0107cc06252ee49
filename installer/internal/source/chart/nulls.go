package chart

import (
	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/values"
)

// readNullsAsHelm3 changes the values that Helm 4 has merged for a chart and its subcharts. In Helm 3 a null that is given removes
// the chart's default, even one that is null. Any other null stays, where Helm 4 drops those among the defaults.
func readNullsAsHelm3(tree *helmchart.Chart, given, merged object.Object) {
	defaults := object.Object(tree.Values)
	settleNulls(defaults, given, merged)
	for _, sub := range tree.Dependencies() {
		passedOn := values.Overlay(defaults.Map(sub.Name()), given.Map(sub.Name()))
		passedOn[common.GlobalKey] = values.Overlay(passedOn.Map(common.GlobalKey), merged.Map(common.GlobalKey)).Get()
		readNullsAsHelm3(sub, passedOn, merged.Map(sub.Name()))
	}
}

func settleNulls(defaults, given, merged object.Object) {
	if merged == nil {
		return
	}
	for key, value := range values.Overlay(defaults, given) {
		_, hasDefault := defaults[key]
		_, isGiven := given[key]
		switch {
		case value != nil:
			settleNulls(defaults.Map(key), given.Map(key), merged.Map(key))
		case isGiven && hasDefault:
			delete(merged, key)
		default:
			merged[key] = nil
		}
	}
}
