package installer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Revision is one run that changed something.
type Revision struct {
	Revision int    `json:"revision"`
	Version  string `json:"version"`
	Action   Action `json:"action"`
	// Status is "complete", "failed", or "pending" for a run that is under way or was killed.
	Status   string    `json:"status"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Restores is, for a rollback, the revision that it goes back to.
	Restores int `json:"restores,omitempty"`
	// User ran it last, for Reason. Error is why it has failed.
	User   string `json:"user,omitempty"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	// Plan is the digest of the saved plan that it applies, if any.
	Plan string `json:"plan,omitempty"`
	// Scope is set if it covers only a half.
	Scope Scope `json:"scope,omitempty"`
}

func describeRevision(r *record.Revision) Revision {
	described := Revision{
		Revision: r.Number, Version: r.Version, Action: Action(r.Action), Status: string(r.Status), Started: r.Started, Finished: r.Finished,
		Restores: r.Restores, User: r.User, Reason: r.Reason, Error: r.Error, Plan: r.Plan,
	}
	if r.Ejected {
		described.Action = Eject
	}
	if r.Scope != record.WholeScope {
		described.Scope = Scope(r.Scope)
	}
	return described
}

// History lists the revisions that the record keeps, oldest first. The cluster half has a record of its own.
func (in *Installation) History(ctx context.Context) ([]Revision, error) {
	h, err := in.target.Store().Heads(ctx)
	if err != nil {
		return nil, err
	}
	return describeHistory(h), nil
}

func describeHistory(h *record.History) []Revision {
	revisions := []Revision{}
	for _, r := range h.Listed() {
		revisions = append(revisions, describeRevision(r))
	}
	return revisions
}

// revision reads one with its content, and says what may be shown of it.
func (in *Installation) revision(ctx context.Context, number int, opts StatusOptions) (*record.Revision, discretion, error) {
	h, err := in.target.Store().Heads(ctx)
	if err != nil {
		return nil, discretion{}, err
	}
	i := slices.IndexFunc(h.Listed(), func(r *record.Revision) bool { return r.Number == number })
	if i < 0 {
		return nil, discretion{}, fmt.Errorf("there is no revision %d; see 'history'", number)
	}
	r, err := in.target.Store().WithContent(ctx, h.Listed()[i])
	if err != nil || opts.ShowSecrets {
		return r, discretion{}, err
	}
	names := []string{"true false"}
	for _, e := range r.Entries {
		names = append(names, e.Manifest.ID().LongRef())
	}
	return r, discretion{true, object.Mask{}.WithLater(in.target.KeptSecrets(ctx, h)).Sparing(names)}, nil
}
