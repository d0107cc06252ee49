package images

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/parallel"
)

// Image describes one image of an archive.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Size is the bytes of it that the archive holds. Partial is set if a delta leaves some out.
	Size    int64 `json:"size"`
	Partial bool  `json:"partial,omitempty"`
	// Platforms is empty for an image that has no index.
	Platforms []string `json:"platforms,omitempty"`
	// Attachments counts its signatures and attestations.
	Attachments int `json:"attachments,omitempty"`
}

// Images describes the images, sorted by name.
func (a *Archive) Images() ([]Image, error) {
	all := []Image{}
	for _, ref := range a.Refs() {
		image, err := a.describe(ref)
		if err != nil {
			return nil, err
		}
		all = append(all, image)
	}
	return all, nil
}

func (a *Archive) describe(ref imageref.Ref) (Image, error) {
	image := Image{Name: ref.String(), Digest: a.roots[ref].Digest.String(), Attachments: len(a.attached[ref])}
	parts, err := a.partsOf(ref)
	for digest, part := range parts {
		if a.holds(digest) {
			image.Size += part.Size
		} else {
			image.Partial = true
		}
		if isRunnable(part) {
			image.Platforms = append(image.Platforms, part.Platform.String())
		}
	}
	slices.Sort(image.Platforms)
	return image, err
}

// partsOf lists the manifests and blobs that an image and its attachments are known to refer to, held or not.
func (a *Archive) partsOf(ref imageref.Ref) (map[v1.Hash]v1.Descriptor, error) {
	roots := []v1.Descriptor{a.roots[ref]}
	for _, entry := range a.attached[ref] {
		roots = append(roots, entry.Descriptor)
	}
	parts := map[v1.Hash]v1.Descriptor{}
	for _, root := range roots {
		held, err := a.contentsOf(root, func(v1.Descriptor) (rawManifest, error) { return rawManifest{}, nil })
		if err != nil {
			return nil, err
		}
		listed := append(held.blobs, root)
		for _, raw := range held.manifests {
			m, _ := raw.parse() // reading it has shown that it parses
			listed = append(listed, m.Manifests...)
		}
		for _, d := range listed {
			parts[d.Digest] = d
		}
	}
	return parts, nil
}

// Lacking lists, by their names in a mirror, the images that it does not have.
func Lacking(ctx context.Context, refs []imageref.Ref, mirror imageref.Mirror, access Access) ([]string, error) {
	registry, err := newClient(access, false)
	if err != nil {
		return nil, err
	}
	lacking := make([]string, len(refs))
	err = parallel.Each(len(refs), transfers, func(i int) error {
		moved := mirror.Move(refs[i])
		repo, err := registry.repository(moved)
		if err == nil {
			_, err = repo.get(ctx, cmp.Or(moved.Digest, moved.Tag))
		}
		if statusOf(err) == http.StatusNotFound {
			lacking[i], err = moved.String(), nil
		}
		return explain(ctx, moved, err)
	})
	return slices.DeleteFunc(lacking, func(name string) bool { return name == "" }), err
}
