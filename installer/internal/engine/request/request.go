// Package request holds what the operator asks of a run.
package request

import (
	"slices"

	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// Command is what the operator sets out to do.
type Command int

// The commands.
const (
	// Install also upgrades.
	Install Command = iota
	Rollback
	Uninstall
	// Status plans the latest revision again from the record, which shows what is missing and what is edited.
	Status
	// Test runs the test hooks of the installed revision.
	Test
	// Eject hands the installation to Helm.
	Eject
)

// Request is what the operator asks for. Its JSON is part of the plan file's format.
type Request struct {
	Command Command `json:"-"`
	// Version is the one to install.
	Version string `json:"version,omitzero"`
	// Revision is the one to roll back to. 0 is the last completed one before the latest.
	Revision int `json:"-"`
	// Settings are laid over the remembered ones.
	Settings settings.Settings `json:"settings,omitzero"`
	// Unset are the remembered labels and annotations that are to go.
	Unset settings.MetadataKeys `json:"unset,omitzero"`
	// Reason is why the operator makes the change.
	Reason string `json:"reason,omitzero"`
	// ReuseValues keeps the remembered files that the request leaves out.
	ReuseValues   bool `json:"reuseValues,omitzero"`
	ResetValues   bool `json:"resetValues,omitzero"`
	ResetRegistry bool `json:"resetRegistry,omitzero"`
	// InstallCRDs forgets that an earlier run has skipped them.
	InstallCRDs bool `json:"installCRDs,omitzero"`
	// Policy settles conflicts, and Policies does so for the objects that it names.
	Policy   merge.Policy            `json:"policy,omitzero"`
	Policies map[string]merge.Policy `json:"policies,omitzero"`
	// ResetAll and Reset discard the edits of every object, or of those named.
	ResetAll bool     `json:"resetAll,omitzero"`
	Reset    []string `json:"reset,omitzero"`
	// Upgrade allows changes to what exists.
	Upgrade        bool     `json:"upgrade,omitzero"`
	AllowDowngrade bool     `json:"allowDowngrade,omitzero"`
	NoHooks        bool     `json:"noHooks,omitzero"`
	TakeOwnership  bool     `json:"takeOwnership,omitzero"`
	FromVersion    string   `json:"fromVersion,omitzero"`
	SkipChecks     []string `json:"skipChecks,omitzero"`
	// Regenerate names the objects whose generated values are made anew.
	Regenerate []string `json:"regenerate,omitzero"`
	// RunDeleteHooks lets an uninstall run the delete hooks of a chart.
	RunDeleteHooks bool `json:"-"`
	// HistoryMax is how many revisions are kept from now on, or 0 to go on as before.
	HistoryMax int `json:"historyMax,omitzero"`
	// Purge makes an uninstall delete what it would leave in place.
	Purge bool `json:"-"`
	// Restart rolls all pods whose configuration has changed, and NoRestart none. With neither, those roll that would never notice.
	Restart   bool `json:"restart,omitzero"`
	NoRestart bool `json:"noRestart,omitzero"`
	// OnDrop decides on the custom resources that the run drops, and OnDropFor on the objects that it names.
	OnDrop    Drop            `json:"onDrop,omitzero"`
	OnDropFor map[string]Drop `json:"onDropFor,omitzero"`
	// HasDefaultName is set if the operator has not said which installation is meant.
	HasDefaultName bool `json:"hasDefaultName,omitzero"`
	// OnlyShows is set if the plan is only looked at, so that its user needs no right to write.
	OnlyShows bool `json:"-"`
	// WantsVerdict asks whether the whole application will run. The checks then also judge what exists and does not
	// work yet, and give a finding for each question that they have to leave open.
	WantsVerdict bool `json:"-"`
	// HeldImages maps the images that the installer delivers to their platforms, each as OS/ARCH.
	HeldImages map[string][]string `json:"-"`
	// RollbackOnFailure says that a failure is to be undone, and IsUndo that this is the rollback which does so.
	RollbackOnFailure bool `json:"-"`
	IsUndo            bool `json:"-"`
	// Wait makes the run wait until the application is ready.
	Wait bool `json:"wait,omitzero"`
	// Approval is the saved plan that the run has to keep to, or nil.
	Approval *approval.Approval `json:"-"`
}

// Skips reports whether a check is left out.
func (r Request) Skips(check string) bool { return slices.Contains(r.SkipChecks, check) }

// Gives reports whether a patch is one of this run's.
func (r Request) Gives(patch object.Object) bool {
	return slices.ContainsFunc(r.Settings.Patches, func(given object.Object) bool { return object.Equal(given, patch) })
}
