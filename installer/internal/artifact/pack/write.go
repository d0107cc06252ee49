package pack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"debug/buildinfo"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/davit/davit/installer/internal/option"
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
	if _, err := out.Write(make([]byte, headerSize+sumsSize)); err != nil {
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
	s, bundleStart := sums{Magic: [len(sumsMagic)]byte([]byte(sumsMagic))}, base.Size()+headerSize+sumsSize
	var errs [3]error
	s.Program, errs[0] = sumOf(base)
	s.Bundle, errs[1] = sumOf(io.NewSectionReader(out, bundleStart, bundleEnd-bundleStart))
	s.Images, errs[2] = sumOf(io.NewSectionReader(out, bundleEnd, h.ImagesSize))
	if err := cmp.Or(cmp.Or(errs[:]...), CheckSize(base, end-base.Size())); err != nil {
		return err
	}
	leading, _ := binary.Append(h.bytes(), binary.LittleEndian, s) // its size is fixed
	_, err = out.WriteAt(leading, base.Size())
	return err
}

// CheckSize refuses a payload with which Windows would not start the base.
func CheckSize(base *io.SectionReader, payload int64) error {
	if size := base.Size() + payload; beginsWith(base, windowsMagic) && size >= 4<<30 {
		return fmt.Errorf("the installer would have %.1f GiB, and Windows starts no program of 4 GiB or more; pack it without its images and "+
			"ship the archive of 'images save' beside it, or make it smaller with %s or %s", float64(size)/(1<<30), option.Platforms, option.Since)
	}
	return nil
}

// releaseMark stands in every binary of this release, and in none of an earlier one. Raise its number in a release
// that adds to the bundle format. As a constant, the compiler would not have to store it in one piece.
var releaseMark = []byte("\x00davit base 3\n")

// IsOfThisRelease reports whether a base can run whatever this release packs.
func IsOfThisRelease(base *io.SectionReader) (bool, error) {
	program, err := io.ReadAll(io.NewSectionReader(base, 0, base.Size()))
	return bytes.Contains(program, releaseMark), err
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
