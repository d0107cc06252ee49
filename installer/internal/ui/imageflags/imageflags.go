// Package imageflags holds the flags that choose images and reach registries, which an installer
// and the vendor's tool have in common.
package imageflags

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/util/cert"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/images"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/ui/clusterflags"
	"github.com/davit/davit/installer/internal/ui/flagnames"
	"github.com/davit/davit/installer/internal/ui/terminal"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

// Selection chooses the renderings whose images are meant.
type Selection struct {
	Values            valueflags.Flags
	Cluster           clusterflags.Flags
	patches           []string
	versions          []string
	all, onlyRendered bool
}

// Add adds the flags.
func (s *Selection) Add(flags *pflag.FlagSet) {
	s.Values.Add(flags)
	s.Cluster.Add(flags)
	flags.StringArrayVar(&s.patches, "patch", nil, "A file of strategic merge patches, as for 'install'")
	flags.StringSliceVar(&s.versions, "version", nil, "Take the images of these versions, not of the default one")
	flags.BoolVar(&s.all, "all-versions", false, "Take the images of every version")
	flags.BoolVar(&s.onlyRendered, "only-rendered", false, "Leave out the images that only a switch turns on")
}

// Images lists the images, sorted. It refuses two that would collide in the mirror, if there is one.
func (s *Selection) Images(ctx context.Context, b *installer.Bundle, t *terminal.Terminal, mirror imageref.Mirror) ([]installer.Image, error) {
	given, err := ReadSettings(b, t, &s.Values, s.patches)
	if err != nil {
		return nil, err
	}
	opts := installer.ImageOptions{Versions: slices.Clone(s.versions), Settings: given, KubeVersions: s.Cluster.KubeVersions, APIVersions: s.Cluster.APIVersions, OnlyRendered: s.onlyRendered}
	for _, v := range b.Versions() {
		if s.all {
			opts.Versions = append(opts.Versions, v.Version)
		}
	}
	all, err := b.Images(ctx, opts)
	if err != nil {
		return nil, err
	}
	if following := namesWhere(all, func(image installer.Image) bool { return image.FollowsCluster }); len(following) > 0 {
		t.Log.Warnf("these images follow the cluster's version, so give --kube-version once for each that a site runs: %s", strings.Join(following, ", "))
	}
	refs, err := imageref.ParseAll(namesWhere(all, isRequired))
	if err == nil && mirror.Registry != "" {
		err = mirror.CheckCollisions(refs)
	}
	return all, err
}

func isRequired(image installer.Image) bool { return !image.Optional }

func namesWhere(all []installer.Image, holds func(installer.Image) bool) (names []string) {
	for _, image := range all {
		if holds(image) {
			names = append(names, image.Name)
		}
	}
	return names
}

// Access says how to reach a registry.
type Access struct {
	username, caFile         string
	passwordStdin, plainHTTP bool
	allowedHosts             []string
	// ca is the file's text, which is read once, since the file may be a pipe.
	ca string
	// password is asked for once, and loginHost is the registry that it has gone to.
	password, loginHost string
}

// Add adds the flags.
func (a *Access) Add(flags *pflag.FlagSet) {
	flags.StringVar(&a.username, "registry-username", "", "Log in to the registry as this user, not as Docker's configuration says")
	flags.BoolVar(&a.passwordStdin, "registry-password-stdin", false, "Read that user's password from standard input")
	flags.StringVar(&a.caFile, "registry-ca-file", "", "Also trust the certificate authorities in this PEM file")
	flags.StringArrayVar(&a.allowedHosts, "registry-allow-host", nil, "A private address at which the registry has its token service or its blobs")
	flags.BoolVar(&a.plainHTTP, "plain-http", false, "Allow a registry that has no TLS")
}

// Read reads the password and the certificates.
func (a *Access) Read(t *terminal.Terminal) (access images.Access, err error) {
	access = images.Access{Username: a.username, PlainHTTP: a.plainHTTP, AllowedHosts: a.allowedHosts}
	if (a.username != "") != a.passwordStdin {
		return access, errors.New("--registry-username and --registry-password-stdin go together")
	}
	if a.passwordStdin && a.password == "" {
		if a.password, err = t.ReadPassword(); err != nil {
			return access, err
		}
	}
	access.Password = a.password
	ca, err := a.CA()
	access.CA = []byte(ca)
	return access, err
}

// Push is how the flags say that the registry is reached.
func (a *Access) Push() installer.Push {
	return installer.Push{Enabled: true, PlainHTTP: a.plainHTTP, AllowedHosts: a.allowedHosts}
}

// CA is the certificates of --registry-ca-file, or "". Any key in the file is left out, since they are remembered.
func (a *Access) CA() (string, error) {
	if a.caFile == "" || a.ca != "" {
		return a.ca, nil
	}
	data, err := os.ReadFile(a.caFile)
	if err != nil {
		return "", err
	}
	text, err := document.Text(a.caFile, data)
	if err != nil {
		return "", err
	}
	certificates, err := cert.ParseCertsPEM([]byte(text))
	if err != nil {
		return "", fmt.Errorf("--registry-ca-file %s holds no PEM certificate: %w", a.caFile, err)
	}
	encoded, err := cert.EncodeCertificates(certificates...)
	a.ca = string(encoded)
	return a.ca, err
}

// Pull says which images to download, and from where.
type Pull struct {
	Selection
	Access    Access
	platforms []string
	source    string
	since     []string
}

// Add adds the flags.
func (p *Pull) Add(flags *pflag.FlagSet) {
	p.Selection.Add(flags)
	p.Access.Add(flags)
	flags.StringSliceVar(&p.platforms, "platform", nil, "Keep only these platforms, such as linux/amd64")
	flags.StringArrayVar(&p.since, "since", nil, "An earlier installer or archive. What it holds is left out")
	flags.StringVar(&p.source, "source-registry", "", "Pull from this mirror, not from each image's own registry")
}

// CheckOutput refuses to put a delta in the place of a delivery that it builds on.
func (p *Pull) CheckOutput(name string) error {
	output, _ := os.Stat(name) // a new file is no other's
	for _, since := range p.since {
		if earlier, err := os.Stat(since); err == nil && os.SameFile(earlier, output) {
			return fmt.Errorf("%s is the earlier delivery, which the site needs too; name another file with -o", name)
		}
	}
	return nil
}

// Resolve finds the images in their registries or, unless a mirror is named, in the installer's own archive, which may be nil.
func (p *Pull) Resolve(ctx context.Context, b *installer.Bundle, t *terminal.Terminal, own *io.SectionReader) (*images.Source, error) {
	mirror, err := imageref.ParseMirror(p.source, false)
	if err != nil {
		return nil, err
	}
	all, err := p.Images(ctx, b, t, mirror)
	if err != nil {
		return nil, err
	}
	required, optional := namesWhere(all, isRequired), namesWhere(all, func(image installer.Image) bool { return image.Optional })
	refs, err := imageref.ParseAll(slices.Concat(required, optional))
	if err != nil {
		return nil, err
	}
	if len(refs) > 0 {
		if err := p.Access.keepLoginTo(mirror.Move(refs[0]).Host); err != nil {
			return nil, err
		}
	}
	access, err := p.Access.Read(t)
	if err != nil {
		return nil, err
	}
	opts := images.SaveOptions{Access: access, Platforms: p.platforms, SourceRegistry: p.source, Since: p.since, Optional: optional}
	if own != nil && mirror.Registry == "" {
		if opts.From, err = images.OpenSection("in this installer", own); err != nil {
			return nil, err
		}
	}
	source, err := images.Resolve(ctx, required, opts)
	if err != nil {
		return nil, err
	}
	for _, warning := range source.Warnings {
		t.Log.Warn(flagnames.In(warning))
	}
	return source, nil
}

// Download writes the archive, with a progress bar.
func Download(ctx context.Context, t *terminal.Terminal, source *images.Source, out io.WriterAt) error {
	bar := t.Bar("Saving images")
	defer bar.Close()
	return source.Download(ctx, out, bar)
}
