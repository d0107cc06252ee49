package chart

import (
	"encoding/json"
	"maps"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/values"
)

// Outline is what Helm has to be told of a chart to go on from it: all but its files. It is part of the record's format.
func (c *Chart) Outline() object.Object { return c.outlined() }

func (c *Chart) outline() object.Object {
	outline, _ := values.Stored(map[string]any{"metadata": c.loaded.Metadata, "values": c.loaded.Values}) // both were read from YAML
	return object.AsMap(outline)
}

// HasTemplatesOf reports whether a chart that Helm has stored has the same templates. One that was stored without any may have.
func (c *Chart) HasTemplatesOf(stored json.RawMessage) bool {
	var other struct{ Templates []*common.File }
	_ = json.Unmarshal(stored, &other) // a record may lack its chart
	digests := func(files []*common.File) map[string]string {
		byName := map[string]string{}
		for _, file := range files {
			byName[file.Name] = contentDigest(string(file.Data))
		}
		return byName
	}
	return len(other.Templates) == 0 || maps.Equal(digests(other.Templates), digests(c.loaded.Templates))
}

// IsTemplate reports whether a manifest's file is one of the chart's templates, and not of a crds folder.
func (c *Chart) IsTemplate(file string) bool {
	return strings.HasPrefix(file, c.Name+"/") && strings.Contains(file, "/templates/")
}
