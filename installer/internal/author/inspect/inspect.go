// Package inspect says what a packed installer or an image archive holds. It reads the file, and never runs it.
package inspect

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/chart"
)

// Report is what a file holds. For an archive it has only the file's own facts and the images.
type Report struct {
	File   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Format is that of the packed executable. Davit and Platform describe its program.
	Format   int    `json:"format,omitempty"`
	Davit    string `json:"davit,omitempty"`
	Platform string `json:"platform,omitempty"`

	Name      string    `json:"name,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Versions  []Version `json:"versions,omitempty"`
	// Files are those of the bundle, with each chart's own below its archive.
	Files []string `json:"files,omitempty"`
	// IsEmbedded is set if the bundle is compiled into the program, and so has no checksum of its own.
	IsEmbedded bool `json:"embedded,omitempty"`

	Images []images.Image `json:"images"`
	// Since names the deliveries that a delta builds on.
	Since string `json:"since,omitempty"`
}

// File verifies every checksum of a file, and describes it.
func File(ctx context.Context, name string) (*Report, error) { return describe(ctx, name, nil) }

// Running describes this program, whose bundle and images are given. archive names a file of images in place of those, or is "".
func Running(ctx context.Context, files fs.FS, held *io.SectionReader, archive string) (*Report, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	r, err := describe(ctx, program, files)
	if err != nil {
		return nil, err
	}
	if archive != "" {
		beside, err := File(ctx, archive)
		if err == nil {
			r.Images, r.Since = beside.Images, beside.Since
		}
		return r, err
	}
	if held != nil && r.IsEmbedded {
		err = r.addImages(ctx, held)
	}
	return r, err
}

// describe takes the embedded bundle, which may be nil, for a program that has none appended.
func describe(ctx context.Context, name string, embedded fs.FS) (*Report, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := sha256.New()
	r := &Report{File: name, Images: []images.Image{}}
	if r.Size, err = io.Copy(sum, file); err != nil {
		return nil, err
	}
	r.SHA256 = hex.EncodeToString(sum.Sum(nil))
	archive := io.NewSectionReader(file, 0, r.Size)
	if pack.IsExecutable(file) {
		if archive, err = r.addInstaller(ctx, file, embedded); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if archive == nil {
		return r, nil
	}
	return r, r.addImages(ctx, archive)
}

// addInstaller returns the installer's images, or nil.
func (r *Report) addInstaller(ctx context.Context, file *os.File, embedded fs.FS) (*io.SectionReader, error) {
	payload, err := pack.Read(file)
	if err != nil {
		return nil, err
	}
	switch {
	case payload != nil:
		err = payload.Verify()
	case embedded != nil:
		payload, r.IsEmbedded = &pack.Payload{Bundle: embedded}, true
	default:
		err = errors.New("it is not an installer that 'davit pack' has made; one that embeds its bundle in Go has a command 'inspect' of its own")
	}
	if err != nil {
		return nil, err
	}
	b, err := bundle.Load(payload.Bundle)
	if err != nil {
		return nil, err
	}
	r.Format, r.Name, r.Namespace = payload.Format, b.Name, b.Namespace
	if info, err := buildinfo.Read(file); err == nil {
		r.Davit, r.Platform = info.Main.Version, setting(info, "GOOS")+"/"+setting(info, "GOARCH")
	}
	for _, v := range b.Versions {
		r.Versions = append(r.Versions, describeVersion(ctx, v))
	}
	r.Files, err = filesOf(b, payload.Bundle)
	return payload.Images, err
}

func filesOf(b *bundle.Bundle, fsys fs.FS) ([]string, error) {
	paths, err := b.Paths()
	var all []string
	for _, name := range paths {
		all = append(all, name)
		if strings.HasSuffix(name, ".tgz") {
			all = append(all, chart.FilesIn(fsys, name)...)
		}
	}
	return all, err
}

func setting(info *buildinfo.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

func (r *Report) addImages(ctx context.Context, data *io.SectionReader) error {
	archive, err := images.Open(r.File, data)
	if err != nil {
		return err
	}
	if err := archive.Verify(ctx); err != nil {
		return err
	}
	r.Since = archive.Since()
	r.Images, err = archive.Images()
	return err
}
