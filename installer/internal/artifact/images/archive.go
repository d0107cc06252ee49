package images

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
)

// Archive is an OCI layout in a tar file. It is read in place and never unpacked, so the names
// in it reach no file system.
type Archive struct {
	label string
	files map[string]*io.SectionReader
	roots map[imageref.Ref]v1.Descriptor
	// attached holds the signatures and attestations, by the image that they travel with.
	attached map[imageref.Ref][]attachment
	// since names the deliveries that a delta builds on, and earlier their repositories. Both are empty for a whole archive.
	since   string
	earlier []imageref.Ref
}

// damaged is the error for an archive that is not what it says.
type damaged struct{ label, cause string }

func (d *damaged) Error() string {
	return fmt.Sprintf("the image archive %s is damaged (%s); copy it again", d.label, d.cause)
}

func (a *Archive) damaged(format string, args ...any) error {
	return &damaged{a.label, fmt.Sprintf(format, args...)}
}

// OpenFile opens the archive in a file, which may be a packed installer.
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
		archive, err = openIn(file, info.Size())
	}
	if err != nil {
		closeFile()
	}
	return archive, closeFile, err
}

func openIn(file *os.File, size int64) (*Archive, error) {
	if !pack.IsExecutable(file) {
		return Open(file.Name(), io.NewSectionReader(file, 0, size))
	}
	payload, err := pack.Read(file)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	case payload == nil || payload.Images == nil:
		return nil, fmt.Errorf("%s holds no images; name an installer that was packed with its images, or an archive from 'images save'", file.Name())
	}
	return Open(file.Name(), payload.Images)
}

// Open reads an archive's table of contents. label says in errors which archive it is.
func Open(label string, data *io.SectionReader) (*Archive, error) {
	a := &Archive{label: label, files: map[string]*io.SectionReader{}, roots: map[imageref.Ref]v1.Descriptor{}, attached: map[imageref.Ref][]attachment{}}
	cursor := io.NewSectionReader(data, 0, data.Size())
	for entries := tar.NewReader(cursor); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return a, a.readIndex()
		} else if errors.Is(err, pack.ErrDamaged) {
			return nil, err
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
		if whole, err := imageref.Parse(root.Annotations[refAnnotation]); err == nil && nameOnNodes(whole) == root.Annotations[containerdAnnotation] {
			delete(root.Annotations, containerdAnnotation)
		}
		ref, err := imageref.Parse(cmp.Or(root.Annotations[containerdAnnotation], root.Annotations[refAnnotation]))
		if err != nil {
			return a.damaged("index.json gives %s no image name", root.Digest)
		}
		// Other tools put only a tag in the second annotation.
		if second := root.Annotations[refAnnotation]; strings.Contains(second, "/") && cmp.Or(root.Annotations[containerdAnnotation], second) != second {
			return a.damaged("index.json gives %s two names", root.Digest)
		}
		if ref.Digest != "" && ref.Digest != root.Digest.String() {
			return a.damaged("index.json gives %s another digest", ref)
		}
		if image, isAttached := root.Annotations[attachedAnnotation]; isAttached {
			err = a.attach(image, attachment{name: ref, Descriptor: root})
		} else {
			a.roots[ref] = root
		}
		if err != nil {
			return a.damaged("index.json: %v", err)
		}
	}
	a.since = index.Annotations[sinceAnnotation]
	if a.earlier, err = imageref.ParseAll(strings.Fields(index.Annotations[earlierAnnotation])); err != nil {
		return a.damaged("index.json: %v", err)
	}
	return nil
}

func (a *Archive) attach(image string, entry attachment) error {
	ref, err := imageref.Parse(image)
	if err != nil {
		return err
	}
	entry.subject, err = v1.NewHash(entry.Annotations[subjectAnnotation])
	a.attached[ref] = append(a.attached[ref], entry)
	return err
}

// Since names the deliveries that a delta builds on. It is "" for a whole archive.
func (a *Archive) Since() string {
	return a.since
}

// Refs lists the images, sorted.
func (a *Archive) Refs() []imageref.Ref {
	return slices.SortedFunc(maps.Keys(a.roots), func(x, y imageref.Ref) int { return cmp.Compare(x.String(), y.String()) })
}

// heldAs finds the archive's name for an image. One that is pinned by its digest may have any.
func (a *Archive) heldAs(ref imageref.Ref) (imageref.Ref, bool) {
	if _, isHeld := a.roots[ref]; isHeld {
		return ref, true
	}
	for _, held := range a.Refs() {
		if ref.Digest == a.roots[held].Digest.String() {
			return held, true
		}
	}
	return ref, false
}

// Require names the images that the archive lacks, if any.
func (a *Archive) Require(refs ...imageref.Ref) error {
	var missing []string
	for _, ref := range refs {
		if _, ok := a.heldAs(ref); !ok {
			missing = append(missing, ref.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the image archive %s lacks %s; make one with 'images save' and the same version and values, and name it with "+option.Archive.String(),
		a.label, strings.Join(missing, ", "))
}

func (a *Archive) holds(digest v1.Hash) bool { return a.files[blobPath(digest)] != nil }

// leavesOut reports whether a blob or a manifest is one that an earlier delivery was to bring.
func (a *Archive) leavesOut(digest v1.Hash) bool { return a.since != "" && !a.holds(digest) }

func (a *Archive) content(d v1.Descriptor) (content, error) {
	file := a.files[blobPath(d.Digest)]
	if file == nil || file.Size() != d.Size {
		return content{}, a.damaged("blob %s is missing or of the wrong size", d.Digest)
	}
	return content{d, file, a.damaged("blob %s does not match its digest", d.Digest)}, nil
}

func (a *Archive) copyBlob(_ context.Context, d v1.Descriptor, to io.Writer) error {
	blob, err := a.content(d)
	if err != nil {
		return err
	}
	return copyAll(to, blob.open())
}

func (a *Archive) manifest(_ context.Context, d v1.Descriptor) (rawManifest, error) { return a.read(d) }

func (a *Archive) read(d v1.Descriptor) (rawManifest, error) {
	if d.Size > maxManifest {
		return rawManifest{}, a.damaged("manifest %s is too large", d.Digest)
	}
	blob, err := a.content(d)
	if err != nil {
		return rawManifest{}, err
	}
	raw := rawManifest{mediaType: d.MediaType}
	if raw.data, err = io.ReadAll(blob.open()); err != nil {
		return raw, err
	}
	if _, err := raw.parse(); err != nil {
		return raw, a.damaged("manifest %s: %v", d.Digest, err)
	}
	return raw, nil
}

// contentsOf lists what an image consists of. leftOut is asked for each manifest that a delta does not hold.
func (a *Archive) contentsOf(root v1.Descriptor, leftOut func(v1.Descriptor) (rawManifest, error)) (all contents, err error) {
	read := func(d v1.Descriptor) (rawManifest, error) {
		if a.leavesOut(d.Digest) {
			return leftOut(d)
		}
		return a.read(d)
	}
	raw, err := read(root)
	if err == nil {
		err = all.collect(raw, read, 0)
	}
	for _, blob := range all.blobs {
		if err == nil && !a.leavesOut(blob.Digest) {
			_, err = a.content(blob)
		}
	}
	return all, err
}
