package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/parallel"
)

const tarBlock = 512

// Save writes the archive from offset 0. All sizes are known beforehand, so each blob streams
// straight to its place while others do. The same images give the same bytes.
func (s *Source) Save(ctx context.Context, out io.WriterAt, progress Progress) error {
	type placed struct {
		file
		offset int64
	}
	var blobs []placed
	var end int64
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		var head bytes.Buffer
		if err := tar.NewWriter(&head).WriteHeader(&tar.Header{Name: name, Size: f.Size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		if _, err := out.WriteAt(slices.Concat(head.Bytes(), f.data), end); err != nil {
			return err
		}
		end += int64(head.Len())
		if f.data == nil {
			blobs = append(blobs, placed{f, end})
			progress.Expect(f.Size)
		}
		end += padded(f.Size)
	}
	if _, err := out.WriteAt(make([]byte, 2*tarBlock), end); err != nil {
		return err
	}
	slices.SortStableFunc(blobs, func(a, b placed) int { return cmp.Compare(b.Size, a.Size) })
	return parallel.Each(len(blobs), transfers, func(i int) error {
		return explain(ctx, blobs[i].of, retry(ctx, func() error {
			return blobs[i].download(ctx, io.NewOffsetWriter(out, blobs[i].offset), progress)
		}))
	})
}

func (f file) download(ctx context.Context, to io.Writer, progress Progress) error {
	counted := &meter{progress: progress}
	err := f.from.copyBlob(ctx, f.Descriptor, io.MultiWriter(to, counted))
	if err != nil {
		counted.undo()
	}
	return err
}

// Size is the bytes that Save will write.
func (s *Source) Size() int64 {
	size := int64(2 * tarBlock)
	for _, f := range s.files {
		size += tarBlock + padded(f.Size)
	}
	return size
}

func padded(size int64) int64 { return (size + tarBlock - 1) / tarBlock * tarBlock }
