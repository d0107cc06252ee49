// Package imageref parses image references and moves them to a mirror. It opens no connection.
package imageref

import (
	"errors"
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

// Mirror is a registry host, perhaps with a project path. The empty Mirror moves nothing.
type Mirror string

// ParseMirror checks what the operator gave as --registry.
func ParseMirror(text string) (Mirror, error) {
	text = strings.TrimRight(text, "/")
	if text == "" {
		return "", nil
	}
	if strings.Contains(text, "@") {
		return "", errors.New("a registry's name takes no credentials; use --registry-username and --registry-password-stdin")
	}
	host, _, _ := strings.Cut(text, "/")
	_, err := name.NewRepository(text + "/image")
	if err != nil || strings.Contains(text, "://") || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return "", fmt.Errorf("the registry %q must be a host with a dot or a port, perhaps with a lower-case path, such as harbor.example.com/platform", text)
	}
	return Mirror(text), nil
}

// Host is the mirror without its project path.
func (m Mirror) Host() string {
	host, _, _ := strings.Cut(string(m), "/")
	return host
}

// Holds reports whether the reference already names the mirror.
func (m Mirror) Holds(r Ref) bool { return m != "" && strings.HasPrefix(r.Repository(), string(m)+"/") }

// Move replaces the reference's host with the mirror.
func (m Mirror) Move(r Ref) Ref {
	if m != "" && !m.Holds(r) {
		r.Host, r.Path, _ = strings.Cut(string(m)+"/"+r.Path, "/")
	}
	return r
}

// CheckCollisions refuses images that differ only in their host, and so would share a name in a mirror.
func CheckCollisions(refs []Ref) error {
	type target struct{ path, tag string }
	seen := map[target]Ref{}
	for _, r := range refs {
		other, taken := seen[target{r.Path, r.Tag}]
		if taken && r.Tag != "" && other.Host != r.Host && (r.Digest == "" || r.Digest != other.Digest) {
			return fmt.Errorf("images %s and %s would both become %s:%s in a mirror; give one another path or tag", other, r, r.Path, r.Tag)
		}
		seen[target{r.Path, r.Tag}] = r
	}
	return nil
}
