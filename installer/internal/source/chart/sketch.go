package chart

import (
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file renders a chart for its images alone.

var upgradeWords = regexp.MustCompile(`IsUpgrade|IsInstall|Revision\b`)

// TellsUpgradesApart reports whether any template or default value asks what kind of run it is.
func (c *Chart) TellsUpgradesApart() bool { return tellsUpgradesApart(c.loaded) }

func tellsUpgradesApart(c *helmchart.Chart) bool {
	asks := func(file *common.File) bool { return upgradeWords.Match(file.Data) }
	return slices.ContainsFunc(c.Templates, asks) || upgradeWords.Match(object.JSON(c.Values)) || slices.ContainsFunc(c.Dependencies(), tellsUpgradesApart)
}

// Switches lists the keys that turn a subchart on, and those named "enabled" that a template reads.
func (c *Chart) Switches() []values.Key { return switchesOf(c.loaded) }

func switchesOf(c *helmchart.Chart) []values.Key {
	var all []values.Key
	for _, file := range c.Templates {
		all = append(all, values.SwitchesIn(string(file.Data))...)
	}
	for _, d := range c.Metadata.Dependencies {
		for _, tag := range d.Tags {
			all = append(all, values.Key{"tags", tag})
		}
		if first, _, _ := strings.Cut(d.Condition, ","); first != "" {
			all = append(all, strings.Split(strings.TrimSpace(first), "."))
		}
	}
	return all
}
