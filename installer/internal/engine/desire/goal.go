package desire

import (
	"cmp"
	"time"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/settings"
)

// Goal is the revision that a run sets out to make. It follows from the request and the record alone.
type Goal struct {
	// Bundle is the name of the bundle, which an installation need not bear.
	Bundle   string
	Action   record.Action
	Version  string
	Settings settings.Settings
	// Files says what the request's files do to the remembered ones.
	Files request.Changes
	// Source is the digest of what is rendered. It is "" where no chart and no other half depends on it.
	Source string
	// Generated holds the values of earlier runs.
	Generated generated.Store
	// Now is the time of the run, or that of its saved plan.
	Now time.Time
	// From is the version that is installed, or "".
	From string
	// Restores is, for a rollback, the revision that it goes back to.
	Restores int
	// Irreversible is a version that an upgrade passes or a rollback takes back, though the vendor knows no way back from it.
	Irreversible string
	// Adopts is set if objects that are not ours are taken over, and FromVersion says which version they are.
	Adopts      bool
	FromVersion string

	// RunInfo is nil unless the version has a chart. KeepsRunInfo is set if it is that of an earlier run.
	RunInfo      *settings.RunInfo
	KeepsRunInfo bool
	// Imported is the Helm release of the same chart that the run goes on from, or nil.
	Imported *adopt.Stored
	// Imports has that release under "", and those of the components under their names.
	Imports map[string]Import
}

func newGoal(req request.Request, s snapshot.Snapshot, model *record.Revision) Goal {
	goal := Goal{Action: record.Install, Now: s.Now, Adopts: req.TakeOwnership || req.Skips(finding.OwnershipCheck), FromVersion: req.FromVersion}
	if latest := s.History.Latest(); latest != nil {
		goal.Settings, goal.Generated = latest.Settings, latest.Generated
	}
	if installed := s.History.Installed(); installed != nil {
		goal.Action, goal.From = record.Upgrade, installed.Version
	}
	// A policy that asks for a label does so for an earlier revision's objects too.
	metadata := goal.Settings.Updated(req.Settings.Metadata, req.Unset)
	if model != nil {
		goal.Version, goal.Source, goal.Settings, goal.RunInfo, goal.KeepsRunInfo = model.Version, model.Source, model.Settings, model.RunInfo, true
	}
	goal.Settings.Metadata = metadata
	if latest := s.History.Latest(); latest != nil && latest.Settings.Registry == goal.Settings.Registry {
		goal.Settings.Push = latest.Settings.Push
	}
	switch req.Command {
	case request.Install:
		goal.Version = req.Version
		goal = goal.over(req, remembered(s)).finishingAdoption(s.History)
	case request.Rollback:
		goal.Action, goal.Restores = record.Rollback, model.Number
		goal = goal.finishingAdoption(s.History)
	case request.Status:
		goal.Action = record.Upgrade
		goal = goal.finishingAdoption(s.History)
	case request.Uninstall:
		goal.Action, goal.Adopts = record.Uninstall, false
	case request.Test, request.Eject:
		goal.Adopts = false
	}
	goal = goal.withOtherHalf(req, s)
	if req.Approval != nil {
		goal.Now, goal.Generated = req.Approval.Now, req.Approval.Generated
	}
	return goal
}

// over gives the goal the request's settings, laid over remembered ones.
func (g Goal) over(req request.Request, remembered settings.Settings) Goal {
	g.Settings, g.Files = req.Over(remembered), req.ChangesTo(remembered)
	return g
}

// remembered is the settings that an install goes on from.
func remembered(s snapshot.Snapshot) settings.Settings {
	switch {
	case s.Scope == "" && !s.RanWholeLast():
		return SettingsOfBothHalves(s)
	case s.History.Latest() == nil:
		return settings.Settings{}
	}
	return s.History.Latest().Settings
}

// finishingAdoption goes on with an adoption that an earlier run began, without its options being given again.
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

// withRunInfo gives the goal its run info: that of the revision which applied the same source and settings, or else a new one.
func (g Goal) withRunInfo(s snapshot.Snapshot) Goal {
	model := s.History.Latest()
	installedAChart := model != nil && model.RunInfo != nil && model.Action != record.Uninstall
	if installedAChart && model.IsOf(g.Version, g.Source) && model.Settings.Equal(g.Settings) {
		g.RunInfo, g.KeepsRunInfo = model.RunInfo, true
		return g
	}
	return g.withNewRunInfo(s)
}

func (g Goal) withNewRunInfo(s snapshot.Snapshot) Goal {
	latest := s.History.Latest()
	// However often the cluster half has run, a chart finds nothing of its own before the other half has.
	namespaceIsEmpty := s.Scope == record.ClusterScope && s.Partner.History.Installed() == nil && g.Imported == nil
	g.RunInfo, g.KeepsRunInfo = &settings.RunInfo{IsInstall: g.Action == record.Install || namespaceIsEmpty, Revision: 1, Now: g.Now}, false
	if latest != nil {
		g.RunInfo.Revision = latest.Number + 1
	}
	if latest != nil && latest.RunInfo != nil {
		g.RunInfo.Revision = max(g.RunInfo.Revision, latest.RunInfo.Revision+1) // it may go on from Helm's
	}
	return g
}

// HasChart reports whether the version is a Helm chart.
func (g Goal) HasChart() bool { return g.RunInfo != nil }
