package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// Goal is the revision that a run sets out to make. It follows from the request and the record alone.
type Goal struct {
	Action   record.Action
	Version  string
	Settings settings.Settings
	// Once holds the values that earlier runs have generated.
	Once object.Object
	// From is the version that is installed, or "".
	From string
	// Restores is, for a rollback, the revision that it goes back to.
	Restores int
	// Adopts is set if objects that are not ours are taken over, and FromVersion says which version they are.
	Adopts      bool
	FromVersion string
	// Moment is nil unless the version has a chart. KeepsMoment is set if it is that of an earlier run.
	Moment      *settings.Moment
	KeepsMoment bool
	// Imported is the Helm release of the same chart that the run goes on from, or nil.
	Imported *adopt.Stored
}

// NewGoal works out a run's goal. model is the revision that a rollback restores, that status
// shows or that an uninstall ends; it is nil for an install.
func NewGoal(req Request, h *record.History, model *record.Revision) Goal {
	goal := Goal{Action: record.Install, Adopts: req.TakeOwnership || req.Skips(OwnershipCheck), FromVersion: req.FromVersion}
	if latest := h.Latest(); latest != nil {
		goal.Settings, goal.Once = latest.Settings, latest.Once
	}
	if installed := h.Installed(); installed != nil {
		goal.Action, goal.From = record.Upgrade, installed.Version
	}
	// A policy that asks for a label does so for an earlier revision's objects too.
	metadata := goal.Settings.Updated(req.Settings.Metadata, req.Unset)
	if model != nil {
		goal.Version, goal.Settings, goal.Moment, goal.KeepsMoment = model.Version, model.Settings, model.Moment, true
	}
	goal.Settings.Metadata = metadata
	switch req.Command {
	case Install:
		goal.Version, goal.Settings = req.Version, req.overlay(goal.Settings)
	case Rollback:
		goal.Action, goal.Restores = record.Rollback, model.Number
	case Uninstall:
		goal.Action, goal.Adopts = record.Uninstall, false
		return goal
	case Test:
		goal.Adopts = false
		return goal
	case Status:
		goal.Action = record.Upgrade
	}
	return goal.finishingAdoption(h)
}

// finishingAdoption goes on with an adoption that an earlier run began, without its flags being given again.
func (g Goal) finishingAdoption(h *record.History) Goal {
	for _, r := range h.Current() {
		if r.Adoption == nil || r.Status == record.Complete {
			continue
		}
		g.Adopts, g.FromVersion = true, cmp.Or(g.FromVersion, r.Adoption.FromVersion)
		if g.Action == record.Install {
			g.Action = r.Action
		}
	}
	return g
}

// overlay lays the request's settings over those of earlier runs.
func (r Request) overlay(s settings.Settings) settings.Settings {
	if r.ResetValues {
		s.Values, s.Patches = nil, nil
	}
	if r.ResetRegistry {
		s.Registry, s.PullSecret = "", ""
	}
	if r.ResetRegistry || r.Settings.Registry != "" && r.Settings.Registry != s.Registry {
		s.Flatten, s.RegistryCA = false, ""
	}
	s.Flatten, s.RegistryCA = s.Flatten || r.Settings.Flatten, cmp.Or(r.Settings.RegistryCA, s.RegistryCA)
	s.Values = values.Overlay(s.Values, r.Settings.Values)
	s.Integers = values.OverlayIntegers(s.Values, r.Settings.Values, s.Integers, r.Settings.Integers)
	s.Patches = append(slices.DeleteFunc(slices.Clone(s.Patches), r.gives), r.Settings.Patches...)
	s.Registry, s.PullSecret = cmp.Or(r.Settings.Registry, s.Registry), cmp.Or(r.Settings.PullSecret, s.PullSecret)
	s.Metadata = s.Updated(r.Settings.Metadata, r.Unset)
	return s
}
