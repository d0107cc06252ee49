package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// asDiffError gives a failure of diff an exit status of its own, because 1 means "differs".
func asDiffError(err error) error {
	if err == nil || errors.Is(err, ErrDiffers) {
		return err
	}
	return terminal.TroubleError{Err: err}
}

type diffFlags struct {
	runFlags
	planFile string
	summary  bool
}

func (a *app) diff() *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Show what 'install --upgrade' would change",
		Long: templates.LongDesc(`
			Prints a unified diff of each live object against what an upgrade would leave, and
			runs the same checks. It writes nothing. The exit status is 0 if nothing differs, 1 if
			something does, and 2 on an error or if the upgrade would be stopped.`),
		Example: a.examples(`
			# What would an upgrade change?
			APP diff

			# What have I edited?
			APP diff --reset-edits

			# Save the plan, to apply it after a review with 'install --plan'
			APP diff --save-plan upgrade.plan -f values.yaml`),
		Args: func(cmd *cobra.Command, args []string) error { return asDiffError(noArgs(cmd, args)) },
	}
	cmd.RunE = a.run(func(v *invocation) error {
		flags.Upgrade, flags.OnlyShow = true, true
		err := v.printDiff(&flags)
		cmd.SilenceErrors = errors.Is(err, ErrDiffers)
		return asDiffError(err)
	})
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return terminal.TroubleError{Err: err} })
	terminal.Group(cmd, outputHeading, func(set *pflag.FlagSet) {
		set.BoolVar(&flags.summary, "summary", false, "Print a line for each object that changes, in place of its diff")
		set.StringVar(&flags.planFile, "save-plan", "", "Write the plan to this file, for 'install --plan'")
	}, flags.addOutput)
	flags.addDecisions(cmd)
	terminal.Group(cmd, runHeading, flags.addWait, flags.addTimeout, flags.addRollback, flags.addReason, flags.addImpliedUpgrade)
	return cmd
}

// diffReport is the JSON output of diff.
type diffReport struct {
	*installer.Plan
	Objects []objectDiff `json:"objects"`
	Differs bool         `json:"differs"`
	// PlanDigest is that of the plan that was saved.
	PlanDigest string `json:"planDigest,omitempty"`
	Error      string `json:"error,omitempty"`
}

type objectDiff struct {
	installer.Object
	Diff string `json:"diff,omitempty"`
}

func (v *invocation) printDiff(flags *diffFlags) error {
	out := diffReport{Objects: []objectDiff{}}
	in, p, err := v.plan(&flags.runFlags, (*installer.Installation).Plan)
	if err == nil {
		out.Plan, err = &resultWithFlagNames(&installer.Result{Plan: *p}).Plan, p.Err()
		for _, o := range p.Objects {
			diff := o.Diff()
			out.Objects, out.Differs = append(out.Objects, objectDiff{o, diff}), out.Differs || diff != ""
			switch {
			case flags.output == terminal.JSON || diff == "":
			case flags.summary:
				v.printObject(o)
			default:
				v.PrintDiff(diff)
			}
		}
		v.printExemptions(p)
		if flags.summary {
			v.Log.Infof("In all: %s.", tally(p.Objects))
		}
	}
	if err == nil && v.flags.Changed("save-plan") {
		out.PlanDigest, err = v.savePlan(in, p, flags.planFile)
	}
	if err != nil && v.flags.Changed("save-plan") {
		v.Log.Warnf("no plan was saved; if %s exists, it is an earlier one", flags.planFile)
	}
	out.Error = errorText(err)
	if flags.output == terminal.JSON {
		err = cmp.Or(err, v.PrintJSON(out))
	}
	if err == nil && out.Differs {
		return ErrDiffers
	}
	return err
}
