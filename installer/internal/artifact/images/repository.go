package images

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"
)

// This file reads and writes a repository's manifests, and reads its blobs.

var acceptManifests = http.Header{"Accept": {strings.Join([]string{
	string(mediatypes.OCIImageIndex), string(mediatypes.OCIManifestSchema1), string(mediatypes.DockerManifestList), string(mediatypes.DockerManifestSchema2),
}, ",")}}

// get reads the manifest of a tag or a digest. It takes the digest from the bytes, since not every registry sends it.
func (r *repository) get(ctx context.Context, reference string) (rawManifest, error) {
	header, data, err := r.fetch(ctx, request{method: http.MethodGet, target: "manifests/" + reference, header: acceptManifests})
	if err != nil {
		return rawManifest{}, err
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	m := rawManifest{data, mediatypes.MediaType(mediaType)}
	if parsed, _ := m.parse(); !m.isSupported() && parsed.MediaType != "" {
		m.mediaType = parsed.MediaType // a plain file server knows only that it is JSON
	}
	if strings.Contains(reference, ":") && m.digest().String() != reference {
		return m, fmt.Errorf("the manifest that the registry has sent for %s has the digest %s", reference, m.digest())
	}
	return m, nil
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

func (r *repository) put(ctx context.Context, reference string, m rawManifest) (http.Header, error) {
	header, _, err := r.fetch(ctx, request{
		method: http.MethodPut, target: "manifests/" + reference, header: http.Header{"Content-Type": {string(m.mediaType)}},
		size: int64(len(m.data)), body: func() (io.Reader, error) { return bytes.NewReader(m.data), nil },
	})
	return header, err
}

func (r *repository) hasBlob(ctx context.Context, digest v1.Hash) (bool, error) {
	_, _, err := r.fetch(ctx, request{method: http.MethodHead, target: "blobs/" + digest.String()})
	if isRefusal(err) {
		return false, nil
	}
	return err == nil, err
}

func (r *repository) copyBlob(ctx context.Context, d v1.Descriptor, to io.Writer) error {
	resp, err := r.send(ctx, request{method: http.MethodGet, target: "blobs/" + d.Digest.String()})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return copyAll(to, verified(resp.Body, d, fmt.Errorf("blob %s is not what its manifest says", d.Digest)))
}

var nextPage = regexp.MustCompile(`<([^>]+)>;\s*rel="?next`)

// eachPage reads a list that the registry may send in several parts.
func (r *repository) eachPage(ctx context.Context, target string, read func(page []byte) error) error {
	const maxPages = 1000
	for range maxPages {
		header, page, err := r.fetch(ctx, request{method: http.MethodGet, target: target})
		if err != nil {
			return err
		}
		next := nextPage.FindStringSubmatch(header.Get("Link"))
		if err := read(page); err != nil || next == nil {
			return err
		}
		target = next[1]
	}
	return fmt.Errorf("the registry's list has more than %d pages", maxPages)
}

func (r *repository) tags(ctx context.Context) (all []string, err error) {
	err = r.eachPage(ctx, "tags/list", func(page []byte) error {
		var list struct{ Tags []string }
		err := json.Unmarshal(page, &list)
		all = append(all, list.Tags...)
		return err
	})
	return all, err
}
