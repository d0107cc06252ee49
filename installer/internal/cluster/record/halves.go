package record

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about an installation that is run in two halves. The cluster half keeps its record where the
// application's team cannot write, because a record says what to render and what to delete.

// Scope is the part of an installation that a run covers.
type Scope string

// The scopes.
const (
	// ClusterScope is all that lies outside the target namespace, and NamespaceScope all that lies in it.
	ClusterScope   Scope = "cluster"
	NamespaceScope Scope = "namespace"
	// WholeScope is recorded for a run of both halves at once, after a run of one.
	WholeScope Scope = "whole"
)

// ClusterHalf is where the installation's cluster half is recorded. The dot keeps its name from being any installation's.
func (in Installation) ClusterHalf() Installation {
	return Installation{Namespace: "kube-system", Name: fmt.Sprintf("%.40s.%.12s", in.Name, digest([]byte(in.String())))}
}

// Note is what the cluster half tells the namespace half.
type Note struct {
	Version string `json:"version"`
	// Source is as in a revision, and Digest covers the objects that the cluster half has rendered from it, but for its Secrets.
	Source string `json:"source,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Follows is the number of the last run of both halves before it.
	Follows int `json:"follows,omitempty"`
	// Generated holds the values that both halves use.
	Generated generated.Store `json:"generated,omitzero"`
	// Objects are those of the cluster half.
	Objects []object.ID `json:"objects,omitempty"`
}

const roleNote role = "note"

const noteKey = "note"

// NoteID names the Secret of the note.
func (in Installation) NoteID() object.ID {
	return object.NewID(object.Secret, in.Namespace, in.LeaseName()+".cluster")
}

// Equal reports whether two notes say the same. Either may be nil.
func (n *Note) Equal(other *Note) bool {
	if n == nil || other == nil {
		return n == other
	}
	own, others := *n, *other
	own.Generated, others.Generated = generated.Store{}, generated.Store{}
	return bytes.Equal(object.JSON(own), object.JSON(others)) && n.Generated.HasSameValues(other.Generated)
}

// NoteSecret is the Secret that holds a note.
func (s *Store) NoteSecret(note Note) object.Object {
	return s.emptySecret(s.NoteID().Name, roleNote).With(object.Object{
		headKey: object.Base64(string(object.JSON(head{Format: Format}))), noteKey: object.Base64(string(object.JSON(note))),
	}, "data")
}

// SaveNote writes the note, in place of whatever the namespace's users have left under its name.
func (s *Store) SaveNote(ctx context.Context, note Note) error {
	secret := s.NoteSecret(note)
	ref := kube.Secrets.Of(secret)
	return kube.RetryOnConflict(ctx, 0, func(bool) error {
		live, err := s.client.Get(ctx, ref)
		switch {
		case err != nil:
			return err
		case live == nil:
			_, err = s.client.Create(ctx, ref, secret, kube.WriteOptions{Discard: true})
		case live["type"] != secretType || live["immutable"] == true:
			err = cmp.Or(s.client.Delete(ctx, ref, kube.AsSeen(live)), kube.ErrChanged)
		default:
			patch := secret.With(live.ResourceVersion(), "metadata", "resourceVersion")
			_, err = s.client.Patch(ctx, ref, types.MergePatchType, patch, kube.WriteOptions{Discard: true})
		}
		return err
	})
}

// DeleteNote deletes the note, if there is one.
func (s *Store) DeleteNote(ctx context.Context) error {
	return s.client.Delete(ctx, kube.Secrets.At(s.Namespace, s.NoteID().Name), kube.DeleteOptions{})
}

// parseNote takes a note that cannot be read for one of no version. The next cluster run writes it anew.
func parseNote(secret object.Object) *Note {
	var note storedNote
	if kjson.UnmarshalCaseSensitivePreserveInts(secretData(secret, noteKey), &note) != nil {
		return &Note{}
	}
	return note.migrated()
}

// IsSplit reports whether the installation has ever been run in halves.
func (h *History) IsSplit() bool { return h.Note != nil || h.Latest() != nil && h.Latest().Scope != "" }

// WholeRun is a revision that covers both halves. Version is "" unless it has installed one.
type WholeRun struct {
	Number  int    `json:"revision"`
	Version string `json:"version,omitempty"`
}

// LastWhole is the latest such revision that a record knows of, or zero.
func (h *History) LastWhole() WholeRun {
	switch latest := h.Latest(); {
	case latest == nil:
		return WholeRun{}
	case latest.Scope == NamespaceScope || latest.Scope == ClusterScope:
		return latest.Follows
	case latest == h.Installed():
		return WholeRun{latest.Number, latest.Version}
	default:
		return WholeRun{Number: latest.Number}
	}
}

// CompletedBefore reports whether the cluster half has completed no revision since a run of both halves.
func (h *History) CompletedBefore(whole WholeRun) bool {
	var follows WholeRun
	if completed := h.Completed(); completed != nil {
		follows = completed.Follows
	}
	return follows.Number < whole.Number
}

// NoteIsStale reports whether a run of both halves has come after the note.
func (h *History) NoteIsStale() bool { return h.Note == nil || h.LastWhole().Number > h.Note.Follows }

// ClusterVersion is the version that the cluster half is at, or "".
func (h *History) ClusterVersion() string {
	switch {
	case h.Note == nil:
		return ""
	case h.NoteIsStale():
		return h.LastWhole().Version
	}
	return h.Note.Version
}
