package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"
)

// This file reads and writes a repository's manifests and blobs.

func (r *repository) reference(tagOrDigest string) name.Reference {
	if strings.Contains(tagOrDigest, ":") {
		return r.name.Digest(tagOrDigest)
	}
	return r.name.Tag(tagOrDigest)
}

// get reads the manifest of a tag or a digest.
func (r *repository) get(ctx context.Context, reference string) (m rawManifest, err error) {
	err = r.repeating(ctx, func(s *session) error {
		got, err := s.Get(ctx, r.reference(reference))
		if err == nil {
			mediaType, _, _ := mime.ParseMediaType(string(got.MediaType))
			m = rawManifest{got.Manifest, mediatypes.MediaType(mediaType)}
		}
		return err
	})
	if parsed, _ := m.parse(); !m.isSupported() && parsed.MediaType != "" {
		m.mediaType = parsed.MediaType // a plain file server knows only that it is JSON
	}
	return m, err
}

// find is get for a manifest that need not exist. Some registries deny what does not exist yet.
func (r *repository) find(ctx context.Context, reference string) (*rawManifest, error) {
	m, err := r.get(ctx, reference)
	if isRefusal(err) && !isWithheld(err) {
		return nil, nil
	}
	return &m, err
}

func (r *repository) manifest(ctx context.Context, d v1.Descriptor) (rawManifest, error) {
	return r.get(ctx, d.Digest.String())
}

// taggable is a manifest as the library takes it.
type taggable struct{ m rawManifest }

func (t taggable) RawManifest() ([]byte, error)             { return t.m.data, nil }
func (t taggable) MediaType() (mediatypes.MediaType, error) { return t.m.mediaType, nil }

func (r *repository) put(ctx context.Context, reference string, m rawManifest) error {
	return r.repeating(ctx, func(s *session) error { return s.pusher.Put(ctx, r.reference(reference), taggable{m}) })
}

func (r *repository) tags(ctx context.Context) (all []string, err error) {
	err = r.repeating(ctx, func(s *session) (err error) {
		all, err = s.List(ctx, r.name)
		return err
	})
	return all, err
}

func (r *repository) hasBlob(ctx context.Context, digest v1.Hash) (has bool, err error) {
	err = r.repeating(ctx, func(s *session) error {
		layer, err := s.Layer(ctx, r.name.Digest(digest.String()))
		if err == nil {
			has, err = partial.Exists(layer)
		}
		return err
	})
	if isRefusal(err) {
		return false, nil
	}
	return has, err
}

func (r *repository) copyBlob(ctx context.Context, d v1.Descriptor, to io.Writer) error {
	return r.with(ctx, func(s *session) error {
		layer, err := s.Layer(ctx, r.name.Digest(d.Digest.String()))
		if err != nil {
			return err
		}
		// The library verifies the digest.
		blob, err := layer.Compressed()
		if err != nil {
			return err
		}
		defer blob.Close()
		counted := &io.LimitedReader{R: blob, N: d.Size}
		if err := copyAll(to, counted); err != nil {
			return err
		}
		if _, err := io.ReadFull(blob, make([]byte, 1)); counted.N > 0 || !errors.Is(err, io.EOF) {
			return fmt.Errorf("blob %s is not what its manifest says", d.Digest)
		}
		return nil
	})
}

// tryUpload begins an upload and gives it up, which shows that the login may push and that the repository exists.
func (r *repository) tryUpload(ctx context.Context) error {
	header, _, err := r.send(ctx, http.MethodPost, "blobs/uploads/", nil)
	if err == nil {
		_, _, _ = r.send(ctx, http.MethodDelete, header.Get("Location"), nil) // else it expires
	}
	return err
}

// content is a blob that can be read more than once.
type content struct {
	v1.Descriptor
	data *io.SectionReader
	// mismatch is the error if the data is not what the descriptor says.
	mismatch error
}

func (c content) open() io.Reader {
	return verified(io.NewSectionReader(c.data, 0, c.data.Size()), c.Descriptor, c.mismatch)
}

// outgoing is a blob on its way, as the library takes it.
type outgoing struct {
	blob    content
	counted *meter
}

var errNotMounted = errors.New("the registry wants the blob itself")

func (o outgoing) Digest() (v1.Hash, error)                 { return o.blob.Digest, nil }
func (o outgoing) Size() (int64, error)                     { return o.blob.Size, nil }
func (o outgoing) MediaType() (mediatypes.MediaType, error) { return mediatypes.OCILayer, nil }

func (o outgoing) Compressed() (io.ReadCloser, error) {
	if o.blob.data == nil {
		return nil, errNotMounted
	}
	o.counted.undo()
	return io.NopCloser(io.TeeReader(o.blob.open(), o.counted)), nil
}

// mount reports whether the registry has linked a blob of another repository. Not every one can.
func (r *repository) mount(ctx context.Context, digest v1.Hash, from *repository) bool {
	s, err := r.logIn(ctx, from.name.Scope(transport.PullScope))
	if err != nil {
		return false
	}
	layer, err := partial.CompressedToLayer(outgoing{blob: content{Descriptor: v1.Descriptor{Digest: digest}}})
	return err == nil && s.pusher.Upload(ctx, r.name, &remote.MountableLayer{Layer: layer, Reference: from.name.Digest(digest.String())}) == nil
}

// upload sends a blob in one request or, where that is too large, in smaller and smaller ones.
func (r *repository) upload(ctx context.Context, blob content, progress Progress) error {
	sent := outgoing{blob, &meter{progress: progress}}
	layer, err := partial.CompressedToLayer(sent)
	if err != nil {
		return err
	}
	ctx = context.WithValue(ctx, outgoingKey{}, sent)
	brokenOff := 0
	return r.repeating(ctx, func(s *session) error {
		for {
			tried := r.chunks.sizeFor(blob.Size)
			err := s.pusher.Upload(ctx, r.name, layer)
			if err == nil {
				sent.counted.resetTo(blob.Size)
				return nil
			}
			sent.counted.undo()
			isTooLarge := statusOf(err) == http.StatusRequestEntityTooLarge
			if statusOf(err) == 0 && mayPass(err) {
				brokenOff++ // some proxies close the connection in place of an answer
			}
			hasShrunk := (isTooLarge || brokenOff > 1) && r.chunks.shrinkBelow(tried)
			if !isTooLarge || !hasShrunk {
				return err
			}
		}
	})
}
