package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/davit/davit/installer/internal/option"
)

// This file chooses tags. Registries collect what has none, so no image is left without one, and no tag loses a platform.

// spareTag is the tag of an image that cannot have the one in its name, or whose name has none.
func spareTag(tag string, digest v1.Hash) string {
	return fmt.Sprintf("%.100s-%.12s", cmp.Or(tag, "pinned"), digest.Hex)
}

func (s *shipment) tagging(tag string, m rawManifest) func(context.Context) error {
	return func(ctx context.Context) error {
		err := s.repo.put(ctx, tag, m)
		return err
	}
}

// packPinned gives an image that is pulled by its digest the tag in its name only if no other image has or wants that.
func (p *push) packPinned(ctx context.Context, s *shipment, root v1.Descriptor) error {
	tag := spareTag(s.Target.Tag, root.Digest)
	switch there, err := s.repo.find(ctx, tag); {
	case isWithheld(err):
		return nil // the tag names this digest
	case err != nil || there != nil && there.digest() == root.Digest:
		return err
	}
	if s.Target.Tag != "" && !p.hasRival(s) {
		switch there, err := s.repo.find(ctx, s.Target.Tag); {
		case isWithheld(err): // it may be another image
		case err != nil || there != nil && there.digest() == root.Digest:
			return err
		case there == nil:
			tag = s.Target.Tag
		}
	}
	all, err := p.contentsOf(ctx, s, root)
	if err == nil {
		s.uploads = append(s.uploads, upload{all, s.tagging(tag, all.root())})
	}
	return err
}

// hasRival reports whether another image of the push goes before a pinned one for its tag: one that is known by it alone, or an earlier one.
func (p *push) hasRival(s *shipment) bool {
	isEarlier := true
	for _, other := range p.shipments {
		isEarlier = isEarlier && other != s
		wantsSameTag := other != s && other.repo == s.repo && other.Target.Tag == s.Target.Tag
		if wantsSameTag && (isEarlier || other.Target.Digest == "") {
			return true
		}
	}
	return false
}

// packTagged is for an image that is pulled by its tag, and so has to get it.
func (p *push) packTagged(ctx context.Context, s *shipment, root v1.Descriptor) error {
	there, err := s.repo.find(ctx, s.Target.Tag)
	if err != nil || there != nil && there.digest() == root.Digest {
		return err
	}
	all, err := p.contentsOf(ctx, s, root)
	if err != nil {
		return err
	}
	if there == nil || !there.isSupported() {
		s.uploads = append(s.uploads, upload{all, s.tagging(s.Target.Tag, all.root())})
		return nil
	}
	next, err := p.keepingPlatforms(ctx, s, *there, all.root())
	if err != nil || next.digest() == there.digest() {
		return err
	}
	if next.digest() != root.Digest {
		// A later delta may build on the vendor's own index.
		s.uploads = append(s.uploads, upload{all, s.tagging(spareTag(s.Target.Tag, root.Digest), all.root())})
		all = contents{manifests: []rawManifest{next}}
	}
	s.uploads = append(s.uploads, upload{all, func(ctx context.Context) error { return s.takeTag(ctx, *there, next) }})
	return nil
}

// keepingPlatforms is what a tag is to hold: ours, with the platforms that only the image there has. It is that image if it has all of ours.
func (p *push) keepingPlatforms(ctx context.Context, s *shipment, there, ours rawManifest) (rawManifest, error) {
	had, err := entriesOf(ctx, there, s.repo.copyBlob)
	if err != nil {
		return ours, err
	}
	has, err := entriesOf(ctx, ours, func(ctx context.Context, d v1.Descriptor, to io.Writer) error { return p.copyBlob(ctx, s, d, to) })
	if err != nil {
		return ours, err
	}
	others := choose(had, func(platform v1.Platform) bool {
		return len(choose(has, func(own v1.Platform) bool { return own.String() == platform.String() })) == 0
	})
	bringsSomething := slices.ContainsFunc(has, func(d v1.Descriptor) bool { return !includes(had, d.Digest) })
	switch {
	case len(others) == 0 || !slices.ContainsFunc(has, isRunnable):
		return ours, nil
	case !bringsSomething:
		return there, nil
	}
	others, err = s.repo.uncollected(ctx, others)
	if err != nil || len(others) == 0 {
		return ours, err
	}
	s.Note = "its tag keeps the platforms that only the image which was there has, so it has another digest than the vendor's"
	index := emptyIndex
	if ours.mediaType.IsIndex() {
		index = ours
	}
	return index.with("manifests", slices.Concat(has, others)), nil
}

// takeTag first gives the image that has the tag another, since an earlier release may have pinned it.
func (s *shipment) takeTag(ctx context.Context, there, next rawManifest) error {
	spare := spareTag(s.Target.Tag, there.digest())
	kept, err := s.repo.find(ctx, spare)
	if err == nil && kept == nil {
		err = s.repo.put(ctx, spare, there)
	}
	switch {
	case hasCode(err, transport.ManifestBlobUnknownErrorCode):
		s.Note = cmp.Or(s.Note, "the image that had its tag gets no other, since the registry has lost part of it")
	case err != nil:
		return fmt.Errorf("keeping the image that has its tag as %s: %w", spare, err)
	case s.Note == "":
		s.Note = "the image that had its tag is now tagged " + spare
	}
	if err = s.repo.put(ctx, s.Target.Tag, next); isRefusal(err) {
		// The status is left out of the chain, since a 403 says nothing of the login here.
		return fmt.Errorf("its tag holds another image, %s, and the registry refuses to move it (%v); if tags are immutable there, "+ //nolint:errorlint
			"have that tag deleted, or push to another project with %s", there.digest(), err, option.Registry)
	}
	return err
}
