package images

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/davit/davit/installer/internal/model/imageref"
)

// This file is about signatures and attestations. They are referrers of a manifest, or stand under cosign's tags.

// attachment is one of those.
type attachment struct {
	// name has a tag for what is found by one, and else a digest.
	name    imageref.Ref
	subject v1.Hash
	v1.Descriptor
}

var cosignSuffixes = []string{".sig", ".att", ".sbom"}

// referrersTag is where a registry without the referrers API lists them, and how cosign's tags begin.
func referrersTag(subject v1.Hash) string { return subject.Algorithm + "-" + subject.Hex }

// errAttachmentDenied comes with the attachments that could be read.
var errAttachmentDenied = errors.New("may have a signature or an attestation that the registry does not let you read, and that is left behind")

func (r *repository) attachments(ctx context.Context, image imageref.Ref, subject v1.Hash) ([]attachment, error) {
	referrers, err := r.referrers(ctx, subject)
	if err != nil {
		return nil, err
	}
	var found []attachment
	for _, d := range referrers {
		found = append(found, attachment{imageref.Ref{Host: image.Host, Path: image.Path, Digest: d.Digest.String()}, subject, d})
	}
	for _, suffix := range cosignSuffixes {
		tagged := imageref.Ref{Host: image.Host, Path: image.Path, Tag: referrersTag(subject) + suffix}
		switch m, failure := r.get(ctx, tagged.Tag); {
		case failure == nil:
			found = append(found, attachment{tagged, subject, m.descriptor()})
		case statusOf(failure) == http.StatusForbidden || isWithheld(failure):
			err = errAttachmentDenied
		case !isRefusal(failure):
			return nil, failure
		}
	}
	return found, err
}

func (a *Archive) attachments(_ context.Context, image imageref.Ref, subject v1.Hash) ([]attachment, error) {
	held, _ := a.heldAs(image)
	return slices.DeleteFunc(slices.Clone(a.attached[held]), func(entry attachment) bool { return entry.subject != subject }), nil
}

// referrers asks both the API and the tag, since a registry may have gained the API after the tag was written.
func (r *repository) referrers(ctx context.Context, subject v1.Hash) (all []v1.Descriptor, err error) {
	add := func(index []byte) error {
		var listed manifest
		_ = json.Unmarshal(index, &listed) // a registry that does not know the API may answer with any page
		for _, d := range listed.Manifests {
			if !includes(all, d.Digest) {
				all = append(all, d)
			}
		}
		return nil
	}
	if err := r.eachPage(ctx, "referrers/"+subject.String(), add); err != nil && !isRefusal(err) && statusOf(err) != http.StatusNotImplemented {
		return nil, err
	}
	index, err := r.find(ctx, referrersTag(subject))
	if index != nil && err == nil {
		err = add(index.data)
	}
	slices.SortFunc(all, func(a, b v1.Descriptor) int { return strings.Compare(a.Digest.Hex, b.Digest.Hex) })
	return all, err
}

// putReferrer notes the referrer for listReferrers, unless the registry says that it has taken note of the subject.
func (s *shipment) putReferrer(ctx context.Context, raw rawManifest, subject v1.Hash) error {
	// The library would write the tag once for each referrer.
	header, _, err := s.repo.send(ctx, http.MethodPut, "manifests/"+raw.digest().String(), &raw)
	if err != nil || header.Get("OCI-Subject") != "" {
		return err
	}
	m, _ := raw.parse() // reading it has shown that it parses
	entry := raw.descriptor()
	entry.ArtifactType, entry.Annotations = m.ArtifactType, m.Annotations
	if entry.ArtifactType == "" && m.Config != nil {
		entry.ArtifactType = string(m.Config.MediaType)
	}
	s.unlisted[subject] = append(s.unlisted[subject], entry)
	return nil
}

// listReferrers adds all of a subject's referrers to its tag at once, since an immutable tag can be written only once.
func (r *repository) listReferrers(ctx context.Context, subject v1.Hash, entries []v1.Descriptor) error {
	index, err := r.find(ctx, referrersTag(subject))
	if err != nil {
		return err
	}
	index = cmp.Or(index, &emptyIndex)
	listed, err := index.parse()
	entries = slices.DeleteFunc(entries, func(d v1.Descriptor) bool { return includes(listed.Manifests, d.Digest) })
	if err != nil || len(entries) == 0 {
		return err
	}
	err = r.put(ctx, referrersTag(subject), index.with("manifests", append(listed.Manifests, entries...)))
	if isRefusal(err) && index != &emptyIndex {
		return fmt.Errorf("adding to its signatures and attestations: %w; if tags are immutable there, have those that begin with sha256- exempted", err)
	}
	return err
}

// withSignaturesOf is one of cosign's manifests with the layers of another too, so that the site's own signatures stay.
// It is there if that has them all already.
func withSignaturesOf(there, ours rawManifest) rawManifest {
	had, _ := there.parse() // one that does not parse holds none
	has, _ := ours.parse()
	lacking := func(in []v1.Descriptor, of []v1.Descriptor) []v1.Descriptor {
		return slices.DeleteFunc(slices.Clone(of), func(d v1.Descriptor) bool {
			return slices.ContainsFunc(in, func(other v1.Descriptor) bool {
				return other.Digest == d.Digest && maps.Equal(other.Annotations, d.Annotations)
			})
		})
	}
	switch own := lacking(has.Layers, had.Layers); {
	case len(lacking(had.Layers, has.Layers)) == 0:
		return there
	case len(own) > 0:
		return ours.with("layers", append(has.Layers, own...))
	}
	return ours
}

var nextPage = regexp.MustCompile(`<([^>]+)>;\s*rel="?next`)

// eachPage reads a list that the registry may send in several parts. The library reads only the first of referrers.
func (r *repository) eachPage(ctx context.Context, target string, read func(page []byte) error) error {
	const maxPages = 1000
	for range maxPages {
		header, page, err := r.send(ctx, http.MethodGet, target, nil)
		if err != nil {
			return err
		}
		next := nextPage.FindStringSubmatch(header.Get("Link"))
		if err := read(page); err != nil || next == nil {
			return err
		}
		target = next[1]
	}
	return fmt.Errorf("the registry's list has more than %d pages", maxPages)
}
