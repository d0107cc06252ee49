package chart

import (
	"path"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file holds what only the vendor's commands ask of a chart.

// FileText is the text of the file that a manifest's position names, or "" if there is none.
func (c *Chart) FileText(name string) (text string) {
	each(c.loaded, func(one *helmchart.Chart) {
		for _, file := range slices.Concat(one.Templates, one.Files) {
			if path.Join(one.ChartFullPath(), file.Name) == name {
				text = string(file.Data)
			}
		}
	})
	return text
}

// SortHooks puts hooks in the order in which Helm runs them.
func SortHooks(hooks []object.Object) { slices.SortStableFunc(hooks, compareHooks) }
