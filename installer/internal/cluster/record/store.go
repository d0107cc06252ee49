package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// keepRevisions is how many completed revisions are kept.
const keepRevisions = 10

// Store is the record of one installation.
type Store struct {
	Namespace, Name string
	client          *kube.Client
}

// NewStore addresses the record of the bundle name in a namespace.
func NewStore(client *kube.Client, namespace, name string) *Store {
	return &Store{Namespace: namespace, Name: name, client: client}
}

// Install is how marks name this installation.
func (s *Store) Install() string { return s.Namespace + "/" + s.Name }

// Other addresses the record of the installation that a mark names.
func (s *Store) Other(install string) *Store {
	namespace, name, _ := strings.Cut(install, "/")
	return NewStore(s.client, namespace, name)
}

// LeaseName is the name of the installation's Lease, and how the names of its Secrets begin.
func (s *Store) LeaseName() string { return "davit." + s.Name }

// RevisionName is the name of a revision's Secret.
func (s *Store) RevisionName(number int) string { return fmt.Sprintf("%s.v%d", s.LeaseName(), number) }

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
	current := h.Current()
	return h, parallel.Each(len(current), 4, func(i int) error { return s.LoadContent(ctx, current[i]) })
}

// LoadContent reads what a revision installs.
func (s *Store) LoadContent(ctx context.Context, r *Revision) error {
	if r.Content != nil {
		return nil
	}
	r.Content = &Content{}
	return s.readBlob(ctx, r.stored, r.Content)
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

// Save writes a revision: all of it the first time, and its summary after that.
func (s *Store) Save(ctx context.Context, r *Revision) error {
	summary := r.Summary
	r.stored.name, r.stored.Summary = s.RevisionName(r.Number), &summary
	if r.stored.uid == "" {
		return s.writeBlob(ctx, &r.stored, roleRevision, r.Content)
	}
	_, err := s.put(ctx, r.stored.name, roleRevision, map[string][]byte{headKey: object.JSON(r.stored.head)}, true)
	return err
}

// SaveReplacement records a replacement, in place of any earlier one of that object.
func (s *Store) SaveReplacement(ctx context.Context, r *Replacement) error {
	r.stored.name = fmt.Sprintf("%s.r%.16s", s.LeaseName(), digest(object.JSON(r.Object.ID())))
	return s.writeBlob(ctx, &r.stored, roleReplacement, r)
}

// DeleteReplacement forgets a replacement that is done.
func (s *Store) DeleteReplacement(ctx context.Context, r *Replacement) error {
	return s.delete(ctx, []string{r.stored.name})
}

func (s *Store) delete(ctx context.Context, names []string) error {
	return parallel.Each(len(names), kube.InFlight, func(i int) error {
		return s.client.Delete(ctx, kube.Secrets.At(s.Namespace, names[i]), kube.DeleteOptions{})
	})
}

// Trim deletes what is no longer needed once the latest revision is complete: all before the
// last ten completed revisions, and the parts that a killed run left without a head.
func (s *Store) Trim(ctx context.Context, h *History) error {
	var old []string
	needed := map[string]bool{}
	completed := 0
	for _, r := range slices.Backward(h.Revisions) {
		if completed >= keepRevisions {
			old = append(old, r.stored.name)
			continue
		}
		if r.Status == Complete {
			completed++
		}
		for i := range r.stored.Parts {
			needed[r.stored.partName(i)] = true
		}
	}
	if err := s.delete(ctx, old); err != nil {
		return err
	}
	return s.deleteParts(ctx, needed)
}

func (s *Store) deleteParts(ctx context.Context, except map[string]bool) error {
	parts, err := s.list(ctx, "="+string(rolePart), true)
	if err != nil {
		return err
	}
	var names []string
	for _, part := range parts {
		if !except[part.Name()] {
			names = append(names, part.Name())
		}
	}
	return s.delete(ctx, names)
}

// Erase deletes the whole record, the oldest first, so that what a killed run leaves still reads true.
func (s *Store) Erase(ctx context.Context, h *History) error {
	for _, r := range h.Revisions {
		if err := s.delete(ctx, []string{r.stored.name}); err != nil {
			return err
		}
	}
	return s.deleteParts(ctx, nil)
}

// Installs lists the installations that have a record in a namespace, or in any for "", other than this one.
func (s *Store) Installs(ctx context.Context, namespace string) ([]string, error) {
	secrets, err := s.client.List(ctx, kube.Secrets.In(namespace), kube.ListOptions{Labels: roleLabel + "=" + string(roleRevision), MetadataOnly: true})
	var installs []string
	for _, secret := range secrets {
		if install := secret.Namespace() + "/" + secret.Labels()[bundleLabel]; install != s.Install() && !slices.Contains(installs, install) {
			installs = append(installs, install)
		}
	}
	return installs, err
}
