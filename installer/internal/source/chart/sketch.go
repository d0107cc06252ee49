package chart

import (
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file renders a chart for its images alone.

var upgradeWords = regexp.MustCompile(`IsUpgrade|IsInstall|Revision\b`)

// TellsUpgradesApart reports whether any template or default value asks what kind of run it is.
func (c *Chart) TellsUpgradesApart() bool { return tellsUpgradesApart(c.loaded) }

func tellsUpgradesApart(c *helmchart.Chart) bool {
	asks := func(file *common.File) bool { return upgradeWords.Match(file.Data) }
	return slices.ContainsFunc(c.Templates, asks) || upgradeWords.Match(object.JSON(c.Values)) || slices.ContainsFunc(c.Dependencies(), tellsUpgradesApart)
}
