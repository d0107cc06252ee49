package chart

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/davit/davit/installer/internal/source/document"
)

// StoredDefaults renders the chart that Helm keeps in a release's record, without the release's values.
// Helm keeps no subcharts there, so this fails for a chart that uses a library.
func StoredDefaults(ctx context.Context, stored json.RawMessage, release, namespace string) ([]document.Manifest, error) {
	var c helmchart.Chart
	if err := json.Unmarshal(stored, &c); err != nil {
		return nil, err
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{Name: release, Namespace: namespace, Revision: 1, IsInstall: true}
	scope, err := util.ToRenderValuesWithSchemaValidation(&c, nil, options, nil, true)
	if err != nil {
		return nil, err
	}
	texts, err := engine.Engine{CustomTemplateFuncs: lenientFunctions()}.RenderWithContext(ctx, &c, scope)
	if err != nil {
		return nil, err
	}
	var all []document.Manifest
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, notesFile) {
			continue
		}
		found, err := Manifests(name, texts[name])
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}
