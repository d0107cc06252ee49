package pack

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Payload is what is appended to an installer.
type Payload struct {
	Bundle fs.FS
	// Images is nil if the installer holds none.
	Images *io.SectionReader
}

func damaged(cause any) error {
	return fmt.Errorf("this installer is damaged (%v); download or copy it again", cause)
}

// Read finds the payload of an executable, or returns nil if it has none. It reads only the headers.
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
	files, err := zip.NewReader(io.NewSectionReader(file, start, h.BundleSize), h.BundleSize)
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
	payload := &Payload{Bundle: checkedFS{files}}
	if h.ImagesSize > 0 {
		payload.Images = io.NewSectionReader(file, start+h.BundleSize, h.ImagesSize)
	}
	return payload, nil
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
