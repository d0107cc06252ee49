// Package imageref parses image references and moves them to a mirror. It opens no connection.
package imageref

import (
	"fmt"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Ref is an image reference with nothing left implicit.
type Ref struct {
	Host, Path string
	// Tag is "" only if there is a digest.
	Tag, Digest string
}

// Parse reads a reference as a container runtime does: a short name means Docker Hub.
func Parse(text string) (Ref, error) {
	parsed, err := name.ParseReference(text)
	if err != nil {
		return Ref{}, fmt.Errorf("%q is not an image reference", text)
	}
	r := Ref{Host: parsed.Context().RegistryStr(), Path: parsed.Context().RepositoryStr()}
	if r.Host == name.DefaultRegistry {
		r.Host = "docker.io"
	}
	named, digest, _ := strings.Cut(text, "@")
	r.Digest = digest
	_, r.Tag, _ = strings.Cut(path.Base(named), ":")
	if r.Tag == "" && r.Digest == "" {
		r.Tag = "latest"
	}
	return r, nil
}

// ParseAll parses each reference.
func ParseAll(texts []string) ([]Ref, error) {
	refs := make([]Ref, len(texts))
	for i, text := range texts {
		var err error
		if refs[i], err = Parse(text); err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// Repository is the reference without its tag and digest.
func (r Ref) Repository() string { return r.Host + "/" + r.Path }

func (r Ref) String() string {
	text := r.Repository()
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// Names spells some references.
func Names(refs []Ref) []string {
	var names []string
	for _, ref := range refs {
		names = append(names, ref.String())
	}
	return names
}
