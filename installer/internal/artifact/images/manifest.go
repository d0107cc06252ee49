package images

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// The annotations of index.json. They are part of the archive's format.
const (
	// These name an image. skopeo reads the first, containerd the second.
	refAnnotation        = "org.opencontainers.image.ref.name"
	containerdAnnotation = "io.containerd.image.name"
	// A signature or an attestation names the image that it travels with, and the manifest that it is about.
	attachedAnnotation = "davit/attached-to"
	subjectAnnotation  = "davit/subject"
	// A delta names the deliveries that it builds on, and their repositories that hold what it leaves out.
	sinceAnnotation   = "davit/since"
	earlierAnnotation = "davit/earlier-repositories"
)

// Limits on what is held in memory.
const (
	maxManifest = 16 << 20
	maxNesting  = 4
)

// manifest is an image's manifest or an index, as far as it refers to other content.
type manifest struct {
	MediaType    mediatypes.MediaType `json:"mediaType"`
	ArtifactType string               `json:"artifactType"`
	Manifests    []v1.Descriptor      `json:"manifests"`
	Config       *v1.Descriptor       `json:"config"`
	Layers       []v1.Descriptor      `json:"layers"`
	Subject      *v1.Descriptor       `json:"subject"`
	Annotations  map[string]string    `json:"annotations"`
}

// isForeign matches a layer, as of a Windows base image, that may only be fetched from its maker.
func isForeign(layer v1.Descriptor) bool { return !layer.MediaType.IsDistributable() }

// blobs leaves out the foreign layers.
func (m manifest) blobs() []v1.Descriptor {
	blobs := slices.DeleteFunc(slices.Clone(m.Layers), isForeign)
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

func (m rawManifest) digest() v1.Hash {
	digest, _, _ := v1.SHA256(bytes.NewReader(m.data))
	return digest
}

func (m rawManifest) descriptor() v1.Descriptor {
	return v1.Descriptor{MediaType: m.mediaType, Digest: m.digest(), Size: int64(len(m.data))}
}

func (m rawManifest) isSupported() bool { return m.mediaType.IsImage() || m.mediaType.IsIndex() }

func (m rawManifest) parse() (parsed manifest, err error) {
	if err = json.Unmarshal(m.data, &parsed); !m.isSupported() {
		err = fmt.Errorf("manifests of type %q are not supported", m.mediaType)
	}
	return parsed, err
}

// with is the manifest with another list of descriptors, and so another digest.
func (m rawManifest) with(field string, descriptors []v1.Descriptor) rawManifest {
	fields, _ := object.Decode(m.data) // it has been parsed before
	return rawManifest{object.JSON(fields.With(descriptors, field)), m.mediaType}
}

var emptyIndex = rawManifest{[]byte(`{"schemaVersion":2,"mediaType":"` + mediatypes.OCIImageIndex + `"}`), mediatypes.OCIImageIndex}

func includes(all []v1.Descriptor, digest v1.Hash) bool {
	return slices.ContainsFunc(all, func(d v1.Descriptor) bool { return d.Digest == digest })
}

func blobPath(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

func digestOfPath(name string) (digest v1.Hash, isBlob bool) {
	digest, err := v1.NewHash(strings.Replace(strings.TrimPrefix(name, "blobs/"), "/", ":", 1))
	return digest, err == nil
}

// contents is all that one image consists of.
type contents struct {
	// manifests stand children first, as a registry wants them.
	manifests []rawManifest
	blobs     []v1.Descriptor
	// hasForeignLayers is set if the blobs are not all that a node has to pull.
	hasForeignLayers bool
}

func (c *contents) root() rawManifest { return c.manifests[len(c.manifests)-1] }

// collect adds a manifest and all that it refers to. read may return no data for a child that is to be passed over.
func (c *contents) collect(raw rawManifest, read func(v1.Descriptor) (rawManifest, error), depth int) error {
	isKnown := slices.ContainsFunc(c.manifests, func(known rawManifest) bool { return bytes.Equal(known.data, raw.data) })
	if raw.data == nil || isKnown {
		return nil
	}
	m, err := raw.parse()
	if err != nil {
		return err
	}
	if depth > maxNesting {
		return fmt.Errorf("its indexes nest deeper than %d", maxNesting)
	}
	children := make([]rawManifest, len(m.Manifests))
	err = parallel.Each(len(children), transfers, func(i int) (err error) {
		children[i], err = read(m.Manifests[i])
		return err
	})
	for i := 0; i < len(children) && err == nil; i++ {
		err = c.collect(children[i], read, depth+1)
	}
	c.manifests, c.blobs = append(c.manifests, raw), append(c.blobs, m.blobs()...)
	c.hasForeignLayers = c.hasForeignLayers || slices.ContainsFunc(m.Layers, isForeign)
	return err
}
