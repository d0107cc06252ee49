// Package charts takes Helm charts as a vendor has them, and makes of them what a bundle holds.
package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
)

// Archive is a chart that can be installed, as a .tgz.
type Archive struct {
	*chart.Chart
	// Source is what the vendor called the chart: a path or a reference.
	Source string
	Data   []byte
	// Inputs are the files on disk that it was read from.
	Inputs []string
}

// MaxBytes is the most that an archive may hold.
func MaxBytes() int64 { return archive.MaxDecompressedChartSize }

// FileName is the name that 'helm package' would give the archive.
func (a *Archive) FileName() string { return a.Name + "-" + a.Version + ".tgz" }

// IsFolder reports whether a path is the folder of a chart.
func IsFolder(name string) bool {
	_, err := os.Stat(filepath.Join(name, chart.MetadataFile))
	return err == nil
}

// Read reads a chart's folder or archive. The same files in a folder give the same archive.
func Read(name string) (*Archive, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return readFolder(name)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a folder nor a file", name)
	case info.Size() > MaxBytes():
		return nil, fmt.Errorf("%s: the chart exceeds the limit of %d MiB", name, MaxBytes()>>20)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	a, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	a.Inputs = []string{name}
	return a, nil
}

// Parse reads the bytes of an archive. Errors call it source.
func Parse(source string, data []byte) (*Archive, error) {
	if err := checkCompression(data); err != nil {
		return nil, fmt.Errorf("%s: the chart's archive cannot be read: %w", source, err)
	}
	const name = "chart.tgz"
	loaded, err := chart.Load(fstest.MapFS{name: {Data: data}}, name)
	if fault, ok := errors.AsType[*document.Error](err); ok {
		fault.File = source
	}
	if err != nil {
		return nil, err
	}
	return &Archive{Chart: loaded, Source: source, Data: data}, nil
}

// checkCompression reads to the checksum at the end, which Helm's loader stops short of.
func checkCompression(data []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return errors.New("it is not a .tgz; give a chart's folder, or what 'helm package' makes of it")
	}
	unzipped.Multistream(false)
	// What is larger than this, the loader refuses.
	if _, err := io.Copy(io.Discard, io.LimitReader(unzipped, MaxBytes())); err != nil {
		return fmt.Errorf("it is damaged (%w); download or package it again", err)
	}
	return nil
}

func readFolder(dir string) (*Archive, error) {
	if !IsFolder(dir) {
		return nil, fmt.Errorf("%s is not a chart: it has no %s", dir, chart.MetadataFile)
	}
	// A root follows no link out of the folder.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	paths, err := chart.Paths(withoutInstallers{root.FS(), root}, ".")
	if fault, ok := errors.AsType[*document.Error](err); ok {
		fault.File = filepath.Join(dir, fault.File)
		return nil, fault
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	data, err := compress(root.FS(), paths)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	a, err := Parse(dir, data)
	if err != nil {
		return nil, err
	}
	for _, name := range paths {
		a.Inputs = append(a.Inputs, filepath.Join(dir, name))
	}
	return a, nil
}

// compress leaves out times, owners, modes and the folder's name, which differ between checkouts.
func compress(fsys fs.FS, paths []string) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	files := tar.NewWriter(zipped)
	for _, name := range paths {
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return nil, err
		}
		if err := files.WriteHeader(&tar.Header{Name: path.Join("chart", name), Mode: 0o644, Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := files.Write(data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(files.Close(), zipped.Close())
	return out.Bytes(), err
}

// versionName is the name of the version that the chart is in a bundle.
func (a *Archive) versionName() string { return strings.TrimPrefix(a.Version, "v") }
