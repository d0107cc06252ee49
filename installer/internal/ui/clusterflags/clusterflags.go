// Package clusterflags holds the flags that stand in for a cluster.
package clusterflags

import (
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/source/renderer"
)

// Flags describe the cluster that a version is rendered for, where there is none to ask.
type Flags struct {
	KubeVersions []string
	APIVersions  []string
}

// Add adds the flags.
func (f *Flags) Add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.KubeVersions, "kube-version", nil, "The Kubernetes version that templates see, in place of "+renderer.OfflineVersion+"; for images, each that is given")
	flags.StringSliceVar(&f.APIVersions, "api-versions", nil, "More API versions that templates see, as GROUP/VERSION or GROUP/VERSION/KIND")
}

// KubeVersion is the last one that is given, or "".
func (f *Flags) KubeVersion() string {
	if len(f.KubeVersions) == 0 {
		return ""
	}
	return f.KubeVersions[len(f.KubeVersions)-1]
}
