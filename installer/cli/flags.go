package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// runFlags are the flags of the commands that make a plan. Each command adds the groups that it has use for.
type runFlags struct {
	installer.Options
	settings   settingsFlags
	onConflict []string
	onDrop     []string
	resetEdits []string
	dryRun     bool
	quiet      bool
	yes        bool
	stepwise   bool
	output     terminal.Format
	// read, if set, is what the flags have come to already. isFollowed is set for a step that another comes after.
	read       *installer.Options
	isFollowed bool
}

// allEdits is the value of --reset-edits when it is given none.
const allEdits = "all"

// The headings of the help.
const (
	whatToInstall = "What to install"
	valuesHeading = "Values and patches"
	editsHeading  = "Your edits"
	runHeading    = "The run"
	imagesHeading = "Images"
	adoptHeading  = "Adoption"
	outputHeading = "Output"
)

// addDecisions adds the flags that say what an install writes, which a saved plan has settled.
func (f *runFlags) addDecisions(cmd *cobra.Command) {
	terminal.Group(cmd, whatToInstall, f.addVersion)
	terminal.Group(cmd, valuesHeading, f.settings.add, f.addResets)
	terminal.Group(cmd, editsHeading, f.addMerge)
	terminal.Group(cmd, runHeading, f.addWays, f.addDrop, f.addRestart, f.addHistory)
	terminal.Group(cmd, imagesHeading, f.settings.addRegistry, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.ResetRegistry, "reset-registry", false, "Forget the registry and the pull secret of earlier runs")
	})
	terminal.Group(cmd, adoptHeading, func(flags *pflag.FlagSet) {
		flags.BoolVar(&f.TakeOwnership, "take-ownership", false, "Adopt objects that kubectl, Helm or another tool has installed")
		flags.StringVar(&f.FromVersion, "from-version", "", "With --take-ownership, the version that those objects are")
	})
}

func (f *runFlags) addVersion(flags *pflag.FlagSet) {
	flags.StringVar(&f.Version, "version", "", "The version to install, if not the default one")
	flags.BoolVar(&f.AllowDowngrade, "allow-downgrade", false, "Allow a version older than the installed one")
}

func (f *runFlags) addStepwise(flags *pflag.FlagSet) {
	flags.BoolVar(&f.stepwise, "stepwise", false, "Go through each version that the upgrade requires, and wait for each")
}

// addImpliedUpgrade lets install's flags be given as they are.
func (f *runFlags) addImpliedUpgrade(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Upgrade, "upgrade", false, "")
	_ = flags.MarkHidden("upgrade")
}

func (f *runFlags) addResets(flags *pflag.FlagSet) {
	flags.BoolVar(&f.ResetValues, "reset-values", false, "Forget the values and patches of earlier runs")
	flags.BoolVar(&f.ReuseValues, "reuse-values", false, "Keep what earlier runs were given in files that this one leaves out")
	flags.StringArrayVar(&f.Regenerate, "regenerate", nil, "Make the generated values of KIND/NAME or KIND/NAME:KEY anew, and roll the pods that read them")
}

func (f *runFlags) addMerge(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.onConflict, "on-conflict", nil, "Settle conflicts: keep or overwrite, or for one object KIND/NAME=keep or KIND/NAME=overwrite")
	flags.StringArrayVar(&f.resetEdits, "reset-edits", nil, "Discard your edits: all, or with --reset-edits=KIND/NAME those of one object")
	flags.Lookup("reset-edits").NoOptDefVal = allEdits
}

func (f *runFlags) addWays(flags *pflag.FlagSet) {
	flags.BoolVar(&f.NoHooks, "no-hooks", false, "Run no hooks")
	flags.StringSliceVar(&f.SkipChecks, "skip-check", nil, "A check to leave out: "+strings.Join(installer.Checks(), ", "))
}

func (f *runFlags) addDrop(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.onDrop, "on-drop", nil, "For custom resources that are no longer wanted: delete or keep; or for one object of any kind KIND/NAME=delete or KIND/NAME=keep")
}

func (f *runFlags) addRestart(flags *pflag.FlagSet) {
	flags.BoolVar(&f.RestartOnConfigChange, "restart-on-config-change", false, "Also roll the pods that mount a changed Secret or ConfigMap whole; with =false, roll none")
}

func (f *runFlags) addHistory(flags *pflag.FlagSet) {
	flags.IntVar(&f.HistoryMax, "history-max", 0, "How many revisions to keep, in place of ten completed ones; remembered")
}

func (f *runFlags) addDryRun(flags *pflag.FlagSet) {
	flags.VarPF(dryRunFlag{&f.dryRun}, "dry-run", "", "Run the checks, on the server too, and print what would happen, but write nothing").NoOptDefVal = "true"
}

// dryRunFlag is a boolean that also takes the words of kubectl and Helm.
type dryRunFlag struct{ on *bool }

func (f dryRunFlag) String() string   { return strconv.FormatBool(*f.on) }
func (f dryRunFlag) Type() string     { return "bool" }
func (f dryRunFlag) IsBoolFlag() bool { return true }

func (f dryRunFlag) Set(text string) (err error) {
	switch text {
	case "server", "none":
		*f.on = text == "server"
	case "client":
		err = errors.New("a dry run always asks the server; 'template' prints the manifests without one")
	default:
		*f.on, err = strconv.ParseBool(text)
	}
	return err
}

func (f *runFlags) addTimeout(flags *pflag.FlagSet) {
	flags.DurationVar(&f.Timeout, "timeout", installer.DefaultTimeout, "How long any one wait may take")
}

func (f *runFlags) addWait(flags *pflag.FlagSet) {
	flags.BoolVar(&f.Wait, "wait", false, "Wait until pods are ready and Jobs have finished")
}

func (f *runFlags) addRollback(flags *pflag.FlagSet) {
	flags.BoolVar(&f.RollbackOnFailure, "rollback-on-failure", false, "Wait, and restore the last completed revision if the run fails or is interrupted")
}

func (f *runFlags) addReason(flags *pflag.FlagSet) {
	flags.StringVar(&f.Reason, "reason", "", "Why you make the change, for 'history'")
}

func (f *runFlags) addOutput(flags *pflag.FlagSet) {
	flags.BoolVar(&f.ShowSecrets, "show-secrets", false, "Show the values of Secrets")
	f.output.Add(flags, terminal.Text, terminal.JSON)
}

func (f *runFlags) addQuiet(flags *pflag.FlagSet) {
	flags.BoolVar(&f.quiet, "quiet", false, "Print only what changes, and warnings")
}

func (f *runFlags) addYes(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask for confirmation")
}

func (f *runFlags) options(v *invocation) (opts installer.Options, err error) {
	if f.read != nil {
		return *f.read, nil
	}
	opts = f.Options
	opts.OnConflictFor = map[string]installer.Resolution{}
	for _, given := range f.onConflict {
		if i := strings.LastIndex(given, "="); i >= 0 {
			opts.OnConflictFor[given[:i]] = installer.Resolution(given[i+1:])
		} else {
			opts.OnConflict = installer.Resolution(given)
		}
	}
	opts.OnDropFor = map[string]installer.Drop{}
	for _, given := range f.onDrop {
		if i := strings.LastIndex(given, "="); i >= 0 {
			opts.OnDropFor[given[:i]] = installer.Drop(given[i+1:])
		} else {
			opts.OnDrop = installer.Drop(given)
		}
	}
	opts.InstallCRDs = v.flags.Changed("skip-crds") && !f.settings.skipCRDs
	opts.NoRestart = v.flags.Changed("restart-on-config-change") && !f.RestartOnConfigChange
	opts.ResetEdits = slices.Contains(f.resetEdits, allEdits)
	opts.ResetEditsOf = slices.DeleteFunc(slices.Clone(f.resetEdits), func(ref string) bool { return ref == allEdits })
	opts.RemoveLabels, opts.RemoveAnnotations = removals(f.settings.metadata.labels), removals(f.settings.metadata.annotations)
	opts.HeldImages = v.heldImages()
	opts.Settings, err = f.settings.read(v)
	return opts, err
}

// noArgs refuses arguments, with a hint for the likeliest slip.
func noArgs(cmd *cobra.Command, args []string) error {
	cmd.SilenceUsage = true
	switch {
	case len(args) == 0:
		return nil
	case cmd.Flags().Changed("dry-run") && (args[0] == "server" || args[0] == "client"):
		return fmt.Errorf("unexpected argument %q; --dry-run always asks the server, and needs no value", args[0])
	case cmd.Flags().Changed("reset-edits"):
		return fmt.Errorf("unexpected argument %q; to reset one object write --reset-edits=%s", args[0], args[0])
	}
	return fmt.Errorf("unexpected argument %q; see '%s --help'", args[0], cmd.CommandPath())
}
