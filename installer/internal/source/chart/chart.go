// Package chart reads and renders Helm charts, with Helm's own loader and engine.
package chart

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// Chart is a loaded chart, ready to render any number of times.
type Chart struct {
	Name, Version, Description string
	// KubeVersion is nil if the chart allows any.
	KubeVersion *semver.Constraints

	at document.Position
	// loaded is never written to. Helm's engine gets a copy.
	loaded *helmchart.Chart
	// parsed holds the manifests of each text, and schemas each compiled schema: most stay the same from render to render.
	parsed  memo.Map[renderedFile, []document.Manifest]
	schemas memo.Map[string, *values.Schema]
	// instrumented holds each template as it is run.
	instrumented memo.Map[string, *common.File]
	surveyed     func() survey
	outlined     func() object.Object
	// verified holds whether a hash is that of a password, which is slow to find out.
	verified memo.Map[[2]string, bool]
}

// Load reads the chart at name, which is a folder or an archive, and refuses one that cannot be installed.
func Load(fsys fs.FS, name string) (*Chart, error) {
	files, err := readFiles(fsys, name)
	if err != nil {
		return nil, err
	}
	at := document.Position{File: name}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, at.Errorf("not a valid chart: %v", err)
	}
	meta := loaded.Metadata
	switch missing := missingDependencies(loaded); {
	case meta.APIVersion != helmchart.APIVersionV1 && meta.APIVersion != helmchart.APIVersionV2:
		return nil, at.Errorf("the chart has apiVersion %s; davit reads v1 and v2", meta.APIVersion)
	case meta.Type == "library":
		return nil, at.Errorf("%s is a library chart, which installs nothing; give a chart that uses it", meta.Name)
	case len(missing) > 0:
		return nil, at.Errorf("the chart's dependency %s is missing from its charts/ folder; run 'helm dependency build' first", strings.Join(missing, ", "))
	}
	c := &Chart{Name: meta.Name, Version: meta.Version, Description: meta.Description, at: at, loaded: loaded}
	c.surveyed, c.outlined = sync.OnceValue(c.survey), sync.OnceValue(c.outline)
	if meta.KubeVersion != "" {
		if c.KubeVersion, err = semver.NewConstraint(meta.KubeVersion); err != nil {
			return nil, at.Errorf("the chart's kubeVersion %q is not a version range", meta.KubeVersion)
		}
		c.KubeVersion.IncludePrerelease = true
	}
	return c, nil
}

func missingDependencies(c *helmchart.Chart) []string {
	var missing []string
	for _, wanted := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	return missing
}

// ValuesText is the chart's values.yaml, as it was written.
func (c *Chart) ValuesText() string {
	for _, file := range c.loaded.Raw {
		if file.Name == "values.yaml" {
			return string(file.Data)
		}
	}
	return ""
}

// Defaults is the default values of the chart, with those of each subchart under its name.
func (c *Chart) Defaults() object.Object {
	stored, _ := values.Stored(defaultsOf(c.loaded)) // they were read from YAML
	return object.AsMap(stored)
}

func defaultsOf(c *helmchart.Chart) object.Object {
	below := object.Object{}
	for _, sub := range c.Dependencies() {
		below[sub.Name()] = defaultsOf(sub).Get()
	}
	for _, d := range c.Metadata.Dependencies {
		if d.Alias != "" {
			below[d.Alias] = below[d.Name]
		}
	}
	return values.Overlay(below, c.Values)
}

// Text is all the templates, schemas and metadata of the chart and its subcharts, to look for a word in.
func (c *Chart) Text() string {
	var text strings.Builder
	each(c.loaded, func(one *helmchart.Chart) {
		for _, file := range one.Templates {
			text.Write(file.Data)
		}
		text.Write(one.Schema)
		for _, d := range one.Metadata.Dependencies {
			text.WriteString(" .Values." + strings.ReplaceAll(d.Condition, ",", " .Values.") + " ")
			text.Write(object.JSON(d.Tags))
		}
	})
	return text.String()
}

// each visits a chart and all its subcharts.
func each(c *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(c)
	for _, sub := range c.Dependencies() {
		each(sub, visit)
	}
}

// Digest covers all that the chart renders from. It is the same for a folder and its archive, whenever that was packed.
func (c *Chart) Digest() string {
	var parts []string
	each(c.loaded, func(one *helmchart.Chart) {
		parts = append(parts, object.Digest(one.ChartFullPath(), one.Metadata, one.Values, string(one.Schema)))
		for _, file := range slices.Concat(one.Templates, one.Files) {
			parts = append(parts, fmt.Sprintf("%s/%s %x", one.ChartFullPath(), file.Name, sha256.Sum256(bytes.ReplaceAll(file.Data, []byte("\r\n"), []byte("\n")))))
		}
	})
	slices.Sort(parts)
	return object.Digest(parts)
}
