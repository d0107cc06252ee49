// Package images carries an application's container images into a site with no internet: from their registries
// into one archive, and from there into the site's registry. It is what the commands 'images save' and
// 'images push' do. The names of the images come from installer.Release or installer.Plan.
package images

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/model/imageref"
)

// Access says how to reach a registry. The zero value takes the login of 'docker login'.
type Access struct {
	Username, Password string
	// CA holds PEM certificates to trust beside the system's.
	CA []byte
	// PlainHTTP allows a registry that has no TLS.
	PlainHTTP bool
	// AllowedHosts are the private addresses at which the registry has its token service or its blobs.
	AllowedHosts []string
}

// Progress is told of bytes to be transferred, and of those that have been, from several goroutines at once.
// A transfer that is tried again takes its bytes back with a negative number.
type Progress interface {
	Expect(bytes int64)
	Advance(bytes int64)
}

func orNone(p Progress) images.Progress {
	if p == nil {
		return images.NoProgress{}
	}
	return p
}

// SaveOptions adjust Save.
type SaveOptions struct {
	Access Access
	// Platforms, such as linux/amd64, are all that is kept of a multi-platform image.
	Platforms []string
	// SourceRegistry is pulled from in place of each image's own registry.
	SourceRegistry string
	// Since names earlier archives or packed installers. What they hold is left out.
	Since    []string
	Progress Progress
}

// Save writes images, with their signatures and attestations, to a file that is whole or absent.
// The warnings are about what could not be taken along.
func Save(ctx context.Context, file string, names []string, opts SaveOptions) (warnings []string, err error) {
	refs, err := imageref.ParseAll(names)
	if err != nil {
		return nil, err
	}
	mirror, err := imageref.ParseMirror(opts.SourceRegistry, false)
	if err != nil {
		return nil, err
	}
	source, err := images.Resolve(ctx, refs, images.PullOptions{Access: images.Access(opts.Access), Platforms: opts.Platforms, Mirror: mirror, Since: opts.Since})
	if err != nil {
		return nil, err
	}
	return source.Warnings, safefile.Write(file, 0o644, func(out *os.File) error { return source.Save(ctx, out, orNone(opts.Progress)) })
}

// Archive is a set of images in a file. It is read in place.
type Archive struct {
	inner     *images.Archive
	closeFile func()
}

// Open opens an archive, or that of a packed installer, which is not run.
func Open(file string) (*Archive, error) {
	inner, closeFile, err := images.OpenFile(file)
	if err != nil {
		return nil, err
	}
	return &Archive{inner, closeFile}, nil
}

// Close closes the file.
func (a *Archive) Close() { a.closeFile() }

// Image describes one image of an archive.
type Image struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Size is the bytes of it that the archive holds. Partial is set if a delta leaves some out.
	Size    int64 `json:"size"`
	Partial bool  `json:"partial,omitempty"`
	// Platforms is empty for an image that has no index.
	Platforms []string `json:"platforms,omitempty"`
	// Attachments counts its signatures and attestations.
	Attachments int `json:"attachments,omitempty"`
}

// Images describes the images, sorted by name.
func (a *Archive) Images() ([]Image, error) {
	held, err := a.inner.Images()
	all := make([]Image, len(held))
	for i, image := range held {
		all[i] = Image(image)
	}
	return all, err
}

// Verify checks every digest.
func (a *Archive) Verify(ctx context.Context) error { return a.inner.Verify(ctx) }

// PushOptions adjust Archive.Push.
type PushOptions struct {
	// Registry and Flatten are as in installer.Settings.
	Registry string
	Flatten  bool
	Access   Access
	// Images are the ones to push, named as in the archive. With none, all are.
	Images []string
	// DryRun tries the login and verifies the archive, and pushes nothing.
	DryRun   bool
	Progress Progress
}

// Pushed is an image that the registry now has.
type Pushed struct {
	// Name is its name there. Skipped is set if it was there already.
	Name    string
	Skipped bool
	// Note, if any, says how it got a tag that another image had.
	Note string
}

// Push sends images to a registry, and skips what that has. After a failure, calling it again goes on from there.
func (a *Archive) Push(ctx context.Context, opts PushOptions) ([]Pushed, error) {
	mirror, err := imageref.ParseMirror(opts.Registry, opts.Flatten)
	if err != nil || mirror.Registry == "" {
		return nil, cmp.Or(err, errors.New("no registry is named"))
	}
	refs, err := imageref.ParseAll(opts.Images)
	if err != nil {
		return nil, err
	}
	if len(refs) == 0 {
		refs = a.inner.Refs()
	}
	done, err := a.inner.Push(ctx, refs, images.PushOptions{Mirror: mirror, Access: images.Access(opts.Access), DryRun: opts.DryRun, Progress: orNone(opts.Progress)})
	var pushed []Pushed
	for _, image := range done {
		pushed = append(pushed, Pushed{Name: image.Target.String(), Skipped: image.Skipped, Note: image.Note})
	}
	return pushed, err
}
