package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// PullOptions say where to find images, and how much of them.
type PullOptions struct {
	Access Access
	// Platforms, if any, are all that is kept of a multi-platform image.
	Platforms []string
	// Mirror, if set, is pulled from in place of each image's own registry.
	Mirror imageref.Mirror
	// Held, if set, is taken from in place of any registry, for the images that it holds whole.
	Held *Archive
	// Since names the files of earlier deliveries. What they hold is left out.
	Since []string
	// Optional are the images that are left out, with a warning, if they cannot be fetched.
	Optional []imageref.Ref
}

// store is where an image is read from: a registry's repository, or an archive.
type store interface {
	manifest(ctx context.Context, d v1.Descriptor) (rawManifest, error)
	// copyBlob fails if the blob is not what the descriptor says.
	copyBlob(ctx context.Context, d v1.Descriptor, to io.Writer) error
	attachments(ctx context.Context, image imageref.Ref, subject v1.Hash) ([]attachment, error)
}

// Source is a set of images whose manifests have been read, and whose blobs are still where they were.
type Source struct {
	// Warnings are about what does not travel.
	Warnings []string

	images int
	index  v1.IndexManifest
	files  map[string]file
}

// file is one file of the archive: either its data, or where to fetch it.
type file struct {
	v1.Descriptor
	data []byte
	from store
	of   imageref.Ref
}

// Len is the number of images.
func (s *Source) Len() int { return s.images }

// resolved is one image, with what travels along.
type resolved struct {
	ref imageref.Ref
	// origin is its name where it is read from.
	origin imageref.Ref
	from   store
	// contents is own with that of the attachments.
	contents
	own        contents
	entries    []v1.Descriptor
	isNarrowed bool
	warnings   []string
	failure    error
}

// Resolve reads the manifests of the images, and of their signatures and attestations.
func Resolve(ctx context.Context, refs []imageref.Ref, opts PullOptions) (*Source, error) {
	platforms, err := parsePlatforms(opts.Platforms)
	if err != nil {
		return nil, err
	}
	required := len(refs)
	refs = slices.Concat(refs, opts.Optional)
	// A password goes to the registry of the first image alone.
	otherHost := func(ref imageref.Ref) error {
		if first, host := opts.Mirror.Move(refs[0]).Host, opts.Mirror.Move(ref).Host; opts.Access.Username != "" && host != first {
			return fmt.Errorf("the images are in %s and %s, and one password must not go to both; use 'docker login' in place of %s", first, host, option.Username)
		}
		return nil
	}
	for _, ref := range refs[:required] {
		if err := otherHost(ref); err != nil {
			return nil, err
		}
	}
	earlier, warnings, err := delivered(opts.Since)
	if err != nil {
		return nil, err
	}
	registries, err := newClient(opts.Access, false)
	if err != nil {
		return nil, err
	}
	images := make([]resolved, len(refs))
	err = parallel.Each(len(refs), transfers, func(i int) error {
		image := &images[i]
		image.ref, image.origin = refs[i], opts.Mirror.Move(refs[i])
		var root rawManifest
		image.failure = otherHost(image.ref)
		if image.failure == nil {
			root, image.failure = image.open(ctx, registries, opts.Held)
		}
		if image.failure == nil {
			image.failure = image.read(ctx, root, platforms)
		}
		image.failure = explain(ctx, image.origin, image.failure)
		if i < required {
			return image.failure
		}
		return context.Cause(ctx)
	})
	if err != nil {
		return nil, err
	}
	images = slices.DeleteFunc(images, func(image resolved) bool {
		if image.failure != nil {
			warnings = append(warnings, fmt.Sprintf("the optional image %s is left out: %v", image.ref, image.failure))
		}
		return image.failure != nil
	})
	source := layOut(images, earlier, opts.Since)
	source.Warnings = append(source.Warnings, warnings...)
	return source, nil
}

func (image *resolved) open(ctx context.Context, registries *client, held *Archive) (rawManifest, error) {
	if held != nil && held.Require(image.ref) == nil {
		name, _ := held.heldAs(image.ref)
		if described, err := held.describe(name); err != nil {
			return rawManifest{}, err
		} else if !described.Partial {
			image.from = held
			return held.read(held.roots[name])
		}
	}
	repo, err := registries.repository(image.origin)
	if err != nil {
		return rawManifest{}, err
	}
	image.from = repo
	return repo.get(ctx, cmp.Or(image.ref.Digest, image.ref.Tag))
}

func (image *resolved) read(ctx context.Context, root rawManifest, platforms []v1.Platform) (err error) {
	if whole := root.digest(); len(platforms) > 0 {
		if root, err = narrow(ctx, root, image.from, image.ref, platforms); err != nil {
			return err
		}
		image.isNarrowed = root.digest() != whole
		if image.isNarrowed {
			if lost, _ := image.from.attachments(ctx, image.ref, whole); len(lost) > 0 {
				image.warn(fmt.Sprintf("is signed or attested as a whole, and %s leaves that behind; leave %[1]s out to keep it", option.Platforms))
			}
		}
	}
	if err := image.add(ctx, root, image.ref, nil); err != nil {
		return err
	}
	image.own = image.contents
	if image.hasForeignLayers {
		image.warn("has foreign layers, which may not be copied; its nodes need them from their maker, or beforehand")
	}
	// An attachment may have its own, as a signed bill of materials does.
	for done, depth := 0, 0; done < len(image.manifests) && depth < maxNesting; depth++ {
		subjects := image.manifests[done:]
		done = len(image.manifests)
		if err := image.addAttachments(ctx, subjects); err != nil {
			return fmt.Errorf("reading its signatures and attestations: %w", err)
		}
	}
	return nil
}

func (image *resolved) warn(text string) {
	image.warnings = append(image.warnings, fmt.Sprintf("image %s %s", image.ref, text))
}

// add gives a manifest an entry of index.json.
func (image *resolved) add(ctx context.Context, raw rawManifest, name imageref.Ref, annotations map[string]string) error {
	entry := raw.descriptor()
	entry.Annotations = map[string]string{refAnnotation: name.String(), containerdAnnotation: nameOnNodes(name)}
	maps.Copy(entry.Annotations, annotations)
	image.entries = append(image.entries, entry)
	return image.collect(raw, func(d v1.Descriptor) (rawManifest, error) { return image.from.manifest(ctx, d) }, 0)
}

func (image *resolved) addAttachments(ctx context.Context, subjects []rawManifest) error {
	found := make([][]attachment, len(subjects))
	var denied atomic.Bool
	err := parallel.Each(len(subjects), transfers, func(i int) (err error) {
		found[i], err = image.from.attachments(ctx, image.ref, subjects[i].digest())
		if errors.Is(err, errAttachmentDenied) {
			denied.Store(true)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if denied.Load() {
		image.warn(errAttachmentDenied.Error())
	}
	for _, entry := range slices.Concat(found...) {
		raw, err := image.from.manifest(ctx, entry.Descriptor)
		if isRefusal(err) || err == nil && !raw.isSupported() {
			image.warn("has the signature or attestation " + entry.Digest.String() + ", which cannot be read, and is left behind")
			continue
		}
		if err == nil {
			err = image.add(ctx, raw, entry.name, map[string]string{attachedAnnotation: image.ref.String(), subjectAnnotation: entry.subject.String()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nameOnNodes is the name under which containerd looks for an image. With a digest, that has no tag.
func nameOnNodes(ref imageref.Ref) string {
	if ref.Digest != "" {
		ref.Tag = ""
	}
	return ref.String()
}
