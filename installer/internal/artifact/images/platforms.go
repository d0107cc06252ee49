package images

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
)

// This file chooses and compares the platforms of an image.

// usualVariants are those that an architecture has where none is named.
var usualVariants = map[string]string{"amd64": "v1", "arm64": "v8", "arm": "v7"}

func withVariant(p v1.Platform) v1.Platform {
	p.Variant = cmp.Or(p.Variant, usualVariants[p.Architecture])
	return p
}

// isRunnable tells a platform's image from the attestation that BuildKit lists beside it.
func isRunnable(d v1.Descriptor) bool { return d.Platform != nil && d.Platform.OS != "unknown" }

// attestedAnnotation is the digest of the image that such an attestation is about.
const attestedAnnotation = "vnd.docker.reference.digest"

// choose keeps the entries of an index whose platforms are wanted, and their attestations.
func choose(entries []v1.Descriptor, wanted func(v1.Platform) bool) []v1.Descriptor {
	isChosen := func(d v1.Descriptor) bool { return isRunnable(d) && wanted(withVariant(*d.Platform)) }
	return slices.DeleteFunc(slices.Clone(entries), func(d v1.Descriptor) bool {
		attestsChosen := slices.ContainsFunc(entries, func(image v1.Descriptor) bool {
			return isChosen(image) && d.Annotations[attestedAnnotation] == image.Digest.String()
		})
		return !isChosen(d) && !attestsChosen
	})
}

func parsePlatforms(texts []string) ([]v1.Platform, error) {
	var platforms []v1.Platform
	for _, text := range texts {
		platform, err := v1.ParsePlatform(text)
		if err != nil || platform.Architecture == "" {
			return nil, fmt.Errorf("%s %q is not OS/ARCHITECTURE, such as linux/amd64", option.Platforms, text)
		}
		platforms = append(platforms, *platform)
	}
	return platforms, nil
}

// entriesOf is an index's entries or, for an image that has no index, the one that it would be. That one has
// no platform if the image's configuration names none.
func entriesOf(ctx context.Context, raw rawManifest, copyBlob func(context.Context, v1.Descriptor, io.Writer) error) ([]v1.Descriptor, error) {
	m, err := raw.parse()
	if err != nil || raw.mediaType.IsIndex() {
		return m.Manifests, err
	}
	entry := raw.descriptor()
	if m.Config == nil || m.Config.Size > maxManifest {
		return []v1.Descriptor{entry}, nil
	}
	var data bytes.Buffer
	if err := retry(ctx, func() error { data.Reset(); return copyBlob(ctx, *m.Config, &data) }); err != nil {
		return nil, err
	}
	if config, err := v1.ParseConfigFile(&data); err == nil && config.Architecture != "" {
		entry.Platform = config.Platform()
	}
	return []v1.Descriptor{entry}, nil
}

// narrow drops the platforms that are not wanted from an index, which changes its digest.
func narrow(ctx context.Context, raw rawManifest, from store, ref imageref.Ref, wanted []v1.Platform) (rawManifest, error) {
	entries, err := entriesOf(ctx, raw, from.copyBlob)
	if err != nil || !raw.mediaType.IsIndex() && entries[0].Platform == nil {
		return raw, err
	}
	for _, platform := range wanted {
		switch {
		case len(choose(entries, func(p v1.Platform) bool { return p.Satisfies(platform) })) > 0:
		case raw.mediaType.IsIndex():
			return raw, fmt.Errorf("it lacks the platform %s", platform.String())
		default:
			return raw, fmt.Errorf("it is for %s alone, which is not all that %s names", entries[0].Platform, option.Platforms)
		}
	}
	kept := choose(entries, func(p v1.Platform) bool { return slices.ContainsFunc(wanted, p.Satisfies) })
	switch {
	case len(kept) == len(entries):
		return raw, nil
	case ref.Digest != "":
		return raw, fmt.Errorf("it is pinned by the digest of all its platforms, which %s would break; leave %[1]s out", option.Platforms)
	}
	return raw.with("manifests", kept), nil
}
