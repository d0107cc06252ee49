// Package pack appends a bundle, and perhaps its images, to a davit binary, and finds them there again.
//
// A packed installer is the executable, a header, checksums, the bundle as a zip file, and the image archive.
// The header stands where the executable's own tables say that it ends, not at the end of the file,
// so that an installer which has lost its tail knows it and does not pass for plain davit.
package pack

import (
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
)

const magic = "\x00davit bundle 1\n"

// header is stored little-endian.
type header struct {
	Magic                  [len(magic)]byte
	BundleSize, ImagesSize int64
	// NamesSum is the CRC-32 of the bundle's paths, which the zip format's own checksums leave out.
	NamesSum uint32
	// Sum is the CRC-32 of the header before it.
	Sum uint32
}

var headerSize = int64(binary.Size(header{}))

func (h header) bytes() []byte {
	h.Sum = 0
	data, _ := binary.Append(nil, binary.LittleEndian, h)
	return binary.LittleEndian.AppendUint32(data[:len(data)-4], crc32.ChecksumIEEE(data))
}

// sumsMagic begins the checksums of format 2. The header counts them as part of the bundle.
const sumsMagic = "\x00davit sha256 2\n"

// sums holds the SHA-256 of each section.
type sums struct {
	Magic                   [len(sumsMagic)]byte
	Program, Bundle, Images [sha256.Size]byte
}

var sumsSize = int64(binary.Size(sums{}))

func sumOf(section *io.SectionReader) (sum [sha256.Size]byte, err error) {
	hash := sha256.New()
	_, err = io.CopyBuffer(hash, io.NewSectionReader(section, 0, section.Size()), make([]byte, 256<<10))
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// IsExecutable reports whether a file begins as an ELF, Mach-O or PE file does.
func IsExecutable(r io.ReaderAt) bool {
	return beginsWith(r, elf.ELFMAG) || beginsWith(r, "\xcf\xfa\xed\xfe") || beginsWith(r, windowsMagic)
}

const windowsMagic = "MZ"

func beginsWith(r io.ReaderAt, prefix string) bool {
	begun := make([]byte, len(prefix))
	_, _ = r.ReadAt(begun, 0) // what cannot be read does not match
	return string(begun) == prefix
}

func namesSum(paths []string) uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(paths, "\x00"))) }

// executableSize is where an ELF, Mach-O or PE file ends by its own account.
func executableSize(r io.ReaderAt) (int64, error) {
	var end uint64
	if f, err := elf.NewFile(r); err == nil {
		var h elf.Header64
		if err := binary.Read(io.NewSectionReader(r, 0, 64), f.ByteOrder, &h); err != nil || f.Class != elf.ELFCLASS64 {
			return 0, errors.New("it is not a 64-bit executable")
		}
		end = h.Shoff + uint64(h.Shnum)*uint64(h.Shentsize)
		for _, s := range f.Sections {
			if s.Type != elf.SHT_NOBITS {
				end = max(end, s.Offset+s.FileSize)
			}
		}
		for _, p := range f.Progs {
			end = max(end, p.Off+p.Filesz)
		}
	} else if f, err := macho.NewFile(r); err == nil {
		for _, load := range f.Loads {
			if s, ok := load.(*macho.Segment); ok {
				end = max(end, s.Offset+s.Filesz)
			}
		}
	} else if f, err := pe.NewFile(r); err == nil {
		for _, s := range f.Sections {
			end = max(end, uint64(s.Offset)+uint64(s.Size))
		}
	} else {
		return 0, errors.New("it is not a whole executable")
	}
	return int64(end), nil
}
