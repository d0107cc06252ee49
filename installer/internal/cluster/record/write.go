package record

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// The Lease admits one writer, but a writer that has stalled may go on for a moment after it has
// lost the Lease. So each write and delete here is conditional on the Secret as it was last seen.

// ErrMoved is the error of a write that finds another run's work in its place.
var ErrMoved = errors.New("another run has written to the record; this one has stopped")

// Save writes a revision, and returns it as it is stored: all of it the first time, and its summary after that.
func (s *Store) Save(ctx context.Context, r Revision) (Revision, error) {
	if r.stored.uid == "" {
		return s.Amend(ctx, r)
	}
	var err error
	b := s.blobOf(r)
	r.stored, err = s.put(ctx, b, roleRevision, map[string][]byte{headKey: object.JSON(b.head)})
	return r, err
}

// Amend is Save for a revision whose content has changed too.
func (s *Store) Amend(ctx context.Context, r Revision) (Revision, error) {
	written, err := s.writeBlob(ctx, s.blobOf(r), roleRevision, r.Content)
	if err == nil {
		r.stored = written
	}
	return r, err
}

// Sample is a revision's Secret without its content, to see whether a server accepts it.
func (s *Store) Sample(r *Revision) object.Object {
	return s.emptySecret(s.RevisionName(r.Number), roleRevision).With(object.Object{headKey: "", bodyKey: ""}, "data")
}

func (s *Store) blobOf(r Revision) blob {
	b := r.stored
	b.Format, b.name, b.Summary = Format, s.RevisionName(r.Number), &r.Summary
	return b
}

// SaveReplacement records a replacement in place of an earlier one of that object, which may be nil.
func (s *Store) SaveReplacement(ctx context.Context, r Replacement, earlier *Replacement) (*Replacement, error) {
	b := blob{name: fmt.Sprintf("%s.r%.16s", s.LeaseName(), digest(object.JSON(r.Object.ID())))}
	if earlier != nil {
		b = earlier.stored
	}
	var err error
	r.stored, err = s.writeBlob(ctx, b, roleReplacement, r)
	return &r, err
}

// DeleteReplacement forgets a replacement that is done.
func (s *Store) DeleteReplacement(ctx context.Context, r *Replacement) error {
	return s.remove(ctx, r.stored)
}

// put creates a blob's Secret or, if it was stored before, sets its keys.
func (s *Store) put(ctx context.Context, b blob, r role, data map[string][]byte) (blob, error) {
	secret := s.emptySecret(b.name, r)
	for key, value := range data {
		secret = secret.With(base64.StdEncoding.EncodeToString(value), "data", key)
	}
	err := kube.RetryOnConflict(ctx, 0, func(isRetry bool) error {
		if isRetry {
			live, err := s.client.Get(ctx, kube.Secrets.At(s.Namespace, b.name))
			if err != nil {
				return err
			}
			if holds(live, data) {
				b = b.storedAs(live) // our own write, whose answer was lost
				return nil
			}
			if b, err = b.refreshed(live); err != nil {
				return err
			}
		}
		written, err := s.send(ctx, b, secret)
		if err == nil {
			b = b.storedAs(written)
		}
		return err
	})
	if err != nil {
		return b, fmt.Errorf("writing the record to Secret '%s': %w", b.name, err)
	}
	return b, nil
}

func (s *Store) send(ctx context.Context, b blob, secret object.Object) (object.Object, error) {
	ref := kube.Secrets.At(s.Namespace, b.name)
	if b.uid == "" {
		return s.client.Create(ctx, ref, secret, kube.WriteOptions{})
	}
	patch := s.metadata.AddTo(object.Object{"data": secret["data"]}).With(b.resourceVersion, "metadata", "resourceVersion")
	return s.client.Patch(ctx, ref, types.MergePatchType, patch, kube.WriteOptions{})
}

func holds(secret object.Object, data map[string][]byte) bool {
	for key, value := range data {
		if !bytes.Equal(secretData(secret, key), value) {
			return false
		}
	}
	return true
}

// refreshed follows a Secret that has changed, if only its metadata has.
func (b blob) refreshed(live object.Object) (blob, error) {
	if live == nil || !bytes.Equal(secretData(live, headKey), b.rawHead) {
		return b, ErrMoved
	}
	return b.storedAs(live), nil
}

// remove deletes a blob's Secret, unless another run has written it since.
func (s *Store) remove(ctx context.Context, b blob) error {
	ref := kube.Secrets.At(s.Namespace, b.name)
	return kube.RetryOnConflict(ctx, 0, func(isRetry bool) error {
		if isRetry {
			live, err := s.client.Get(ctx, ref)
			if err != nil || live == nil {
				return err
			}
			if b, err = b.refreshed(live); err != nil {
				return fmt.Errorf("deleting Secret '%s' of the record: %w", b.name, err)
			}
		}
		return s.client.Delete(ctx, ref, kube.DeleteOptions{UID: b.uid, ResourceVersion: b.resourceVersion})
	})
}

func (s *Store) emptySecret(name string, r role) object.Object {
	return s.metadata.AddTo(object.Object{"apiVersion": "v1", "kind": "Secret", "type": secretType}.With(object.Object{
		"name": name, "namespace": s.Namespace, "labels": map[string]any{bundleLabel: s.Name, roleLabel: string(r)},
	}, "metadata"))
}
