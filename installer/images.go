package installer

import (
	"context"

	"github.com/davit/davit/installer/internal/source/delivery"
)

// ImageOptions say what a delivery is for.
type ImageOptions struct {
	// Versions defaults to the default one. Each version that an upgrade to them has to stop at counts too.
	Versions []string
	Settings
	// KubeVersions are those of the sites, and APIVersions is as in RenderOptions.
	KubeVersions, APIVersions []string
	// OnlyRendered leaves out the images that only a switch turns on.
	OnlyRendered bool
}

// Image is one that a site may need.
type Image struct {
	Name string
	// Reason is an occasion on which it is used.
	Reason string
	// Optional is set if only a switch turns it on, and FollowsCluster if another Kubernetes version would need another one.
	Optional, FollowsCluster bool
}

// Images lists, sorted, those of an install and of an upgrade, with each component and each value "enabled" turned on.
func (b *Bundle) Images(ctx context.Context, opts ImageOptions) ([]Image, error) {
	given, err := opts.internal()
	if err != nil {
		return nil, err
	}
	wanted := delivery.Options{Settings: given, KubeVersions: opts.KubeVersions, APIVersions: opts.APIVersions, OnlyRendered: opts.OnlyRendered}
	if len(opts.Versions) == 0 {
		opts.Versions = []string{""}
	}
	for _, name := range opts.Versions {
		version, err := b.inner.Find(name)
		if err != nil {
			return nil, err
		}
		wanted.Versions = append(wanted.Versions, version)
	}
	found, err := delivery.Images(ctx, wanted)
	var all []Image
	for _, image := range found {
		all = append(all, Image{image.Ref.String(), image.Reason, image.IsOptional, image.FollowsCluster})
	}
	return all, err
}

// Push says whether an installation's images are pushed before each run that needs new ones, and how its registry is reached.
// Installation.Apply pushes nothing: a program does, with package images, as Plan.Push says.
type Push struct {
	Enabled      bool     `json:"enabled"`
	PlainHTTP    bool     `json:"plainHTTP,omitempty"`
	AllowedHosts []string `json:"allowedHosts,omitempty"`
}
