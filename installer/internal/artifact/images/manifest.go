package images

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"
)

// The annotations of index.json that name an image. skopeo reads the first, containerd the second.
const (
	refAnnotation        = "org.opencontainers.image.ref.name"
	containerdAnnotation = "io.containerd.image.name"
)

// Limits on what is held in memory.
const (
	maxManifest = 16 << 20
	maxNesting  = 4
)

// manifest is an image's manifest or an index, as far as it refers to other content.
type manifest struct {
	Manifests []v1.Descriptor `json:"manifests"`
	Config    *v1.Descriptor  `json:"config"`
	Layers    []v1.Descriptor `json:"layers"`
}

// blobs leaves out the layers, as of Windows base images, that may only be fetched from their maker.
func (m manifest) blobs() []v1.Descriptor {
	blobs := slices.DeleteFunc(slices.Clone(m.Layers), func(d v1.Descriptor) bool { return !d.MediaType.IsDistributable() })
	if m.Config != nil {
		blobs = append(blobs, *m.Config)
	}
	return blobs
}

// rawManifest is a manifest as its bytes.
type rawManifest struct {
	data      []byte
	mediaType mediatypes.MediaType
}

func (m rawManifest) RawManifest() ([]byte, error)             { return m.data, nil }
func (m rawManifest) MediaType() (mediatypes.MediaType, error) { return m.mediaType, nil }

func (m rawManifest) descriptor() v1.Descriptor {
	digest, size, _ := v1.SHA256(bytes.NewReader(m.data))
	return v1.Descriptor{MediaType: m.mediaType, Digest: digest, Size: size}
}

func (m rawManifest) parse() (parsed manifest, err error) {
	if !m.mediaType.IsImage() && !m.mediaType.IsIndex() {
		return parsed, fmt.Errorf("manifests of type %q are not supported", m.mediaType)
	}
	err = json.Unmarshal(m.data, &parsed)
	return parsed, err
}

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }
