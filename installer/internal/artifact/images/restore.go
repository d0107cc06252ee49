package images

import (
	"context"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// This file finds what a registry has lost of an image whose tag is in place. Some collect every manifest
// without a tag, even one that an index lists.

// packCollected sends an image again if a platform's manifest is gone. Its tags stay as they are.
func (p *push) packCollected(ctx context.Context, s *shipment, root v1.Descriptor) error {
	if isGone, err := saysGone(p.readPlatforms(ctx, s, root)); !isGone {
		return err
	}
	all, err := p.contentsOf(ctx, s, root)
	if err == nil {
		s.uploads = append(s.uploads, upload{all, s.tagging(root.Digest.String(), all.root())})
	}
	return err
}

// readPlatforms asks the repository for the manifest of each of an image's platforms.
func (p *push) readPlatforms(ctx context.Context, s *shipment, root v1.Descriptor) error {
	all, err := p.archive.contentsOf(root, func(d v1.Descriptor) (rawManifest, error) { return s.repo.manifest(ctx, d) })
	if err != nil {
		return err
	}
	for _, m := range all.manifests {
		wasJustRead := p.archive.leavesOut(m.digest())
		if wasJustRead || m.mediaType.IsIndex() {
			continue
		}
		if _, err := s.repo.manifest(ctx, m.descriptor()); err != nil {
			return err
		}
	}
	return nil
}

// hasReferrer reports whether a referrer is both listed and there.
func (r *repository) hasReferrer(ctx context.Context, entry attachment) (bool, error) {
	listed, err := r.referrers(ctx, entry.subject)
	if err != nil || !includes(listed, entry.Digest) {
		return false, err
	}
	isGone, err := r.isCollected(ctx, entry.Descriptor)
	return !isGone, err
}

// uncollected is those of an index's entries that the repository still has.
func (r *repository) uncollected(ctx context.Context, entries []v1.Descriptor) (kept []v1.Descriptor, err error) {
	for _, entry := range entries {
		switch isGone, err := r.isCollected(ctx, entry); {
		case err != nil:
			return nil, err
		case !isGone:
			kept = append(kept, entry)
		}
	}
	return kept, nil
}

func (r *repository) isCollected(ctx context.Context, d v1.Descriptor) (bool, error) {
	_, err := r.manifest(ctx, d)
	return saysGone(err)
}

// saysGone reads the answer to a request for a manifest that an index lists. One that is refused may well be there.
func saysGone(answer error) (bool, error) {
	if isRefusal(answer) {
		return statusOf(answer) == http.StatusNotFound, nil
	}
	return false, answer
}
