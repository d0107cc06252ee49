package installer

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/merge"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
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
}

func describeRevision(r *record.Revision) Revision {
	return Revision{r.Number, r.Version, Action(r.Action), string(r.Status), r.Started, r.Finished, r.Restores}
}

// History lists the revisions that the record keeps, oldest first.
func (in *Installation) History(ctx context.Context) ([]Revision, error) {
	h, err := in.target.Store().Heads(ctx)
	if err != nil {
		return nil, err
	}
	revisions := []Revision{}
	for _, r := range h.Listed() {
		revisions = append(revisions, describeRevision(r))
	}
	return revisions, nil
}

// Status is an installation as it stands.
type Status struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Installed is the version of the last completed revision, or "" if the application is not installed.
	Installed string `json:"installed"`
	// Available is the bundle's default version.
	Available string `json:"available"`
	// Latest is the newest revision, which may be unfinished, or nil.
	Latest  *Revision      `json:"latest,omitempty"`
	Objects []ObjectStatus `json:"objects"`
	// Findings are what the operator should know, such as objects that do not fit the record.
	Findings []Finding `json:"findings,omitempty"`

	Registry        string `json:"registry,omitempty"`
	ImagePullSecret string `json:"imagePullSecret,omitempty"`
	// Values and Patches are the remembered ones. They may hold passwords, so they need StatusOptions.ShowSecrets.
	Values  map[string]any   `json:"values,omitempty"`
	Patches []map[string]any `json:"patches,omitempty"`
}

// ObjectStatus is one object as it stands.
type ObjectStatus struct {
	ID
	// Health is "ready", "progressing", "failed", "missing" or "unknown".
	Health  string `json:"health"`
	Message string `json:"message,omitempty"`
	Kept    []Edit `json:"kept,omitempty"`
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool `json:"namesake,omitempty"`
}

// String is the object's lines in the output of status.
func (o ObjectStatus) String() string {
	line := strings.TrimSuffix(fmt.Sprintf("%s %s: %s", o.ID, o.Health, o.Message), ": ")
	return english.Printable(line + details(o.ID, o.Namesake, o.Kept))
}

// StatusOptions adjust Installation.Status.
type StatusOptions struct {
	// ShowSecrets includes the values of Secrets, and the remembered values and patches.
	ShowSecrets bool
}

// Status reads the health and the edits of every object that the record lists. It writes nothing.
func (in *Installation) Status(ctx context.Context, opts StatusOptions) (*Status, error) {
	p, err := in.target.Plan(ctx, plan.Request{Command: plan.Status, NoHooks: true, Policy: merge.Keep})
	if err != nil {
		return nil, err
	}
	status := &Status{
		Name: p.Installation.Name, Namespace: p.Installation.Namespace, Installed: p.Goal.From,
		Available: in.target.Bundle.Default.Name, Objects: []ObjectStatus{},
	}
	if latest := p.History.Latest(); latest != nil {
		status.Latest = new(describeRevision(latest))
		status.Registry, status.ImagePullSecret = string(latest.Settings.Registry), latest.Settings.PullSecret
		if opts.ShowSecrets {
			status.Values = latest.Settings.Values
			for _, patch := range latest.Settings.Patches {
				status.Patches = append(status.Patches, patch)
			}
		}
	}
	for _, f := range p.Findings {
		if f.Code == code.RecordDisagrees || f.Code == code.CertificateDue {
			status.Findings = append(status.Findings, describeFinding(f))
		}
	}
	mask := messageMask(p, opts.ShowSecrets)
	for i := range p.Steps {
		s := &p.Steps[i]
		inBundle := s.Manifest != nil && !s.Implicit
		leftOver := s.Manifest == nil && s.Live != nil && s.ID != p.Home().ID
		if inBundle || leftOver {
			h := healthOf(s)
			status.Objects = append(status.Objects, ObjectStatus{
				ID: ID(s.ID), Health: string(h.State), Message: mask.Hide(h.Message), Kept: describeStep(s, opts.ShowSecrets).Kept, Namesake: s.Namesake,
			})
		}
	}
	return status, nil
}

func healthOf(s *plan.Step) health.Health {
	switch {
	case s.Unread != nil:
		return health.Health{State: health.Unknown, Message: s.Unread.Message}
	case s.Manifest == nil:
		return health.Health{State: health.Of(s.Live).State, Message: "no longer in the bundle"}
	case s.Live == nil && s.Verb == plan.UpToDate && s.ID.Traits().RunsToCompletion:
		return health.Health{State: health.Ready, Message: "has run"}
	case s.Live == nil && s.Verb == plan.UpToDate:
		return health.Health{State: health.Unknown, Message: "you may not read it"}
	}
	return health.Of(s.Live)
}
