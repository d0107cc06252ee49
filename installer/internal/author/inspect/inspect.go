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
	"os"

	"github.com/davit/davit/installer/internal/artifact/images"
	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/source/bundle"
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

	Images []images.Image `json:"images"`
	// Since names the deliveries that a delta builds on.
	Since string `json:"since,omitempty"`
}

// File verifies every checksum of a file, and describes it.
func File(ctx context.Context, name string) (*Report, error) {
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
		if archive, err = r.addInstaller(ctx, file); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if archive == nil {
		return r, nil
	}
	return r, r.addImages(ctx, archive)
}

// addInstaller returns the installer's images, or nil.
func (r *Report) addInstaller(ctx context.Context, file *os.File) (*io.SectionReader, error) {
	payload, err := pack.Read(file)
	if err != nil {
		return nil, err
	}
	if payload == nil {
		return nil, errors.New("it is not an installer that 'davit pack' has made; one that embeds its bundle in Go cannot be inspected")
	}
	if err := payload.Verify(); err != nil {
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
	return payload.Images, nil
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
