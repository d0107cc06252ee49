package images

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/parallel"
)

// verified reads a blob, and fails at its end if it is not what the descriptor says. It holds back
// the last read of such a blob, so that no receiver gets all of it.
func verified(from io.Reader, d v1.Descriptor, mismatch error) io.Reader {
	return &verifier{from: io.LimitReader(from, d.Size), left: d.Size, sum: sha256.New(), want: d.Digest, mismatch: mismatch}
}

type verifier struct {
	from     io.Reader
	left     int64
	sum      hash.Hash
	want     v1.Hash
	mismatch error
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.from.Read(p)
	v.sum.Write(p[:n])
	v.left -= int64(n)
	hasEnded := v.left == 0 || errors.Is(err, io.EOF)
	if hasEnded && (v.left != 0 || hex.EncodeToString(v.sum.Sum(nil)) != v.want.Hex) {
		return 0, v.mismatch
	}
	return n, err
}

func copyAll(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(to, from, make([]byte, 256<<10))
	return err
}

// Verify reads every blob, and checks that each image has all that no earlier delivery was to bring.
func (a *Archive) Verify(ctx context.Context) error {
	names := slices.Sorted(maps.Keys(a.files))
	err := parallel.Each(len(names), transfers, func(i int) error {
		digest, isBlob := digestOfPath(names[i])
		if !isBlob || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return a.copyBlob(ctx, v1.Descriptor{Digest: digest, Size: a.files[names[i]].Size()}, io.Discard)
	})
	if err != nil {
		return err
	}
	used := map[v1.Hash]v1.Descriptor{}
	for _, ref := range a.Refs() {
		parts, err := a.partsOf(ref)
		if err != nil {
			return err
		}
		maps.Copy(used, parts)
	}
	// In a delta, a damaged digest would pass for that of an earlier delivery's image.
	for _, name := range names {
		if digest, isBlob := digestOfPath(name); isBlob && a.since != "" && used[digest].Digest != digest {
			return a.damaged("no image refers to blob %s", digest)
		}
	}
	return nil
}
