package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) check() *cobra.Command {
	var flags runFlags
	var push pushFlags
	flags.settings.access = &push.access
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say whether the application would install and run here",
		Long: templates.LongDesc(`
			Runs every check of 'install --upgrade', and writes nothing. It also tells whether the pods can be
			scheduled, the claims can bind, and all exists that the pods need. The exit status is 1 if anything
			would stop the run, or keep the application from running. What you may not read is reported as unknown.`),
		Example: a.examples(`
			# Before the first install, with the values that it will get
			APP check -f values.yaml`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			verdict, err := v.verdict(&flags)
			if err == nil {
				err = verdict.Err()
			}
			if err == nil {
				const dryRun = true
				err = push.before(v, verdict.Plan, dryRun)
			}
			if flags.output == terminal.JSON {
				return cmp.Or(err, v.PrintJSON(checkReport{verdict, err == nil, errorText(err)}))
			}
			if verdict == nil {
				return err
			}
			v.printWarnings(verdict.Warnings)
			for _, f := range verdict.Unknown {
				v.about(f.Code, f.Object).Info("Unknown: " + f.String())
			}
			if err == nil && !flags.quiet {
				v.Log.Infof("Nothing was found that would keep %s %s from running in namespace %s.", verdict.Name, verdict.Version, verdict.Namespace)
			}
			return err
		}),
	}
	flags.addDecisions(cmd)
	terminal.Group(cmd, whatToInstall, flags.addStepwise)
	terminal.Group(cmd, imagesHeading, push.addSwitch, push.add)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	terminal.Group(cmd, runHeading, flags.addWait, flags.addTimeout, flags.addRollback, flags.addReason, flags.addImpliedUpgrade)
	return cmd
}

// checkReport is the JSON output of check.
type checkReport struct {
	*installer.Verdict
	Passed bool   `json:"passed"`
	Error  string `json:"error,omitempty"`
}

func (v *invocation) verdict(flags *runFlags) (*installer.Verdict, error) {
	if flags.stepwise {
		steps, err := v.steps(flags)
		if err != nil {
			return nil, err
		}
		flags.read = &steps[0].Options
		if len(steps) > 1 {
			v.Log.Infof(laterStepsUnchecked, steps[0].Version)
		}
	}
	in, opts, err := v.prepare(flags)
	if err != nil {
		return nil, err
	}
	v.planning.Store(true)
	verdict, err := in.Check(v.ctx, opts)
	if err != nil {
		return nil, err
	}
	for _, findings := range []*[]installer.Finding{&verdict.Stops, &verdict.Misfits, &verdict.Warnings} {
		*findings = append([]installer.Finding{}, withFlagNames(*findings)...)
	}
	return verdict, nil
}
