package imageref

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/davit/davit/installer/internal/option"
)

// Mirror is where images are moved to. The zero Mirror moves nothing.
type Mirror struct {
	// Registry is a host, perhaps with a project path.
	Registry string
	// Flatten keeps only the last part of an image's path.
	Flatten bool
}

// ParseMirror checks what the operator gave as the registry.
func ParseMirror(text string, flatten bool) (Mirror, error) {
	text = strings.TrimRight(text, "/")
	if text == "" {
		return Mirror{Flatten: flatten}, nil
	}
	if strings.Contains(text, "@") {
		return Mirror{}, fmt.Errorf("a registry's name takes no credentials; use %s and %s", option.Username, option.Password)
	}
	host, _, _ := strings.Cut(text, "/")
	_, err := name.NewRepository(text + "/image")
	isHost := strings.ContainsAny(host, ".:") || host == "localhost"
	if err != nil || strings.Contains(text, "://") || !isHost {
		return Mirror{}, fmt.Errorf("the registry %q must be a host with a dot or a port, perhaps with a lower-case path, such as harbor.example.com/platform", text)
	}
	return Mirror{text, flatten}, nil
}

// Host is the mirror without its project path.
func (m Mirror) Host() string {
	host, _, _ := strings.Cut(m.Registry, "/")
	return host
}

// Holds reports whether the reference already names the mirror.
func (m Mirror) Holds(r Ref) bool {
	return m.Registry != "" && strings.HasPrefix(r.Repository(), m.Registry+"/")
}

// HasDeepPath reports whether a name in the mirror is one that Flatten would shorten.
func (m Mirror) HasDeepPath(moved Ref) bool {
	return strings.Contains(strings.TrimPrefix(moved.Repository(), m.Registry+"/"), "/")
}

// Move replaces the reference's host with the mirror.
func (m Mirror) Move(r Ref) Ref {
	if m.Registry != "" && !m.Holds(r) {
		r.Host, r.Path, _ = strings.Cut(m.Registry+"/"+m.pathOf(r), "/")
	}
	return r
}

func (m Mirror) pathOf(r Ref) string {
	if m.Flatten {
		return path.Base(r.Path)
	}
	return r.Path
}

// CheckCollisions refuses images that would share a name in the mirror or, for the zero Mirror, in any.
// Those that name the mirror already are the operator's.
func (m Mirror) CheckCollisions(refs []Ref) error {
	type target struct{ path, tag string }
	seen := map[target]Ref{}
	for _, r := range slices.DeleteFunc(slices.Clone(refs), m.Holds) {
		moved := target{m.pathOf(r), r.Tag}
		other, taken := seen[moved]
		isSameImage := other.Repository() == r.Repository() || r.Digest != "" && r.Digest == other.Digest
		if taken && r.Tag != "" && !isSameImage {
			return fmt.Errorf("images %s and %s would both become %s:%s in a mirror; give one another path or tag", other, r, moved.path, r.Tag)
		}
		seen[moved] = r
	}
	return nil
}
