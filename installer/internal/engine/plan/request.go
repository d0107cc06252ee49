package plan

import (
	"slices"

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
)

// Request is what the operator asks for.
type Request struct {
	Command Command
	// Version is the one to install.
	Version string
	// Revision is the one to roll back to. 0 is the last completed one before the latest.
	Revision int
	// Settings are laid over the remembered ones.
	Settings settings.Settings
	// ValuesFromFile is set if the values are a file's, which the operator may take to be all of them.
	ValuesFromFile bool
	ResetValues    bool
	ResetRegistry  bool
	// Policy settles conflicts, and Policies does so for the objects that it names.
	Policy   merge.Policy
	Policies map[string]merge.Policy
	// ResetAll and Reset discard the edits of every object, or of those named.
	ResetAll bool
	Reset    []string
	// Upgrade allows changes to what exists.
	Upgrade        bool
	AllowDowngrade bool
	NoHooks        bool
	TakeOwnership  bool
	FromVersion    string
	SkipChecks     []string
	// Regenerate names the objects whose generated values are made anew.
	Regenerate []string
	// RunDeleteHooks lets an uninstall run the delete hooks of a chart.
	RunDeleteHooks bool
	// HistoryMax is how many revisions are kept from now on, or 0 to go on as before.
	HistoryMax int
	// Purge makes an uninstall delete what it would leave in place.
	Purge bool
	// Restart rolls the pods whose configuration has changed.
	Restart bool
	// Wait makes the run wait until the application is ready.
	Wait bool
}

// Skips reports whether a check is left out.
func (r Request) Skips(check string) bool { return slices.Contains(r.SkipChecks, check) }

// gives reports whether a patch is one of this run's.
func (r Request) gives(patch object.Object) bool {
	return slices.ContainsFunc(r.Settings.Patches, func(given object.Object) bool { return object.Equal(given, patch) })
}
