package images

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// PullOptions say where to find images, and how much of them.
type PullOptions struct {
	Access Access
	// Platforms, if any, are all that is kept of a multi-platform image.
	Platforms []string
	// Mirror, if set, is pulled from in place of each image's own registry.
	Mirror imageref.Mirror
}

// Source is a set of images whose manifests have been read, and whose blobs are still in their registries.
type Source struct {
	puller    *remote.Puller
	platforms []v1.Platform
	roots     []v1.Descriptor

	mu    sync.Mutex
	files map[string]file
}

// file is one file of the archive: either its data, or where to fetch it.
type file struct {
	size int64
	data []byte
	blob name.Digest
	of   imageref.Ref
}

// Len is the number of images.
func (s *Source) Len() int { return len(s.roots) }

// Resolve reads the manifests of the images.
func Resolve(ctx context.Context, refs []imageref.Ref, opts PullOptions) (*Source, error) {
	s := &Source{roots: make([]v1.Descriptor, len(refs)), files: map[string]file{}}
	for _, text := range opts.Platforms {
		platform, err := v1.ParsePlatform(text)
		if err != nil || platform.Architecture == "" {
			return nil, fmt.Errorf("--platform %q is not OS/ARCHITECTURE, such as linux/amd64", text)
		}
		s.platforms = append(s.platforms, *platform)
	}
	for _, ref := range refs {
		if first, host := opts.Mirror.Move(refs[0]).Host, opts.Mirror.Move(ref).Host; opts.Access.Username != "" && host != first {
			return nil, fmt.Errorf("the images are in %s and %s, and one password must not go to both; use 'docker login' in place of --registry-username", first, host)
		}
	}
	options, err := opts.Access.options()
	if err != nil {
		return nil, err
	}
	if s.puller, err = remote.NewPuller(options...); err != nil {
		return nil, err
	}
	return s, parallel.Each(len(refs), transfers, func(i int) error {
		from := opts.Mirror.Move(refs[i])
		repo, err := opts.Access.repository(from)
		if err == nil {
			s.roots[i], err = s.addImage(ctx, repo, from)
		}
		s.roots[i].Annotations = map[string]string{refAnnotation: refs[i].String(), containerdAnnotation: refs[i].String()}
		return explain(ctx, from, err)
	})
}

func (s *Source) addImage(ctx context.Context, repo name.Repository, ref imageref.Ref) (v1.Descriptor, error) {
	got, err := s.puller.Get(ctx, locate(repo, ref))
	if err != nil {
		return v1.Descriptor{}, err
	}
	root := rawManifest{got.Manifest, got.MediaType}
	if len(s.platforms) > 0 {
		if root, err = s.narrow(got, ref); err != nil {
			return v1.Descriptor{}, err
		}
	}
	return root.descriptor(), s.addManifest(ctx, repo, ref, root, 0)
}

func (s *Source) addManifest(ctx context.Context, repo name.Repository, ref imageref.Ref, raw rawManifest, depth int) error {
	m, err := raw.parse()
	if err != nil {
		return err
	}
	if depth > maxNesting {
		return fmt.Errorf("its indexes nest deeper than %d", maxNesting)
	}
	s.mu.Lock()
	s.files[blobPath(raw.descriptor().Digest)] = file{size: int64(len(raw.data)), data: raw.data}
	for _, blob := range m.blobs() {
		s.files[blobPath(blob.Digest)] = file{size: blob.Size, blob: repo.Digest(blob.Digest.String()), of: ref}
	}
	s.mu.Unlock()
	return parallel.Each(len(m.Manifests), transfers, func(i int) error {
		child, err := s.puller.Get(ctx, repo.Digest(m.Manifests[i].Digest.String()))
		if err != nil {
			return err
		}
		return s.addManifest(ctx, repo, ref, rawManifest{child.Manifest, child.MediaType}, depth+1)
	})
}

func (s *Source) wants(platform *v1.Platform) bool {
	return platform != nil && slices.ContainsFunc(s.platforms, platform.Satisfies)
}

// narrow drops the platforms that are not wanted from an index, which changes its digest.
func (s *Source) narrow(got *remote.Descriptor, ref imageref.Ref) (rawManifest, error) {
	raw := rawManifest{got.Manifest, got.MediaType}
	if !got.MediaType.IsIndex() {
		return raw, s.checkPlatform(got)
	}
	m, err := raw.parse()
	if err != nil {
		return raw, err
	}
	kept := slices.DeleteFunc(slices.Clone(m.Manifests), func(d v1.Descriptor) bool { return !s.wants(d.Platform) })
	for _, wanted := range s.platforms {
		if !slices.ContainsFunc(kept, func(d v1.Descriptor) bool { return d.Platform.Satisfies(wanted) }) {
			return raw, fmt.Errorf("it lacks the platform %s", wanted.String())
		}
	}
	switch {
	case len(kept) == len(m.Manifests):
		return raw, nil
	case ref.Digest != "":
		return raw, errors.New("it is pinned by the digest of all its platforms, which --platform would break; leave --platform out")
	}
	index, err := object.Decode(raw.data)
	raw.data = object.JSON(index.With(kept, "manifests"))
	return raw, err
}

func (s *Source) checkPlatform(got *remote.Descriptor) error {
	image, err := got.Image()
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err == nil && config.Architecture != "" && (!s.wants(config.Platform()) || len(s.platforms) > 1) {
		err = fmt.Errorf("it is for %s alone, which is not all that --platform names", config.Platform())
	}
	return err
}
