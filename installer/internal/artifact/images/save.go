package images

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

const tarBlock = 512

// Save writes the archive from offset 0. All sizes are known beforehand, so each blob streams
// straight to its place while others do. The same images give the same bytes.
func (s *Source) Save(ctx context.Context, out io.WriterAt, progress Progress) error {
	for name, content := range map[string]any{
		"oci-layout": map[string]string{"imageLayoutVersion": "1.0.0"},
		"index.json": v1.IndexManifest{SchemaVersion: 2, MediaType: mediatypes.OCIImageIndex, Manifests: s.roots},
	} {
		data := object.JSON(content)
		s.files[name] = file{size: int64(len(data)), data: data}
	}
	type placed struct {
		file
		offset int64
	}
	var blobs []placed
	var end int64
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		var head bytes.Buffer
		if err := tar.NewWriter(&head).WriteHeader(&tar.Header{Name: name, Size: f.size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
			return err
		}
		if _, err := out.WriteAt(slices.Concat(head.Bytes(), f.data), end); err != nil {
			return err
		}
		if end += int64(head.Len()); f.data == nil {
			blobs = append(blobs, placed{f, end})
			progress.Expect(f.size)
		}
		end += (f.size + tarBlock - 1) / tarBlock * tarBlock
	}
	if _, err := out.WriteAt(make([]byte, 2*tarBlock), end); err != nil {
		return err
	}
	slices.SortStableFunc(blobs, func(a, b placed) int { return cmp.Compare(b.size, a.size) })
	return parallel.Each(len(blobs), transfers, func(i int) error {
		return explain(ctx, blobs[i].of, retry(ctx, func() error {
			return s.download(ctx, blobs[i].file, io.NewOffsetWriter(out, blobs[i].offset), progress)
		}))
	})
}

func (s *Source) download(ctx context.Context, f file, to io.Writer, progress Progress) error {
	layer, err := s.puller.Layer(ctx, f.blob)
	if err != nil {
		return err
	}
	body, err := layer.Compressed() // verifies the digest at its end
	if err != nil {
		return err
	}
	defer body.Close()
	var count atomic.Int64
	n, err := io.CopyBuffer(to, meter{io.LimitReader(body, f.size), progress, &count}, make([]byte, 256<<10))
	if err == nil {
		var extra int64
		if extra, err = io.Copy(io.Discard, io.LimitReader(body, 1)); err == nil && n+extra != f.size {
			err = fmt.Errorf("blob %s is not of the size that its manifest gives", f.blob.DigestStr())
		}
	}
	if err != nil {
		progress.Advance(-count.Load())
	}
	return err
}
