package pack

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// Payload is what is appended to an installer.
type Payload struct {
	Bundle fs.FS
	// Images is nil if the installer holds none. Its first read verifies all of it.
	Images *io.SectionReader
	// Format is 1 for an installer that has no SHA-256 sums, else 2.
	Format int

	verifyProgram, verifyImages func() error
}

// ErrDamaged is matched by the error for an installer that is not as it was packed.
var ErrDamaged = errors.New("this installer is damaged")

func damaged(cause any) error {
	return fmt.Errorf("%w (%v); download or copy it again", ErrDamaged, cause)
}

// Read finds the payload of an executable, or returns nil if it has none. It verifies the bundle.
func Read(file *os.File) (*Payload, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	start, err := executableSize(file)
	if err != nil || start > info.Size() {
		return nil, damaged("it is cut short")
	}
	raw := make([]byte, headerSize)
	n, _ := file.ReadAt(raw, start)
	if begun := string(raw[:min(n, len(magic))]); n == 0 || !strings.HasPrefix(magic, begun) {
		if n == len(raw) && (bytes.HasPrefix(raw, []byte(magic[:len(magic)/2])) || bytes.HasSuffix(raw[:len(magic)], []byte(magic[len(magic)/2:]))) {
			return nil, damaged("its header is altered, or is of a newer davit")
		}
		return nil, nil // nothing follows, or something else does, such as a signature
	}
	var h header
	if _, err := binary.Decode(raw[:n], binary.LittleEndian, &h); err != nil || !bytes.Equal(h.bytes(), raw) {
		return nil, damaged("its header is cut short or altered")
	}
	start += headerSize
	if size := start + h.BundleSize + h.ImagesSize; size > info.Size() {
		return nil, damaged(fmt.Sprintf("it is cut short: it has %d of %d bytes", info.Size(), size))
	}
	payload, bundle, err := sections(file, start, h)
	if err != nil {
		return nil, err
	}
	files, err := zip.NewReader(bundle, bundle.Size())
	if err != nil {
		return nil, damaged(err)
	}
	var paths []string
	for _, f := range files.File {
		paths = append(paths, f.Name)
	}
	if namesSum(paths) != h.NamesSum {
		return nil, damaged("its list of files is altered")
	}
	payload.Bundle = checkedFS{files}
	return payload, nil
}

// sections finds the bundle and the images, which begin at start, and what each has to match.
func sections(file *os.File, start int64, h header) (payload *Payload, bundle *io.SectionReader, err error) {
	none := func() error { return nil }
	payload = &Payload{Format: 1, verifyProgram: none, verifyImages: none}
	bundle, images := io.NewSectionReader(file, start, h.BundleSize), io.NewSectionReader(file, start+h.BundleSize, h.ImagesSize)
	if !beginsWith(bundle, "PK") {
		var want sums
		if binary.Read(bundle, binary.LittleEndian, &want) != nil || string(want.Magic[:]) != sumsMagic {
			return nil, nil, damaged("its checksums are altered")
		}
		bundle = io.NewSectionReader(file, start+sumsSize, h.BundleSize-sumsSize)
		payload.Format, payload.verifyImages = 2, verification("its images do", images, want.Images)
		payload.verifyProgram = verification("its program does", io.NewSectionReader(file, 0, start-headerSize), want.Program)
		err = verification("its bundle does", bundle, want.Bundle)()
	}
	if h.ImagesSize > 0 {
		payload.Images = io.NewSectionReader(verifiedFirst{images, payload.verifyImages}, 0, h.ImagesSize)
	}
	return payload, bundle, err
}

func verification(subject string, section *io.SectionReader, want [sha256.Size]byte) func() error {
	return sync.OnceValue(func() error {
		got, err := sumOf(section)
		if err == nil && got != want {
			return damaged(subject + " not match the SHA-256 checksum")
		}
		return err
	})
}

// verifiedFirst leaves a large section unread until it is used.
type verifiedFirst struct {
	data   io.ReaderAt
	verify func() error
}

func (v verifiedFirst) ReadAt(p []byte, offset int64) (int, error) {
	if err := v.verify(); err != nil {
		return 0, err
	}
	return v.data.ReadAt(p, offset)
}

// Verify checks all that Read has not: the program, the images' section, and each file of the bundle.
func (p *Payload) Verify() error {
	if err := errors.Join(p.verifyProgram(), p.verifyImages()); err != nil {
		return err
	}
	return fs.WalkDir(p.Bundle, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = fs.ReadFile(p.Bundle, name)
		}
		return err
	})
}

// checkedFS says what a file that fails its checksum means.
type checkedFS struct{ fs.FS }

func (c checkedFS) ReadFile(name string) ([]byte, error) {
	data, err := fs.ReadFile(c.FS, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(fmt.Errorf("%s: %w", name, err))
	}
	return data, err
}
