package record

import (
	"encoding/json"
	"fmt"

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
	// Follows is the number of the last run of both halves before it.
	Follows int `json:"follows,omitempty"`
	// Once holds the generated values that both halves use.
	Once object.Object `json:"once,omitempty"`
	// Objects are those of the cluster half.
	Objects []object.ID `json:"objects,omitempty"`
}

const roleNote role = "note"

const noteKey = "note"

// NoteID names the Secret of the note.
func (in Installation) NoteID() object.ID {
	return object.NewID(object.Secret, in.Namespace, in.LeaseName()+".cluster")
}

// NoteSecret is the note as a manifest. Its head stops an installer that knows nothing of halves.
func (in Installation) NoteSecret(note Note) object.Object {
	return in.bareSecret(in.NoteID().Name, roleNote).With(object.Object{
		headKey: object.Base64(`{"format":2}`), noteKey: object.Base64(string(object.JSON(note))),
	}, "data")
}

// parseNote takes a note that cannot be read for one of no version. The next cluster run writes it anew.
func parseNote(secret object.Object) *Note {
	var note Note
	if json.Unmarshal(secretData(secret, noteKey), &note) != nil {
		return &Note{}
	}
	return &note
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
