package images

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
)

// This file cuts an upload into smaller requests, once a registry or its proxy has refused a larger one.

const (
	largestChunk  = 64 << 20
	smallestChunk = 64 << 10
)

type chunkSizes struct {
	// most is the largest upload that is tried in one request, or 0 for any. least is what the registry says that it takes.
	most, least atomic.Int64
}

func (c *chunkSizes) sizeFor(blobSize int64) int64 {
	return min(cmp.Or(c.most.Load(), blobSize), blobSize)
}

// shrinkBelow reports whether there is a smaller size left to try.
func (c *chunkSizes) shrinkBelow(refused int64) bool {
	least := max(smallestChunk, c.least.Load())
	if refused > least {
		c.most.Store(max(min(refused/4, largestChunk), least))
	}
	return refused > least
}

// outgoingKey finds, in a request's context, the blob that it uploads.
type outgoingKey struct{}

type chunked struct {
	next  http.RoundTripper
	sizes *chunkSizes
}

func (c chunked) RoundTrip(req *http.Request) (*http.Response, error) {
	sent, isUpload := req.Context().Value(outgoingKey{}).(outgoing)
	if !isUpload || req.Method != http.MethodPatch {
		return c.pass(req)
	}
	size := c.sizes.sizeFor(sent.blob.Size)
	if size > smallestChunk {
		req.Header.Set("Expect", "100-continue") // so that a refusal comes before the body has gone
	}
	if size == sent.blob.Size {
		return c.pass(req)
	}
	if err := copyAll(io.Discard, sent.blob.open()); err != nil {
		return nil, err // its parts cannot be verified as they go
	}
	for offset, target := int64(0), req.URL; ; offset += size {
		part := req.Clone(req.Context())
		part.URL, part.Host, part.ContentLength = target, "", min(size, sent.blob.Size-offset)
		part.Header.Set("Content-Range", fmt.Sprintf("%d-%d", offset, offset+part.ContentLength-1))
		part.GetBody = func() (io.ReadCloser, error) {
			sent.counted.resetTo(offset)
			return io.NopCloser(io.TeeReader(io.NewSectionReader(sent.blob.data, offset, part.ContentLength), sent.counted)), nil
		}
		resp, err := c.pass(part)
		if err != nil || resp.StatusCode >= http.StatusMultipleChoices || offset+size >= sent.blob.Size {
			return resp, err
		}
		_ = resp.Body.Close()
		if target, err = target.Parse(resp.Header.Get("Location")); err != nil {
			return nil, err
		}
	}
}

func (c chunked) pass(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if least, err := strconv.ParseInt(resp.Header.Get("OCI-Chunk-Min-Length"), 10, 64); err == nil {
		c.sizes.least.Store(least)
	}
	return resp, nil
}
