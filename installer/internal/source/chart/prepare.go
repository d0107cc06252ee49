package chart

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// prepared is a chart with one set of values: its subcharts are chosen, and its templates' scope is made.
type prepared struct {
	*Chart
	in    renderer.Input
	tree  *helmchart.Chart
	scope common.Values
	// definitions are those of the crds folders.
	definitions []document.Manifest
	// lookedUp are the objects that the templates have found in the cluster.
	lookedUp []object.Object
}

func (c *Chart) prepare(in renderer.Input) (p *prepared, err error) {
	p = &prepared{Chart: c, in: in, tree: copyOf(c.loaded)}
	given := values.AsHelmHasThem(values.Overlay(in.Defaults, in.Values), in.Integers)
	if err := chartutil.ProcessDependencies(p.tree, given.Get().(map[string]any)); err != nil {
		return nil, c.at.Errorf("%v", err)
	}
	for _, crd := range p.tree.CRDObjects() {
		if in.SkipCRDs {
			break
		}
		found, err := c.manifests(crd.Filename, string(crd.File.Data))
		if err != nil {
			return nil, err
		}
		p.definitions = append(p.definitions, found...)
	}
	capabilities, err := p.capabilities()
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{
		Name: in.Name, Namespace: in.Namespace, Revision: in.RunInfo.Revision, IsInstall: in.RunInfo.IsInstall, IsUpgrade: !in.RunInfo.IsInstall,
	}
	// Helm's own validation would follow a schema's references to the network and to files.
	const skipSchemas = true
	if p.scope, err = util.ToRenderValuesWithSchemaValidation(p.tree, given, release, capabilities, skipSchemas); err != nil {
		return nil, c.at.Errorf("%v", err)
	}
	if err := p.checkSchemas(p.tree, p.in.ValuesKey(), p.scope["Values"]); err != nil {
		return nil, err
	}
	if in.Generated.KeepsNulls[in.Component] {
		readNullsAsHelm3(p.tree, given, object.Object(p.scope["Values"].(common.Values)))
	}
	each(p.tree, c.instrument)
	return p, nil
}

// copyOf copies all that Helm writes to when it chooses subcharts.
func copyOf(c *helmchart.Chart) *helmchart.Chart {
	twin, meta := *c, *c.Metadata
	twin.Metadata, twin.Values, meta.Dependencies = &meta, copyValues(c.Values), nil
	for _, d := range c.Metadata.Dependencies {
		dependency := *d
		meta.Dependencies = append(meta.Dependencies, &dependency)
	}
	twin.SetDependencies()
	// Helm loads subcharts in a random order.
	byName := func(a, b *helmchart.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, sub := range slices.SortedStableFunc(slices.Values(c.Dependencies()), byName) {
		twin.AddDependency(copyOf(sub))
	}
	return &twin
}

func copyValues(all map[string]any) map[string]any {
	twin := make(map[string]any, len(all))
	for key, value := range all {
		twin[key] = copyValue(value)
	}
	return twin
}

func copyValue(value any) any {
	switch v := value.(type) {
	case common.Values:
		return common.Values(copyValues(v))
	case map[string]any:
		return copyValues(v)
	case []any:
		twin := slices.Clone(v)
		for i := range twin {
			twin[i] = copyValue(twin[i])
		}
		return twin
	}
	return value
}

// capabilities includes what the crds folders define, because Helm installs those before it renders.
func (p *prepared) capabilities() (*common.Capabilities, error) {
	capabilities, version := common.DefaultCapabilities.Copy(), renderer.OfflineVersion
	if cluster := p.in.Cluster; cluster != nil {
		served := slices.DeleteFunc(slices.Clone(cluster.APIVersions), func(api string) bool { return slices.Contains(p.in.RunInfo.Unserved, api) })
		for _, crd := range p.definitions {
			served = append(served, crd.Object.DefinedAPIVersions()...)
		}
		served = append(served, p.in.Defined...)
		for _, down := range cluster.Down {
			// Its kinds are not known, so those count that the chart asks about.
			served = append(append(served, down), regexp.MustCompile(regexp.QuoteMeta(down)+`/\w+`).FindAllString(p.Text(), -1)...)
		}
		version, capabilities.APIVersions = cluster.Version, slices.Compact(slices.Sorted(slices.Values(served)))
	}
	if p.in.Cluster == nil {
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, p.in.Defined)
	}
	parsed, err := common.ParseKubeVersion(version)
	if err != nil {
		return nil, fmt.Errorf("the cluster's version %q: %w", version, err)
	}
	capabilities.KubeVersion = *parsed
	return capabilities, nil
}

// checkSchemas lets any values pass in a lenient render, but never a schema that does not compile.
func (p *prepared) checkSchemas(tree *helmchart.Chart, at values.Key, given any) error {
	stored, err := values.Stored(given)
	if err != nil {
		return err
	}
	if len(tree.Schema) > 0 {
		schema, err := p.schema(path.Join(tree.ChartFullPath(), "values.schema.json"), string(tree.Schema))
		if err != nil {
			return err
		}
		p.in.Missing.AddOf(schema, at, object.AsMap(stored))
		if err := schema.Check(object.AsMap(stored)); err != nil && !p.in.Lenient {
			return err
		}
	}
	for _, sub := range tree.Dependencies() {
		if own := object.AsMap(stored).Map(sub.Name()); own != nil {
			if err := p.checkSchemas(sub, append(slices.Clone(at), sub.Name()), own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Chart) schema(file, text string) (*values.Schema, error) {
	return c.schemas.Get(file, func() (*values.Schema, error) { return values.NewChartSchema(file, text) })
}
