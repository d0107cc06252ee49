package pack

import (
	"archive/zip"
	"debug/buildinfo"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Base is the davit binary that an installer is made of, less any bundle that it holds already.
func Base(file *os.File) (*io.SectionReader, error) {
	info, err := buildinfo.Read(file)
	if err != nil || !strings.HasSuffix(info.Path, "/cmd/davit") {
		return nil, fmt.Errorf("%s is not a davit binary", file.Name())
	}
	size, err := executableSize(file)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", file.Name(), err)
	}
	return io.NewSectionReader(file, 0, size), nil
}

// Write writes an installer to an empty file. images, unless nil, writes the image archive.
// The same input gives the same bytes.
func Write(out *os.File, base *io.SectionReader, fsys fs.FS, paths []string, images func(io.WriterAt) error) error {
	if _, err := io.CopyN(out, base, base.Size()); err != nil {
		return fmt.Errorf("copying the davit binary: %w", err)
	}
	if _, err := out.Write(make([]byte, headerSize)); err != nil {
		return err
	}
	if err := writeZip(out, fsys, paths); err != nil {
		return err
	}
	bundleEnd, err := out.Seek(0, io.SeekEnd)
	if err == nil && images != nil {
		err = images(io.NewOffsetWriter(out, bundleEnd))
	}
	if err != nil {
		return err
	}
	end, err := out.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	h := header{Magic: [len(magic)]byte([]byte(magic)), BundleSize: bundleEnd - base.Size() - headerSize, ImagesSize: end - bundleEnd, NamesSum: namesSum(paths)}
	_, err = out.WriteAt(h.bytes(), base.Size())
	return err
}

func writeZip(out io.Writer, fsys fs.FS, paths []string) error {
	archive := zip.NewWriter(out)
	for _, name := range paths {
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		entry, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := entry.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}
