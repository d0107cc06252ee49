package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file gets each blob of a push to the repositories that lack it: from the archive or, for a delta, from where an earlier delivery has put it.

// missingBlob is a blob that some repositories lack.
type missingBlob struct {
	v1.Descriptor
	users []*shipment
	// holder is a repository that has it, or nil.
	holder *repository
}

// missingBlobs lists the largest first. It fails if a delta needs one that the registry does not have.
func (p *push) missingBlobs(ctx context.Context) ([]*missingBlob, error) {
	var all []*missingBlob
	byDigest := map[v1.Hash]*missingBlob{}
	for _, s := range p.shipments {
		for _, upload := range s.uploads {
			for _, d := range upload.blobs {
				if byDigest[d.Digest] == nil {
					byDigest[d.Digest] = &missingBlob{Descriptor: d}
					all = append(all, byDigest[d.Digest])
				}
				if blob := byDigest[d.Digest]; !slices.ContainsFunc(blob.users, func(other *shipment) bool { return other.repo == s.repo }) {
					blob.users = append(blob.users, s)
				}
			}
		}
	}
	if err := parallel.Each(len(all), 2*transfers, func(i int) error { return p.locate(ctx, all[i]) }); err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(blob *missingBlob) bool { return len(blob.users) == 0 })
	slices.SortStableFunc(all, func(a, b *missingBlob) int { return cmp.Compare(b.Size, a.Size) })
	for _, blob := range all {
		if blob.holder == nil && !p.DryRun {
			p.Progress.Expect(blob.Size)
		}
	}
	return all, nil
}

// locate takes the repositories that have a blob out of its users.
func (p *push) locate(ctx context.Context, blob *missingBlob) (err error) {
	var lacking []*shipment
	for _, s := range blob.users {
		switch has, err := s.repo.hasBlob(ctx, blob.Digest); {
		case err != nil:
			return explain(ctx, s.Target, err)
		case has:
			blob.holder = s.repo
		default:
			lacking = append(lacking, s)
		}
	}
	blob.users = lacking
	if blob.holder == nil && p.archive.leavesOut(blob.Digest) {
		blob.holder, err = p.holderOf(ctx, lacking[0], blob.Digest, (*repository).hasBlob)
		return explain(ctx, lacking[0].Target, err)
	}
	return nil
}

// holderOf looks for what a delta leaves out: in the image's own repository, then in those of the earlier deliveries.
func (p *push) holderOf(ctx context.Context, s *shipment, digest v1.Hash, has func(*repository, context.Context, v1.Hash) (bool, error)) (*repository, error) {
	candidates := []*repository{s.repo}
	// An earlier delivery may have been pushed with --flatten or without.
	for _, mirror := range []imageref.Mirror{p.Mirror, {Registry: p.Mirror.Registry, Flatten: !p.Mirror.Flatten}} {
		for _, ref := range p.archive.earlier {
			repo, err := p.client.repository(mirror.Move(ref))
			if err != nil {
				return nil, err
			}
			if !slices.Contains(candidates, repo) {
				candidates = append(candidates, repo)
			}
		}
	}
	for _, repo := range candidates {
		if found, err := has(repo, ctx, digest); found || err != nil {
			return repo, err
		}
	}
	// A login that is refused finds nothing either.
	if err := s.repo.tryUpload(ctx); statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden {
		return nil, err
	}
	flags := option.Registry.Is(p.Mirror.Registry)
	if p.Mirror.Flatten {
		flags += " " + option.Flatten.String()
	}
	return nil, fmt.Errorf("this delivery is a delta on %s, and the registry lacks %s of that one; push that delivery, and any that it builds on, first: "+
		"'images push %s %s'", p.archive.since, digest, option.Archive.Is("FILE"), flags)
}

// contentsOf reads from the registry the manifests that a delta leaves out.
func (p *push) contentsOf(ctx context.Context, s *shipment, root v1.Descriptor) (contents, error) {
	return p.archive.contentsOf(root, func(d v1.Descriptor) (raw rawManifest, err error) {
		_, err = p.holderOf(ctx, s, d.Digest, func(repo *repository, ctx context.Context, digest v1.Hash) (bool, error) {
			found, err := repo.find(ctx, digest.String())
			if found != nil {
				raw = *found
			}
			return found != nil, err
		})
		return raw, err
	})
}

// copyBlob reads a blob of an image from wherever it is.
func (p *push) copyBlob(ctx context.Context, s *shipment, d v1.Descriptor, to io.Writer) error {
	if !p.archive.leavesOut(d.Digest) {
		return p.archive.copyBlob(ctx, d, to)
	}
	holder, err := p.holderOf(ctx, s, d.Digest, (*repository).hasBlob)
	if err != nil {
		return err
	}
	return holder.copyBlob(ctx, d, to)
}

// deliver sends a blob once, and mounts it in the other repositories that need it.
func (p *push) deliver(ctx context.Context, blob *missingBlob) error {
	progress := p.Progress
	for _, s := range blob.users {
		if blob.holder != nil {
			progress = NoProgress{}
			if s.repo.mount(ctx, blob.Digest, blob.holder) {
				continue
			}
		}
		if err := p.send(ctx, s.repo, blob, progress); err != nil {
			return explain(ctx, s.Target, err)
		}
		blob.holder = s.repo
	}
	return nil
}

// send takes a blob that a delta leaves out through a temporary file, since an upload may have to read it again.
func (p *push) send(ctx context.Context, to *repository, blob *missingBlob, progress Progress) error {
	if !p.archive.leavesOut(blob.Digest) {
		data, err := p.archive.content(blob.Descriptor)
		if err != nil {
			return err
		}
		return to.upload(ctx, data, progress)
	}
	spool, err := os.CreateTemp("", "davit-blob-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if err := retry(ctx, func() error { return blob.holder.copyBlob(ctx, blob.Descriptor, io.NewOffsetWriter(spool, 0)) }); err != nil {
		return err
	}
	return to.upload(ctx, content{blob.Descriptor, io.NewSectionReader(spool, 0, blob.Size), fmt.Errorf("%s has changed", spool.Name())}, progress)
}
