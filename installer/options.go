package installer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
)

// DefaultTimeout bounds each wait of a run unless Options.Timeout is set.
const DefaultTimeout = 5 * time.Minute

// maxReason keeps the heads of the record small, since every run reads them all.
const maxReason = 1000

// Resolution settles a field that both the operator and the bundle have changed.
type Resolution string

// The resolutions. With none, a conflict stops the run.
const (
	Keep      Resolution = "keep"
	Overwrite Resolution = "overwrite"
)

// Drop says what is done with an object that is no longer wanted.
type Drop string

// The choices.
const (
	DropDelete = Drop(request.Delete)
	DropKeep   = Drop(request.Keep)
)

// Options adjust a run. The zero value installs the default version.
type Options struct {
	// Version defaults to the bundle's. It and Settings apply to Installation.Plan alone, except for labels and annotations.
	Version string
	Settings
	// RemoveLabels and RemoveAnnotations forget those of earlier runs, by key.
	RemoveLabels, RemoveAnnotations []string
	// Reason is recorded with the revision.
	Reason string
	// ValuesFromFile says that Values are the whole of a file without a name, such as a pipe.
	ValuesFromFile bool
	// ReuseValues keeps the remembered files that a run leaves out while it gives others. Without it, that stops the run.
	ReuseValues bool
	// ResetValues forgets the values and patches of earlier runs.
	ResetValues bool
	// ResetRegistry forgets the registry and the pull secret of earlier runs.
	ResetRegistry bool

	// InstallCRDs forgets that an earlier run had Settings.SkipCRDs.
	InstallCRDs bool

	// Upgrade allows changes to objects that exist.
	Upgrade        bool
	AllowDowngrade bool

	// OnConflict settles every conflict, except that Keep leaves one over an image unsettled.
	OnConflict Resolution
	// OnConflictFor settles all conflicts of the objects that it names as KIND/NAME or KIND/NAMESPACE/NAME.
	OnConflictFor map[string]Resolution
	// ResetEdits discards all of the operator's edits, and ResetEditsOf those of the objects that it names likewise.
	// A name that fits several objects is refused if it would discard edits of more than one.
	ResetEdits   bool
	ResetEditsOf []string

	// TakeOwnership adopts objects that another tool has installed. FromVersion says which version they are.
	TakeOwnership bool
	FromVersion   string

	// Regenerate names, as KIND/NAME or KIND/NAME:KEY, the objects and keys whose generated values Installation.Plan makes anew.
	Regenerate []string

	NoHooks bool
	// RunDeleteHooks lets an uninstall run a chart's delete hooks, which may destroy data. Purge implies it.
	RunDeleteHooks bool
	// SkipChecks names checks that are not run; see Checks.
	SkipChecks []string

	// HistoryMax is how many revisions the record keeps from now on. With 0 it keeps as many as before.
	HistoryMax int

	// Purge makes an uninstall also delete the data that it would leave in place.
	Purge bool

	// OnDrop decides on each custom resource that the run drops. Without it one is deleted unless that could destroy
	// data, and then the run stops. OnDropFor decides on objects of any kind, which it names like OnConflictFor.
	OnDrop    Drop
	OnDropFor map[string]Drop

	// A workload rolls when the run changes a key that it has in a variable or mounts by a subPath. RestartOnConfigChange
	// also rolls those that mount a whole Secret or ConfigMap, and NoRestart rolls none.
	RestartOnConfigChange bool
	NoRestart             bool

	// HeldImages maps each image that the installer delivers to its platforms, if those are known. The check fit goes by it.
	HeldImages map[string][]string

	// OnlyShow says that the plan is to be looked at or saved, so that missing rights only warn. Apply refuses such a plan.
	OnlyShow bool

	// Wait makes Apply wait until the application is ready.
	Wait bool
	// Timeout bounds each wait.
	Timeout time.Duration
	// RollbackOnFailure implies Wait, and makes Apply restore the last completed revision if the run fails or its context ends.
	// It does not once a davit/hook Job has started, or across an irreversible version. An uninstall and a test ignore it.
	RollbackOnFailure bool

	// ShowSecrets puts the values of Secrets into plans, diffs and the logs that explain a failure.
	ShowSecrets bool
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, DefaultTimeout) }

// request shares nothing with the options, which the caller may go on to change.
func (in *Installation) request(command request.Command, o Options) (request.Request, error) {
	if err := o.validate(in.checkNames()); err != nil {
		return request.Request{}, err
	}
	req := request.Request{
		Command: command, InstallCRDs: o.InstallCRDs, ReuseValues: o.ReuseValues, Wait: o.Wait || o.RollbackOnFailure,
		Version: o.Version, ResetValues: o.ResetValues, ResetRegistry: o.ResetRegistry, Upgrade: o.Upgrade, AllowDowngrade: o.AllowDowngrade,
		ResetAll: o.ResetEdits, Reset: slices.Clone(o.ResetEditsOf), TakeOwnership: o.TakeOwnership, FromVersion: o.FromVersion,
		Regenerate: slices.Clone(o.Regenerate), RunDeleteHooks: o.RunDeleteHooks, HistoryMax: o.HistoryMax, Restart: o.RestartOnConfigChange,
		NoHooks: o.NoHooks, SkipChecks: slices.Clone(o.SkipChecks), Policies: map[string]merge.Policy{},
		NoRestart: o.NoRestart, OnDrop: request.Drop(o.OnDrop), OnlyShows: o.OnlyShow, RollbackOnFailure: o.RollbackOnFailure, HasDefaultName: in.hasDefaultName,
		Reason: o.Reason, Unset: settings.MetadataKeys{Labels: slices.Clone(o.RemoveLabels), Annotations: slices.Clone(o.RemoveAnnotations)},
	}
	for name, platforms := range o.HeldImages {
		if req.HeldImages == nil {
			req.HeldImages = map[string][]string{}
		}
		req.HeldImages[name] = nil
		for _, platform := range platforms {
			os, rest, _ := strings.Cut(platform, "/")
			arch, _, _ := strings.Cut(rest, "/")
			req.HeldImages[name] = append(req.HeldImages[name], os+"/"+arch)
		}
	}
	for ref, choice := range o.OnDropFor {
		if req.OnDropFor == nil {
			req.OnDropFor = map[string]request.Drop{}
		}
		req.OnDropFor[ref] = request.Drop(choice)
	}
	var err error
	if req.Policy, err = o.OnConflict.policy(merge.KeepExceptImages); err != nil {
		return req, err
	}
	for ref, resolution := range o.OnConflictFor {
		if req.Policies[ref], err = resolution.policy(merge.Keep); err != nil {
			return req, err
		}
	}
	if o.ValuesFromFile {
		o.ValueFiles, o.Values = append(slices.Clip(o.ValueFiles), ValueFile{Values: o.Values}), nil
	}
	req.Settings, err = o.internal()
	return req, err
}

func (r Resolution) policy(keep merge.Policy) (merge.Policy, error) {
	switch r {
	case "":
		return merge.Stop, nil
	case Keep:
		return keep, nil
	case Overwrite:
		return merge.Overwrite, nil
	}
	return merge.Stop, fmt.Errorf("%s takes keep or overwrite, perhaps after KIND/NAME=, not %q", option.OnConflict, string(r))
}

func (o Options) validate(checks []string) error {
	for _, name := range o.SkipChecks {
		if !slices.Contains(checks, name) {
			return fmt.Errorf("there is no check %q; the checks are %s", name, strings.Join(checks, ", "))
		}
	}
	for ref, choice := range o.OnDropFor {
		if !strings.Contains(ref, "/") || choice != DropDelete && choice != DropKeep {
			return fmt.Errorf("%s takes delete or keep, perhaps after KIND/NAME=, not %q", option.OnDrop, ref+"="+string(choice))
		}
	}
	switch {
	case !slices.Contains([]Drop{"", DropDelete, DropKeep}, o.OnDrop):
		return fmt.Errorf("%s takes delete or keep, perhaps after KIND/NAME=, not %q", option.OnDrop, string(o.OnDrop))
	case o.RestartOnConfigChange && o.NoRestart:
		return errors.New("RestartOnConfigChange and NoRestart exclude each other")
	case len(o.Reason) > maxReason:
		return fmt.Errorf("%s is longer than %d bytes", option.Reason, maxReason)
	case o.FromVersion != "" && !o.TakeOwnership:
		return fmt.Errorf("%s needs %s", option.FromVersion, option.TakeOwnership)
	case o.RunDeleteHooks && o.NoHooks:
		return fmt.Errorf("%s and %s exclude each other", option.RunDeleteHooks, option.NoHooks)
	case o.ReuseValues && o.ResetValues:
		return fmt.Errorf("%s and %s exclude each other", option.ReuseValues, option.ResetValues)
	case o.HistoryMax < 0:
		return fmt.Errorf("%s must not be negative", option.HistoryMax)
	case o.Timeout < 0:
		return fmt.Errorf("%s must not be negative", option.Timeout)
	}
	return nil
}
