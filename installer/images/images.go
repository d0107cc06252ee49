// Package images carries an application's container images into a site with no internet: from their registries
// into one archive, and from there into the site's registry. It is what the commands 'images save' and
// 'images push' do. The names of the images come from installer.Release or installer.Plan.
package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	Since []string
	// Optional names more images. One that cannot be fetched is left out, with a warning.
	Optional []string
	// From, if set, supplies the images that it holds, in place of their registries.
	From     *Archive
	Progress Progress
}

// Source is images that have been found in their registries, and not yet downloaded.
type Source struct {
	// Warnings are about what cannot be taken along.
	Warnings []string
	inner    *images.Source
}

// Resolve finds images, with their signatures and attestations. It does not use the options' Progress.
func Resolve(ctx context.Context, names []string, opts SaveOptions) (*Source, error) {
	refs, err := imageref.ParseAll(names)
	if err != nil {
		return nil, err
	}
	mirror, err := imageref.ParseMirror(opts.SourceRegistry, false)
	if err != nil {
		return nil, err
	}
	pull := images.PullOptions{Access: images.Access(opts.Access), Platforms: opts.Platforms, Mirror: mirror, Since: opts.Since}
	if pull.Optional, err = imageref.ParseAll(opts.Optional); err != nil {
		return nil, err
	}
	if opts.From != nil {
		pull.Held = opts.From.inner
	}
	source, err := images.Resolve(ctx, refs, pull)
	if err != nil {
		return nil, err
	}
	return &Source{Warnings: source.Warnings, inner: source}, nil
}

// Len is the number of images.
func (s *Source) Len() int { return s.inner.Len() }

// Size is the bytes that Download will write.
func (s *Source) Size() int64 { return s.inner.Size() }

// Download writes the archive. progress may be nil.
func (s *Source) Download(ctx context.Context, out io.WriterAt, progress Progress) error {
	return s.inner.Save(ctx, out, orNone(progress))
}

// Save resolves and downloads images, to a file that is whole or absent. It returns the Source's warnings.
func Save(ctx context.Context, file string, names []string, opts SaveOptions) (warnings []string, err error) {
	source, err := Resolve(ctx, names, opts)
	if err != nil {
		return nil, err
	}
	return source.Warnings, safefile.Write(file, 0o644, func(out *os.File) error { return source.Download(ctx, out, opts.Progress) })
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

// OpenSection opens an archive that is part of another file. where says which, for messages.
func OpenSection(where string, section *io.SectionReader) (*Archive, error) {
	inner, err := images.Open(where, section)
	if err != nil {
		return nil, err
	}
	return &Archive{inner, func() {}}, nil
}

// Len is the number of images.
func (a *Archive) Len() int { return len(a.inner.Refs()) }

// Holds reports whether the archive has an image.
func (a *Archive) Holds(name string) bool {
	ref, err := imageref.Parse(name)
	return err == nil && a.inner.Require(ref) == nil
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

// String is the image's line of output.
func (p Pushed) String() string {
	text := fmt.Sprintf("Image '%s' pushed", p.Name)
	if p.Skipped {
		text = fmt.Sprintf("Image '%s' up-to-date", p.Name)
	}
	if p.Note != "" {
		text += "\n  " + p.Note
	}
	return text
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

// Lacking lists those of the options' Images that their Registry does not have, by their names there.
func Lacking(ctx context.Context, opts PushOptions) ([]string, error) {
	refs, err := imageref.ParseAll(opts.Images)
	if err != nil {
		return nil, err
	}
	mirror, err := imageref.ParseMirror(opts.Registry, opts.Flatten)
	if err != nil {
		return nil, err
	}
	return images.Lacking(ctx, refs, mirror, images.Access(opts.Access))
}
