package images

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// PushOptions say where images go.
type PushOptions struct {
	Mirror   imageref.Mirror
	Access   Access
	Progress Progress
	// DryRun tries the login and verifies the archive, and stores nothing.
	DryRun bool
}

// Pushed is an image that the mirror now has.
type Pushed struct {
	Target imageref.Ref
	// Skipped is set if the mirror had it already.
	Skipped bool
	// Note, if any, says how it got a tag that another image had.
	Note string
}

// shipment is one image on its way.
type shipment struct {
	Pushed
	repo *repository
	// held is the archive's name for it.
	held imageref.Ref
	// uploads are the image and its attachments, as far as the repository lacks them.
	uploads []upload
	// unlisted holds, by subject, the referrers that a registry without the referrers API has yet to list.
	unlisted map[v1.Hash][]v1.Descriptor
}

// upload is a manifest to push, with all that it refers to.
type upload struct {
	contents
	// publish writes the manifest itself, once all else is there.
	publish func(context.Context) error
}

// push is one call of Push.
type push struct {
	PushOptions
	archive   *Archive
	client    *client
	shipments []*shipment
}

// Push sends images to a mirror. It finds out first whether it can. All blobs go before the first manifest,
// so that no name appears before its content.
func (a *Archive) Push(ctx context.Context, refs []imageref.Ref, opts PushOptions) ([]Pushed, error) {
	p, err := a.prepare(refs, opts)
	if err != nil {
		return nil, err
	}
	if err := p.each(ctx, p.pack); err != nil {
		return nil, err
	}
	if err := p.checkRepositories(ctx); err != nil {
		return nil, err
	}
	blobs, err := p.missingBlobs(ctx)
	if err != nil {
		return nil, err
	}
	if opts.DryRun {
		return nil, a.Verify(ctx)
	}
	if err := parallel.Each(len(blobs), transfers, func(i int) error { return p.deliver(ctx, blobs[i]) }); err != nil {
		return nil, err
	}
	if err := p.each(ctx, publish); err != nil {
		return nil, err
	}
	var pushed []Pushed
	for _, s := range p.shipments {
		s.Skipped = len(s.uploads) == 0
		pushed = append(pushed, s.Pushed)
	}
	return pushed, nil
}

func (a *Archive) prepare(refs []imageref.Ref, opts PushOptions) (p *push, err error) {
	if err := cmp.Or(a.Require(refs...), opts.Mirror.CheckCollisions(refs)); err != nil {
		return nil, err
	}
	p = &push{PushOptions: opts, archive: a}
	if p.client, err = newClient(opts.Access, true); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		s := &shipment{Pushed: Pushed{Target: opts.Mirror.Move(ref)}, unlisted: map[v1.Hash][]v1.Descriptor{}}
		s.held, _ = a.heldAs(ref)
		if s.repo, err = p.client.repository(s.Target); err != nil {
			return nil, err
		}
		if _, err := a.partsOf(s.held); err != nil {
			return nil, err
		}
		p.shipments = append(p.shipments, s)
	}
	return p, nil
}

// each works on the repositories at once, and on the images of one in turn, since they may share tags.
func (p *push) each(ctx context.Context, do func(context.Context, *shipment) error) error {
	groups := p.byRepository()
	return parallel.Each(len(groups), transfers, func(i int) error {
		for _, s := range groups[i] {
			if err := do(ctx, s); err != nil {
				return explain(ctx, s.Target, err)
			}
		}
		return nil
	})
}

func (p *push) byRepository() (groups [][]*shipment) {
	for _, s := range p.shipments {
		if i := slices.IndexFunc(groups, func(group []*shipment) bool { return group[0].repo == s.repo }); i >= 0 {
			groups[i] = append(groups[i], s)
		} else {
			groups = append(groups, []*shipment{s})
		}
	}
	return groups
}

// pack finds out what a repository lacks of an image.
func (p *push) pack(ctx context.Context, s *shipment) error {
	packImage := p.packTagged
	if s.Target.Digest != "" {
		packImage = p.packPinned
	}
	root := p.archive.roots[s.held]
	if err := packImage(ctx, s, root); err != nil {
		return err
	}
	if isTagInPlace := len(s.uploads) == 0; isTagInPlace {
		if err := p.packCollected(ctx, s, root); err != nil {
			return err
		}
	}
	for _, entry := range p.archive.attached[s.held] {
		if err := p.packAttachment(ctx, s, entry); err != nil {
			return err
		}
	}
	return nil
}

func (p *push) packAttachment(ctx context.Context, s *shipment, entry attachment) error {
	if entry.name.Tag == "" {
		if isThere, err := s.repo.hasReferrer(ctx, entry); err != nil || isThere {
			return err
		}
	}
	all, err := p.contentsOf(ctx, s, entry.Descriptor)
	if err != nil {
		return err
	}
	if entry.name.Tag == "" {
		s.uploads = append(s.uploads, upload{all, func(ctx context.Context) error { return s.putReferrer(ctx, all.root(), entry.subject) }})
		return nil
	}
	there, err := s.repo.find(ctx, entry.name.Tag)
	if err != nil {
		return err
	}
	signatures := all.root()
	if there != nil {
		signatures = withSignaturesOf(*there, signatures)
		if signatures.digest() == there.digest() {
			return nil
		}
	}
	s.uploads = append(s.uploads, upload{all, s.tagging(entry.name.Tag, signatures)})
	return nil
}

// checkRepositories names all those that have to be created first, before anything is sent.
func (p *push) checkRepositories(ctx context.Context) error {
	groups := p.byRepository()
	unknown := make([]string, len(groups))
	err := parallel.Each(len(groups), transfers, func(i int) error {
		s := groups[i][0]
		if !slices.ContainsFunc(groups[i], func(s *shipment) bool { return len(s.uploads) > 0 }) {
			return nil
		}
		err := s.repo.tryUpload(ctx)
		isTooDeep := hasCode(err, transport.NameInvalidErrorCode) || statusOf(err) == http.StatusBadRequest
		switch {
		case hasCode(err, transport.NameUnknownErrorCode) || statusOf(err) == http.StatusNotFound:
			unknown[i], err = s.Target.Path, nil
		case isTooDeep && p.Mirror.HasDeepPath(s.Target):
			return fmt.Errorf("the registry refuses the repository %s (%w); if it allows no path that deep, pass %s", s.Target.Repository(), err, option.Flatten)
		}
		return explain(ctx, s.Target, err)
	})
	unknown = slices.DeleteFunc(unknown, func(path string) bool { return path == "" })
	if err != nil || len(unknown) == 0 {
		return err
	}
	remedy := "create them, and run this again"
	if slices.ContainsFunc(p.shipments, func(s *shipment) bool { return p.Mirror.HasDeepPath(s.Target) }) {
		remedy += "; if it allows no path that deep, pass " + option.Flatten.String()
	}
	return fmt.Errorf("registry %s does not know these repositories; %s:\n  %s", p.Mirror.Host(), remedy, strings.Join(unknown, "\n  "))
}

func publish(ctx context.Context, s *shipment) error {
	for _, upload := range s.uploads {
		for _, child := range upload.manifests[:len(upload.manifests)-1] {
			if err := s.repo.put(ctx, child.digest().String(), child); err != nil {
				return err
			}
		}
		if err := upload.publish(ctx); err != nil {
			return err
		}
	}
	for subject, entries := range s.unlisted {
		if err := s.repo.listReferrers(ctx, subject, entries); err != nil {
			return err
		}
	}
	return nil
}
