package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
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

func (a *app) diff() *cobra.Command {
	var flags runFlags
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
			APP diff --reset-edits`),
		Args: func(cmd *cobra.Command, args []string) error { return asDiffError(noArgs(cmd, args)) },
	}
	cmd.RunE = a.run(func(v *invocation) error {
		flags.Upgrade = true
		err := v.printDiff(&flags)
		cmd.SilenceErrors = errors.Is(err, ErrDiffers)
		return asDiffError(err)
	})
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return terminal.TroubleError{Err: err} })
	flags.addCommon(cmd.Flags())
	flags.addTarget(cmd.Flags())
	flags.addMerge(cmd.Flags())
	return cmd
}

// diffReport is the JSON output of diff.
type diffReport struct {
	*installer.Plan
	Objects []objectDiff `json:"objects"`
	Differs bool         `json:"differs"`
	Error   string       `json:"error,omitempty"`
}

type objectDiff struct {
	installer.Object
	Diff string `json:"diff,omitempty"`
}

func (v *invocation) printDiff(flags *runFlags) error {
	out := diffReport{Objects: []objectDiff{}}
	_, p, err := v.plan(flags, (*installer.Installation).Plan)
	if err == nil {
		out.Plan, err = p, p.Err()
		for _, o := range p.Objects {
			diff := o.Diff()
			out.Objects, out.Differs = append(out.Objects, objectDiff{o, diff}), out.Differs || diff != ""
			if flags.output != terminal.JSON {
				v.PrintDiff(diff)
			}
		}
	}
	if out.Error = errorText(err); flags.output == terminal.JSON {
		err = cmp.Or(err, v.PrintJSON(out))
	}
	if err == nil && out.Differs {
		return ErrDiffers
	}
	return err
}
