package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	mediatypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/parallel"
)

// Pushed is an image that the mirror now has.
type Pushed struct {
	Target imageref.Ref
	// Skipped is set if the mirror had it already.
	Skipped bool
}

func (p Pushed) String() string {
	if p.Skipped {
		return fmt.Sprintf("Image '%s' up-to-date", p.Target)
	}
	return fmt.Sprintf("Image '%s' pushed", p.Target)
}

// shipment is one image on its way.
type shipment struct {
	Pushed
	contents
	root v1.Descriptor
	repo name.Repository
	// tag is the one that it is pushed under, or "".
	tag string
}

// destination is the tag if there is one, since registries collect what has none.
func (s *shipment) destination() name.Reference {
	if s.tag != "" {
		return s.repo.Tag(s.tag)
	}
	return s.repo.Digest(s.Target.Digest)
}

// Push sends images to a mirror: all blobs first, so that no name appears before its content.
func (a *Archive) Push(ctx context.Context, refs []imageref.Ref, mirror imageref.Mirror, access Access, progress Progress) ([]Pushed, error) {
	shipments, err := a.prepare(refs, mirror, access)
	if err != nil {
		return nil, err
	}
	options, err := access.options()
	if err != nil {
		return nil, err
	}
	puller, pullErr := remote.NewPuller(options...)
	pusher, pushErr := remote.NewPusher(options...)
	if err := cmp.Or(pullErr, pushErr); err != nil {
		return nil, err
	}
	each := func(do func(*shipment) error) error {
		return parallel.Each(len(shipments), transfers, func(i int) error { return explain(ctx, shipments[i].Target, do(shipments[i])) })
	}
	if err := each(func(s *shipment) error { return s.lookUp(ctx, puller) }); err != nil {
		return nil, err
	}
	if err := a.upload(ctx, pusher, shipments, progress); err != nil {
		return nil, err
	}
	if err := each(func(s *shipment) error { return s.publish(ctx, pusher) }); err != nil {
		return nil, err
	}
	var pushed []Pushed
	for _, s := range shipments {
		pushed = append(pushed, s.Pushed)
	}
	return pushed, nil
}

func (a *Archive) prepare(refs []imageref.Ref, mirror imageref.Mirror, access Access) ([]*shipment, error) {
	if err := cmp.Or(a.Require(refs...), imageref.CheckCollisions(refs)); err != nil {
		return nil, err
	}
	var shipments []*shipment
	for _, ref := range refs {
		s := &shipment{Pushed: Pushed{Target: mirror.Move(ref)}, contents: contents{seen: map[v1.Hash]bool{}}}
		s.root, _ = a.root(ref)
		var err error
		if s.repo, err = access.repository(s.Target); err != nil {
			return nil, err
		}
		if err := a.collect(s.root, &s.contents, 0); err != nil {
			return nil, err
		}
		shipments = append(shipments, s)
	}
	assignTags(shipments)
	return shipments, nil
}

// assignTags gives a tag that several images have to the one that is known by it alone. One that is
// pinned by its digest then gets a tag of its own.
func assignTags(shipments []*shipment) {
	holders := map[imageref.Ref]v1.Hash{}
	for _, pinned := range []bool{false, true} {
		for _, s := range shipments {
			if (s.Target.Digest != "") != pinned || s.Target.Tag == "" {
				continue
			}
			tagged := s.Target
			tagged.Digest, s.tag = "", s.Target.Tag
			if holder, taken := holders[tagged]; taken && holder != s.root.Digest {
				s.tag = fmt.Sprintf("%.100s-%.12s", s.tag, s.root.Digest.Hex)
			} else {
				holders[tagged] = s.root.Digest
			}
		}
	}
}

func (s *shipment) lookUp(ctx context.Context, puller *remote.Puller) error {
	there, err := puller.Head(ctx, locate(s.repo, s.Target))
	s.Skipped = err == nil && there.Digest == s.root.Digest
	// Some registries deny what does not exist yet. The push will tell.
	if statusOf(err) != 0 {
		return nil
	}
	return err
}

func (s *shipment) publish(ctx context.Context, pusher *remote.Pusher) error {
	if s.Skipped {
		return nil
	}
	for i, m := range s.manifests {
		var at name.Reference = s.repo.Digest(m.descriptor().Digest.String())
		if i == len(s.manifests)-1 {
			at = s.destination()
		}
		if err := pusher.Put(ctx, at, m); err != nil {
			return err
		}
	}
	return nil
}

// upload sends each blob once, and mounts it in the other repositories that need it.
func (a *Archive) upload(ctx context.Context, pusher *remote.Pusher, shipments []*shipment, progress Progress) error {
	var blobs []v1.Descriptor
	users := map[v1.Hash][]*shipment{}
	for _, s := range slices.DeleteFunc(slices.Clone(shipments), func(s *shipment) bool { return s.Skipped }) {
		for _, blob := range s.blobs {
			if users[blob.Digest] == nil {
				blobs = append(blobs, blob)
				progress.Expect(blob.Size)
			}
			users[blob.Digest] = append(users[blob.Digest], s)
		}
	}
	slices.SortStableFunc(blobs, func(x, y v1.Descriptor) int { return cmp.Compare(y.Size, x.Size) })
	return parallel.Each(len(blobs), transfers, func(i int) error {
		blob := &storedBlob{archive: a, descriptor: blobs[i], progress: progress}
		layer, err := partial.CompressedToLayer(blob)
		if err != nil {
			return err
		}
		for _, s := range users[blobs[i].Digest] {
			if err := pusher.Upload(ctx, s.repo, layer); err != nil {
				return explain(ctx, s.Target, err)
			}
			layer = &remote.MountableLayer{Layer: layer, Reference: s.destination()}
		}
		progress.Advance(blobs[i].Size - blob.sent.Load())
		return nil
	})
}

// storedBlob is a blob of the archive, as the library wants it.
type storedBlob struct {
	archive    *Archive
	descriptor v1.Descriptor
	progress   Progress
	sent       atomic.Int64
}

func (b *storedBlob) Digest() (v1.Hash, error)                 { return b.descriptor.Digest, nil }
func (b *storedBlob) Size() (int64, error)                     { return b.descriptor.Size, nil }
func (b *storedBlob) MediaType() (mediatypes.MediaType, error) { return b.descriptor.MediaType, nil }

func (b *storedBlob) Compressed() (io.ReadCloser, error) {
	b.progress.Advance(-b.sent.Swap(0))
	reader, err := b.archive.open(b.descriptor)
	return io.NopCloser(meter{reader, b.progress, &b.sent}), err
}
