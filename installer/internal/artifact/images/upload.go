package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// This file gets blobs into a repository.

// The sizes between which an upload is cut into requests, once a registry or its proxy has refused a larger one.
const (
	largestChunk  = 64 << 20
	smallestChunk = 64 << 10
)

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

// step sends one request of an upload, and returns where the next goes.
func (r *repository) step(ctx context.Context, q request) (status int, location string, err error) {
	resp, err := r.send(ctx, q)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(resp.Body, maxManifest)) // so that the connection is used again
	if least, err := strconv.ParseInt(resp.Header.Get("OCI-Chunk-Min-Length"), 10, 64); err == nil {
		r.leastChunk.Store(least)
	}
	if next, err := resp.Location(); err == nil {
		return resp.StatusCode, next.String(), nil
	}
	return resp.StatusCode, q.target, nil
}

// tryUpload begins an upload and gives it up, which shows that the login may push and that the repository exists.
func (r *repository) tryUpload(ctx context.Context) error {
	return retry(ctx, func() error {
		_, location, err := r.step(ctx, request{method: http.MethodPost, target: "blobs/uploads/"})
		if err == nil {
			r.cancel(ctx, location)
		}
		return err
	})
}

func (r *repository) cancel(ctx context.Context, location string) {
	_, _, _ = r.step(ctx, request{method: http.MethodDelete, target: location}) // else it expires
}

// mount reports whether the registry has linked a blob of another repository. Not every one can.
func (r *repository) mount(ctx context.Context, digest v1.Hash, from *repository) bool {
	query := url.Values{"mount": {digest.String()}, "from": {from.name.RepositoryStr()}}
	status, location, err := r.step(ctx, request{method: http.MethodPost, target: "blobs/uploads/?" + query.Encode(), scope: from.name.Scope(transport.PullScope)})
	if err == nil && status == http.StatusAccepted {
		r.cancel(ctx, location)
	}
	return status == http.StatusCreated
}

// upload sends a blob in one request or, where that is too large, in smaller and smaller ones.
func (r *repository) upload(ctx context.Context, blob content, progress Progress) error {
	brokenOff := 0
	return retry(ctx, func() error {
		for {
			chunk := min(cmp.Or(r.chunkSize.Load(), blob.Size), blob.Size)
			counted := &meter{progress: progress}
			err := r.uploadIn(ctx, blob, chunk, counted)
			if err == nil {
				return nil
			}
			counted.undo()
			isTooLarge := statusOf(err) == http.StatusRequestEntityTooLarge
			if statusOf(err) == 0 && mayPass(err) {
				brokenOff++ // some proxies close the connection in place of an answer
			}
			least := max(smallestChunk, r.leastChunk.Load())
			if chunk > least && (isTooLarge || brokenOff > 1) {
				r.chunkSize.Store(max(min(chunk/4, largestChunk), least))
			}
			if !isTooLarge || chunk <= least {
				return err
			}
		}
	})
}

func (r *repository) uploadIn(ctx context.Context, blob content, chunk int64, counted *meter) error {
	if chunk < blob.Size {
		if err := copyAll(io.Discard, blob.open()); err != nil {
			return err // its parts cannot be verified as they go
		}
	}
	_, location, err := r.step(ctx, request{method: http.MethodPost, target: "blobs/uploads/"})
	for offset := int64(0); offset < blob.Size && err == nil; offset += chunk {
		_, location, err = r.step(ctx, patchOf(location, blob, offset, min(chunk, blob.Size-offset), counted))
	}
	if err != nil {
		return err
	}
	separator := "?"
	if strings.Contains(location, "?") {
		separator = "&"
	}
	_, _, err = r.step(ctx, request{method: http.MethodPut, target: location + separator + "digest=" + url.QueryEscape(blob.Digest.String())})
	return err
}

func patchOf(location string, blob content, offset, size int64, counted *meter) request {
	q := request{method: http.MethodPatch, target: location, size: size, header: http.Header{"Content-Type": {"application/octet-stream"}}}
	if size > smallestChunk {
		q.header.Set("Expect", "100-continue") // so that a refusal comes before the body has gone
	}
	if size < blob.Size {
		q.header.Set("Content-Range", fmt.Sprintf("%d-%d", offset, offset+size-1))
	}
	q.body = func() (io.Reader, error) {
		counted.resetTo(offset)
		if size == blob.Size {
			return io.TeeReader(blob.open(), counted), nil
		}
		return io.TeeReader(io.NewSectionReader(blob.data, offset, size), counted), nil
	}
	return q
}
