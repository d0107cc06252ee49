package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Status is an installation as it stands.
type Status struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Installed is the version of the last completed revision, or "" if the application is not installed.
	Installed string `json:"installed"`
	// Available is the bundle's default version.
	Available string `json:"available"`
	// Healthy is set if the latest revision is complete, and no object is missing, has failed or would be waited for.
	Healthy bool `json:"healthy"`
	// Latest is the newest revision, which may be unfinished, or nil.
	Latest  *Revision      `json:"latest,omitempty"`
	Objects []ObjectStatus `json:"objects"`
	// Components are those that are switched on.
	Components []Component `json:"components,omitempty"`
	// Findings are what the operator should know, such as objects that do not fit the record.
	Findings []Finding `json:"findings,omitempty"`

	Registry        string            `json:"registry,omitempty"`
	Flatten         bool              `json:"flatten,omitempty"`
	ImagePullSecret string            `json:"imagePullSecret,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	// Values and Patches are the remembered ones. They may hold passwords, so they need StatusOptions.ShowSecrets.
	Values  map[string]any   `json:"values,omitempty"`
	Patches []map[string]any `json:"patches,omitempty"`
}

// ObjectStatus is one object as it stands.
type ObjectStatus struct {
	ID
	// Component is as in an Object.
	Component string `json:"component,omitempty"`
	// Health is "ready", "progressing", "failed", "missing" or "unknown".
	Health  string `json:"health"`
	Message string `json:"message,omitempty"`
	Kept    []Edit `json:"kept,omitempty"`
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool `json:"namesake,omitempty"`
	// Unhealthy is set if the object keeps the installation from being healthy.
	Unhealthy bool `json:"unhealthy,omitempty"`
	// Causes are then the reasons, events and log lines of it and its pods. Remedy is what to do if time will not help.
	Causes []string `json:"causes,omitempty"`
	Remedy string   `json:"remedy,omitempty"`
}

// String is the object's lines in the output of status.
func (o ObjectStatus) String() string {
	line := strings.TrimSuffix(fmt.Sprintf("%s %s: %s", o.ID, o.Health, o.Message), ": ")
	text := line + details(o.ID, o.Namesake, o.Kept)
	for _, cause := range o.Causes {
		text += "\n  " + cause
	}
	if o.Remedy != "" {
		text += "\n  to go on: " + o.Remedy
	}
	return english.Printable(text)
}

// StatusOptions adjust Installation.Status.
type StatusOptions struct {
	// ShowSecrets includes the values of Secrets, and the remembered values and patches.
	ShowSecrets bool
}

// Status reads the health and the edits of every object that the record lists. It writes nothing.
func (in *Installation) Status(ctx context.Context, opts StatusOptions) (*Status, error) {
	p, err := in.current(ctx)
	if err != nil {
		return nil, err
	}
	return in.statusOf(ctx, p, opts), context.Cause(ctx)
}

// current plans the latest revision again, which shows what is live and how it was edited.
func (in *Installation) current(ctx context.Context) (*engine.Planned, error) {
	target, req := in.target, request.Request{Command: request.Status, NoHooks: true, Policy: merge.Keep}
	p, err := target.Plan(ctx, req)
	if errors.Is(err, observe.ErrClusterHalfDenied) {
		target.Scope = record.NamespaceScope
		return target.Plan(ctx, req)
	}
	return p, err
}

func (in *Installation) statusOf(ctx context.Context, p *engine.Planned, opts StatusOptions) *Status {
	status := &Status{Name: p.Target().Name, Namespace: p.Target().Namespace, Installed: p.Plan.From, Available: in.target.Bundle.Default.Name}
	if latest := p.History.Latest(); latest != nil {
		status.Latest = new(describeRevision(latest))
		status.Registry, status.ImagePullSecret = latest.Settings.Registry, latest.Settings.PullSecret
		status.Flatten = latest.Settings.Flatten
		status.Labels, status.Annotations = latest.Settings.Labels, latest.Settings.Annotations
		if opts.ShowSecrets {
			status.Values = latest.Settings.Values
			for _, patch := range latest.Settings.Patches {
				status.Patches = append(status.Patches, patch)
			}
		}
	}
	for _, f := range p.Plan.Findings {
		if slices.Contains([]code.Finding{code.RecordDisagrees, code.CertificateDue, code.CertificateExpired, code.HelmIsBack, code.OtherHalfFirst}, f.Code) {
			status.Findings = append(status.Findings, describeFinding(f))
		}
	}
	status.Components = describeComponents(p.Desired.Components)
	status.Objects = in.objectStatuses(ctx, p, opts)
	status.Healthy = status.Err() == nil
	return status
}

// Err says why the installation is not healthy, or is nil.
func (s *Status) Err() error {
	var unhealthy []string
	for _, o := range s.Objects {
		if o.Unhealthy {
			unhealthy = append(unhealthy, o.ID.String())
		}
	}
	const most = 5
	apart := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Code == code.OtherHalfFirst })
	fault := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Code == code.CertificateExpired || f.Code == code.HelmIsBack })
	switch {
	case len(unhealthy) > 0:
		return fmt.Errorf("%s is not healthy: %s", s.Name, english.Some(unhealthy, most))
	case s.Latest != nil && s.Latest.Status != string(record.Complete):
		return fmt.Errorf("revision %d of %s is %s", s.Latest.Revision, s.Name, s.Latest.Status)
	case fault >= 0:
		return fmt.Errorf("%s: %s", s.Findings[fault].Object, s.Findings[fault].Cause)
	case apart >= 0:
		return errors.New(s.Findings[apart].Cause)
	case s.Installed == "":
		return notInstalled(record.Installation{Namespace: s.Namespace, Name: s.Name})
	}
	return nil
}

// maxExplained bounds the objects whose pods, events and logs a status reads.
const maxExplained = 20

func (in *Installation) objectStatuses(ctx context.Context, p *engine.Planned, opts StatusOptions) []ObjectStatus {
	mask, discretion := messageMask(p, opts.ShowSecrets), discretionFor(p, opts.ShowSecrets)
	all := []ObjectStatus{}
	var toExplain []int
	for _, s := range p.Plan.Steps {
		inBundle := !s.IsDropped() && !s.Quiet
		leftOver := s.IsDropped() && s.Live != nil && s.ID != p.Home()
		if !inBundle && !leftOver {
			continue
		}
		h := healthOf(s)
		o := ObjectStatus{ID: ID(s.ID), Component: componentOf(&s.Step, p), Health: string(h.State), Message: mask.Hide(h.Message), Kept: describeStep(&s.Step, discretion).Kept, Namesake: s.Namesake}
		isBroken := h.State == health.Missing || h.State == health.Failed || s.Unread != nil
		o.Unhealthy = inBundle && (isBroken || h.State != health.Ready && health.Awaited(s.Live))
		if o.Unhealthy && s.Live != nil && len(toExplain) < maxExplained {
			toExplain = append(toExplain, len(all))
		}
		all = append(all, o)
	}
	explainer := health.Explainer{Client: in.target.Client, Mask: p.Mask(), ShowSecrets: opts.ShowSecrets}
	_ = parallel.Each(len(toExplain), maxExplained, func(n int) error {
		o := &all[toExplain[n]]
		why := explainer.Explain(ctx, p.Objects[object.ID(o.ID)].Live)
		o.Causes, o.Remedy = why.Lines, why.Remedy
		if why.Hopeless {
			o.Health = string(health.Failed)
		}
		return nil
	})
	return all
}

func healthOf(s *plan.Step) health.Health {
	switch {
	case s.Unread != nil:
		return health.Health{State: health.Unknown, Message: s.Unread.Message}
	case s.IsDropped():
		return health.Health{State: health.Of(s.Live).State, Message: "no longer in the bundle"}
	case s.Live == nil && s.Verb() == decide.UpToDate && s.ID.Traits().RunsToCompletion:
		return health.Health{State: health.Ready, Message: "has run"}
	case s.Live == nil && s.Verb() == decide.UpToDate:
		return health.Health{State: health.Unknown, Message: "you may not read it"}
	}
	return health.Of(s.Live)
}
