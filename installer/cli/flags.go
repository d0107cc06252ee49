package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// settingsFlags are the flags that say what to render.
type settingsFlags struct {
	values     values.Flags
	patches    []string
	registry   string
	pullSecret string
}

func (f *settingsFlags) add(flags *pflag.FlagSet) {
	f.values.Add(flags)
	flags.StringArrayVar(&f.patches, "patch", nil, "A file of strategic merge patches to apply after rendering; remembered")
	flags.StringVar(&f.registry, "registry", "", "A registry, perhaps with a project path, to take all images from; remembered")
	flags.StringVar(&f.pullSecret, "image-pull-secret", "", "An existing Secret that the pods pull images with; remembered")
}

func (f *settingsFlags) read(v *invocation) (installer.Settings, error) {
	given, err := f.values.Read(v.ReadFile)
	if err != nil {
		return installer.Settings{}, err
	}
	settings := installer.Settings{Values: given, Registry: f.registry, ImagePullSecret: f.pullSecret}
	for _, name := range f.patches {
		data, err := v.ReadFile(name)
		if err != nil {
			return settings, err
		}
		patches, err := document.ManifestsIn(name, data)
		if err != nil {
			return settings, err
		}
		for _, patch := range patches {
			settings.Patches = append(settings.Patches, patch.Object)
		}
	}
	return settings, nil
}

// runFlags are the flags of the commands that make a plan. Each command adds the groups that it has use for.
type runFlags struct {
	installer.Options
	settings   settingsFlags
	onConflict []string
	resetEdits []string
	dryRun     bool
	yes        bool
	output     terminal.Format
}

// allEdits is the value of --reset-edits when it is given none.
const allEdits = "all"

func (f *runFlags) addCommon(flags *pflag.FlagSet) {
	flags.BoolVar(&f.NoHooks, "no-hooks", false, "Run no hooks")
	flags.StringSliceVar(&f.SkipChecks, "skip-check", nil, "A check to leave out: "+strings.Join(installer.Checks(), ", "))
	flags.BoolVar(&f.ShowSecrets, "show-secrets", false, "Show the values of Secrets")
	f.output.Add(flags, terminal.Text, terminal.JSON)
}

func (f *runFlags) addTarget(flags *pflag.FlagSet) {
	f.settings.add(flags)
	flags.StringVar(&f.Version, "version", "", "The version to install, if not the default one")
	flags.BoolVar(&f.ResetValues, "reset-values", false, "Forget the values and patches of earlier runs")
	flags.BoolVar(&f.ResetRegistry, "reset-registry", false, "Forget the registry and the pull secret of earlier runs")
	flags.StringArrayVar(&f.Regenerate, "regenerate", nil, "Make the generated values of an object, KIND/NAME, anew, and roll the pods that read them")
	flags.BoolVar(&f.AllowDowngrade, "allow-downgrade", false, "Allow a version older than the installed one")
	flags.BoolVar(&f.TakeOwnership, "take-ownership", false, "Adopt objects that kubectl, Helm or another tool has installed")
	flags.StringVar(&f.FromVersion, "from-version", "", "With --take-ownership, the version that those objects are")
}

func (f *runFlags) addMerge(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.onConflict, "on-conflict", nil, "Settle conflicts: keep or overwrite, or for one object KIND/NAME=keep or KIND/NAME=overwrite")
	flags.StringArrayVar(&f.resetEdits, "reset-edits", nil, "Discard your edits: all, or with --reset-edits=KIND/NAME those of one object")
	flags.BoolVar(&f.RestartOnConfigChange, "restart-on-config-change", false, "Roll the pods that read a Secret or a ConfigMap which has changed")
	flags.Lookup("reset-edits").NoOptDefVal = allEdits
}

func (f *runFlags) addApply(flags *pflag.FlagSet) {
	flags.BoolVar(&f.dryRun, "dry-run", false, "Run the checks and print what would happen, but write nothing")
	flags.DurationVar(&f.Timeout, "timeout", installer.DefaultTimeout, "How long any one wait may take")
}

func (f *runFlags) addWait(flags *pflag.FlagSet) {
	flags.IntVar(&f.HistoryMax, "history-max", 0, "How many revisions to keep, in place of ten completed ones; remembered")
	flags.BoolVar(&f.Wait, "wait", false, "Wait until pods are ready and Jobs have finished")
}

func (f *runFlags) addYes(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask for confirmation")
}

func (f *runFlags) options(v *invocation) (opts installer.Options, err error) {
	opts = f.Options
	opts.OnConflictFor = map[string]installer.Resolution{}
	for _, given := range f.onConflict {
		if i := strings.LastIndex(given, "="); i >= 0 {
			opts.OnConflictFor[given[:i]] = installer.Resolution(given[i+1:])
		} else {
			opts.OnConflict = installer.Resolution(given)
		}
	}
	opts.ResetEdits = slices.Contains(f.resetEdits, allEdits)
	opts.ResetEditsOf = slices.DeleteFunc(slices.Clone(f.resetEdits), func(ref string) bool { return ref == allEdits })
	opts.ValuesFromFile = len(f.settings.values.Files) > 0
	opts.Settings, err = f.settings.read(v)
	return opts, err
}

// noArgs refuses arguments, with a hint for the likeliest slip.
func noArgs(cmd *cobra.Command, args []string) error {
	cmd.SilenceUsage = true
	switch {
	case len(args) == 0:
		return nil
	case cmd.Flags().Changed("reset-edits"):
		return fmt.Errorf("unexpected argument %q; to reset one object write --reset-edits=%s", args[0], args[0])
	}
	return fmt.Errorf("unexpected argument %q; see '%s --help'", args[0], cmd.CommandPath())
}
