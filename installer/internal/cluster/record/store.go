package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/parallel"
)

// Installation names a bundle in one namespace.
type Installation struct{ Namespace, Name string }

// Named is the installation that a mark names.
func Named(install string) Installation {
	namespace, name, _ := strings.Cut(install, "/")
	return Installation{namespace, name}
}

// String is how marks name the installation.
func (in Installation) String() string { return in.Namespace + "/" + in.Name }

// LeaseName is the name of the installation's Lease, and how the names of its Secrets begin.
func (in Installation) LeaseName() string { return "davit." + in.Name }

// RevisionName is the name of a revision's Secret.
func (in Installation) RevisionName(number int) string {
	return fmt.Sprintf("%s.v%d", in.LeaseName(), number)
}

// Store reads and writes the record of one installation. It changes nothing that it is given.
type Store struct {
	Installation
	client *kube.Client
	// metadata goes on each Secret that is written.
	metadata settings.Metadata
}

// NewStore addresses an installation's record.
func NewStore(client *kube.Client, in Installation) *Store {
	return &Store{Installation: in, client: client}
}

// Labelled is a store that puts the operator's labels and annotations on what it writes.
func (s *Store) Labelled(metadata settings.Metadata) *Store {
	return &Store{Installation: s.Installation, client: s.client, metadata: metadata}
}

func (s *Store) list(ctx context.Context, roles string, metadataOnly bool) ([]object.Object, error) {
	selector := fmt.Sprintf("%s=%s,%s%s", bundleLabel, s.Name, roleLabel, roles)
	secrets, err := s.client.List(ctx, kube.Secrets.In(s.Namespace), kube.ListOptions{Labels: selector, MetadataOnly: metadataOnly})
	if kube.DeniedByRBAC(err) {
		return nil, fmt.Errorf("permission to list secrets in namespace %s, where the record is kept, is denied: %w", s.Namespace, err)
	}
	return secrets, err
}

const headsOnly = "!=" + string(rolePart)

// Heads reads the history without the content of its revisions.
func (s *Store) Heads(ctx context.Context) (*History, error) {
	secrets, err := s.list(ctx, headsOnly, false)
	if err != nil {
		return nil, err
	}
	h := &History{fingerprint: fingerprint(secrets), Replacements: map[object.ID]*Replacement{}}
	for _, secret := range secrets {
		if secret.Labels()[roleLabel] == string(roleNote) {
			h.Note = parseNote(secret)
			continue
		}
		b, err := s.parseBlob(secret)
		switch {
		case err != nil:
			return nil, err
		case secret.Labels()[roleLabel] == string(roleReplacement):
			r := &Replacement{stored: b}
			if err := s.readBlob(ctx, b, r); err != nil {
				return nil, err
			}
			h.Replacements[r.Object.ID()] = r
		case b.Summary == nil || b.name != s.RevisionName(b.Number) || !slices.Contains([]Status{Pending, Failed, Complete}, b.Status):
			return nil, s.damaged(b.name, errors.New("its head does not describe this revision"))
		default:
			h.Revisions = append(h.Revisions, &Revision{Summary: *b.Summary, stored: b})
		}
	}
	slices.SortFunc(h.Revisions, func(a, b *Revision) int { return a.Number - b.Number })
	return h, nil
}

// Load reads the history, with the content of the last completed revision and all after it.
func (s *Store) Load(ctx context.Context) (*History, error) {
	h, err := s.Heads(ctx)
	if err != nil {
		return nil, err
	}
	return h, s.loadContents(ctx, h.Current())
}

// All reads every revision with its content, oldest first.
func (s *Store) All(ctx context.Context) ([]*Revision, error) {
	h, err := s.Heads(ctx)
	if err != nil {
		return nil, err
	}
	return h.Revisions, s.loadContents(ctx, h.Revisions)
}

func (s *Store) loadContents(ctx context.Context, revisions []*Revision) error {
	return parallel.Each(len(revisions), 4, func(i int) (err error) {
		revisions[i], err = s.WithContent(ctx, revisions[i])
		return err
	})
}

// WithContent is a revision with what it installs.
func (s *Store) WithContent(ctx context.Context, r *Revision) (*Revision, error) {
	if r.Content != nil {
		return r, nil
	}
	var stored storedContent
	if err := s.readBlob(ctx, r.stored, &stored); err != nil {
		return nil, err
	}
	loaded := *r
	loaded.Content = stored.migrated()
	if r.isCopyIn(s.Namespace) {
		loaded.Entries = moved(loaded.Entries, r.Namespace, s.Namespace)
	}
	if r.Action == Found && loaded.Adoption != nil {
		loaded.Content = loaded.foundState()
	}
	return &loaded, nil
}

// Moved reports whether someone has written to the record since h was read.
func (s *Store) Moved(ctx context.Context, h *History) (bool, error) {
	secrets, err := s.list(ctx, headsOnly, true)
	return fingerprint(secrets) != h.fingerprint, err
}

func fingerprint(secrets []object.Object) string {
	var versions []string
	for _, secret := range secrets {
		versions = append(versions, secret.Name()+"@"+secret.ResourceVersion())
	}
	slices.Sort(versions)
	return strings.Join(versions, " ")
}

// Others lists the other installations that have a record in a namespace, or in any for "".
func (s *Store) Others(ctx context.Context, namespace string) ([]Installation, error) {
	secrets, err := s.client.List(ctx, kube.Secrets.In(namespace), kube.ListOptions{Labels: revisionsOnly, MetadataOnly: true})
	return s.othersAmong(secrets), err
}

// Namesakes lists the installations of this name in other namespaces, the one with the newest revision first.
func (s *Store) Namesakes(ctx context.Context) ([]Installation, error) {
	secrets, err := s.client.List(ctx, kube.Secrets.In(""), kube.ListOptions{Labels: revisionsOnly + "," + bundleLabel + "=" + s.Name, MetadataOnly: true})
	slices.SortStableFunc(secrets, func(a, b object.Object) int {
		return strings.Compare(b.Str("metadata", "creationTimestamp"), a.Str("metadata", "creationTimestamp"))
	})
	return s.othersAmong(secrets), err
}

const revisionsOnly = roleLabel + "=" + string(roleRevision)

func (s *Store) othersAmong(secrets []object.Object) []Installation {
	var others []Installation
	for _, secret := range secrets {
		other := Installation{secret.Namespace(), secret.Labels()[bundleLabel]}
		if other != s.Installation && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	return others
}
