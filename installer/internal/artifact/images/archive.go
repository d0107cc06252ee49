package images

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
)

// Archive is an OCI layout in a tar file. It is read in place and never unpacked, so the names
// in it reach no file system.
type Archive struct {
	label string
	files map[string]*io.SectionReader
	roots map[imageref.Ref]v1.Descriptor
}

// damaged is the error for an archive that is not what it says.
type damaged struct{ label, cause string }

func (d *damaged) Error() string {
	return fmt.Sprintf("the image archive %s is damaged (%s); copy it again", d.label, d.cause)
}

func (a *Archive) damaged(format string, args ...any) error {
	return &damaged{a.label, fmt.Sprintf(format, args...)}
}

// OpenFile opens the archive in a file.
func OpenFile(name string) (archive *Archive, closeFile func(), err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, nil, err
	}
	closeFile = func() { _ = file.Close() }
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file; name an archive from 'images save'", name)
	} else if err == nil {
		archive, err = Open(name, io.NewSectionReader(file, 0, info.Size()))
	}
	if err != nil {
		closeFile()
	}
	return archive, closeFile, err
}

// Open reads an archive's table of contents. label says in errors which archive it is.
func Open(label string, data *io.SectionReader) (*Archive, error) {
	a := &Archive{label: label, files: map[string]*io.SectionReader{}, roots: map[imageref.Ref]v1.Descriptor{}}
	cursor := io.NewSectionReader(data, 0, data.Size())
	for entries := tar.NewReader(cursor); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return a, a.readIndex()
		} else if err != nil && len(a.files) == 0 {
			return nil, fmt.Errorf("the image archive %s is damaged, or is no tar file; if it is compressed, decompress it", label)
		} else if err != nil {
			return nil, a.damaged("it is cut short or altered")
		}
		if offset, _ := cursor.Seek(0, io.SeekCurrent); header.Typeflag == tar.TypeReg {
			a.files[path.Clean(header.Name)] = io.NewSectionReader(data, offset, header.Size)
		}
	}
}

func (a *Archive) readIndex() error {
	file := a.files["index.json"]
	if file == nil {
		return a.damaged("it has no index.json: it is cut short, or is no OCI layout")
	}
	index, err := v1.ParseIndexManifest(io.LimitReader(file, maxManifest))
	if err != nil {
		return a.damaged("index.json: %v", err)
	}
	for _, root := range index.Manifests {
		ref, err := imageref.Parse(cmp.Or(root.Annotations[containerdAnnotation], root.Annotations[refAnnotation]))
		if err != nil {
			return a.damaged("index.json gives %s no image name", root.Digest)
		}
		if ref.Digest != "" && ref.Digest != root.Digest.String() {
			return a.damaged("index.json gives %s another digest", ref)
		}
		a.roots[ref] = root
	}
	return nil
}

// Refs lists the images, sorted.
func (a *Archive) Refs() []imageref.Ref {
	return slices.SortedFunc(maps.Keys(a.roots), func(x, y imageref.Ref) int { return cmp.Compare(x.String(), y.String()) })
}

func (a *Archive) root(ref imageref.Ref) (v1.Descriptor, bool) {
	for held, root := range a.roots {
		if held == ref || ref.Digest == root.Digest.String() {
			return root, true
		}
	}
	return v1.Descriptor{}, false
}

// Require names the images that the archive lacks, if any.
func (a *Archive) Require(refs ...imageref.Ref) error {
	var missing []string
	for _, ref := range refs {
		if _, ok := a.root(ref); !ok {
			missing = append(missing, ref.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the image archive %s lacks %s; make one with 'images save' and the same --version and values, and name it with --from",
		a.label, strings.Join(missing, ", "))
}

// open reads a blob, and fails at its end if it is not what the descriptor says.
func (a *Archive) open(d v1.Descriptor) (io.Reader, error) {
	file := a.files[blobPath(d.Digest)]
	if file == nil || file.Size() != d.Size {
		return nil, a.damaged("blob %s is missing or of the wrong size", d.Digest)
	}
	return &verifier{from: io.NewSectionReader(file, 0, d.Size), left: d.Size, sum: sha256.New(), want: d.Digest, archive: a}, nil
}

// verifier holds back the last read of a blob that does not match, so that no receiver gets all of it.
type verifier struct {
	from    io.Reader
	left    int64
	sum     hash.Hash
	want    v1.Hash
	archive *Archive
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.from.Read(p)
	v.sum.Write(p[:n])
	if v.left -= int64(n); (v.left == 0 || errors.Is(err, io.EOF)) && hex.EncodeToString(v.sum.Sum(nil)) != v.want.Hex {
		return 0, v.archive.damaged("blob %s does not match its digest", v.want)
	}
	return n, err
}

// contents is all that one image consists of.
type contents struct {
	// manifests stand children first, as a registry wants them.
	manifests []rawManifest
	blobs     []v1.Descriptor
	seen      map[v1.Hash]bool
}

func (a *Archive) collect(d v1.Descriptor, into *contents, depth int) error {
	if d.Size > maxManifest || depth > maxNesting {
		return a.damaged("manifest %s is too large or nests too deep", d.Digest)
	}
	if into.seen[d.Digest] {
		return nil
	}
	into.seen[d.Digest] = true
	reader, err := a.open(d)
	if err != nil {
		return err
	}
	raw := rawManifest{mediaType: d.MediaType}
	if raw.data, err = io.ReadAll(reader); err != nil {
		return err
	}
	m, err := raw.parse()
	if err != nil {
		return a.damaged("manifest %s: %v", d.Digest, err)
	}
	for _, child := range m.Manifests {
		if err := a.collect(child, into, depth+1); err != nil {
			return err
		}
	}
	for _, blob := range m.blobs() {
		if _, err := a.open(blob); err != nil {
			return err
		}
	}
	into.manifests, into.blobs = append(into.manifests, raw), append(into.blobs, m.blobs()...)
	return nil
}
