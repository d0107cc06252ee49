package installer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
)

// DiscardedEdit is an edit that a run does away with.
type DiscardedEdit struct {
	Path string `json:"path"`
	// Value is what the operator had put there, or nil if they had removed it.
	Value any `json:"value"`
	// Lines is, for a text, the lines concerned: after "+" those that they had added, after "-" those removed.
	Lines []string `json:"lines,omitempty"`
}

// String describes the edit on one line.
func (e DiscardedEdit) String() string { return e.Path + ": " + shorten(e.text()) }

func (e DiscardedEdit) text() string {
	var lines []string
	for _, line := range e.Lines {
		lines = append(lines, line[:1]+strconv.Quote(line[1:]))
	}
	return cmp.Or(strings.Join(lines, " "), oneLine(e.Value, "removed"))
}

func describeDiscarded(path string, value any, lines []string, secrets secrecy) DiscardedEdit {
	e := DiscardedEdit{Path: path, Value: secrets.show(path, value)}
	if !secrets.hides || object.Equal(e.Value, value) {
		for _, line := range lines {
			e.Lines = append(e.Lines, line[:1]+secrets.values.Hide(line[1:]))
		}
	}
	return e
}

// describeLosses splits what a step's write loses into edits, and the names of claims.
func describeLosses(s *decide.Step, secrets secrecy) (overwritten []DiscardedEdit, claims []string) {
	for _, l := range s.Losses {
		switch l.Kind {
		case finding.OverwrittenEdit:
			overwritten = append(overwritten, describeDiscarded(l.Path, l.Value, l.Lines, secrets))
		case finding.ScaledAwayClaim:
			claims = append(claims, l.Path)
		default:
		}
	}
	const count = "spec.replicas"
	if len(claims) > 0 && !slices.ContainsFunc(overwritten, func(e DiscardedEdit) bool { return e.Path == count }) {
		overwritten = append(overwritten, DiscardedEdit{Path: count, Value: s.Live.Get("spec", "replicas")})
	}
	return overwritten, claims
}

// DiscardedEdits is what one revision did away with in one object.
type DiscardedEdits struct {
	ID
	// Deleted is set if the edits went with the object.
	Deleted bool            `json:"deleted,omitempty"`
	Edits   []DiscardedEdit `json:"edits"`
}

// String lists the edits in full, so that they can be made again.
func (d DiscardedEdits) String() string {
	text, verb := d.ID.String()+details(d.ID, d.Namespace != "", nil), "overwrote"
	if d.Deleted {
		verb = "deleted"
	}
	for _, e := range d.Edits {
		text += fmt.Sprintf("\n  %s %s: %s", verb, e.Path, e.text())
	}
	return text
}

// Discarded lists the edits that a revision overwrote, or deleted with their objects. For a
// revision that is not complete, it lists those that it set out to.
func (in *Installation) Discarded(ctx context.Context, revision int, opts StatusOptions) ([]DiscardedEdits, error) {
	r, discretion, err := in.revision(ctx, revision, opts)
	if err != nil {
		return nil, err
	}
	all := []DiscardedEdits{}
	for _, e := range r.Discarded {
		at := slices.IndexFunc(all, func(d DiscardedEdits) bool { return d.ID == ID(e.Object) })
		if at < 0 {
			at, all = len(all), append(all, DiscardedEdits{ID: ID(e.Object), Deleted: e.Deleted})
		}
		// The values that an annotation may have copied are not kept, so a Secret's are all hidden.
		secrets := discretion.secrecyOf(e.Object)
		secrets.hidesAll = secrets.hides
		all[at].Edits = append(all[at].Edits, describeDiscarded(e.Path, e.Value, e.Lines, secrets))
	}
	return all, nil
}
