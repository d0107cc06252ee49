package render

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// AssumedCluster is one that the user describes, where there is none to ask. It serves Helm's usual API versions beside those given.
// It is nil if they give nothing.
func AssumedCluster(kubeVersion string, apiVersions []string) (*Cluster, error) {
	if kubeVersion == "" && len(apiVersions) == 0 {
		return nil, nil
	}
	version, err := common.ParseKubeVersion(cmp.Or(kubeVersion, renderer.OfflineVersion))
	if err != nil {
		return nil, fmt.Errorf("%s takes a version such as 1.31.0, not %q", option.KubeVersion, kubeVersion)
	}
	return &Cluster{Version: version.Version, APIVersions: slices.Concat(common.DefaultVersionSet, apiVersions)}, nil
}

// Only is the release's manifests of some files. A file is named as in the chart or in the version's folder, and may be a pattern.
func (s *Source) Only(manifests []document.Manifest, files []string) ([]document.Manifest, error) {
	var chosen []document.Manifest
	for _, pattern := range files {
		before := len(chosen)
		for _, m := range manifests {
			name, isOwn := strings.CutPrefix(m.File, s.Version.Dir+"/")
			if !isOwn {
				_, name, _ = strings.Cut(m.File, "/")
			}
			if c := s.Version.Component(m.Component); c != nil && c.Files.Chart != "" {
				if inChart, isInChart := strings.CutPrefix(m.File, c.Files.Chart+"/"); isInChart {
					name = path.Join("components", c.Name, inChart)
				}
			}
			if fits, _ := path.Match(path.Clean(filepath.ToSlash(pattern)), name); fits {
				chosen = append(chosen, m)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("no file %s renders an object; name it as it stands in the chart or in the version's folder, such as templates/service.yaml or components/db/templates/service.yaml", pattern)
		}
	}
	return chosen, nil
}
