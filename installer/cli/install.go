package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) install() *cobra.Command {
	var flags runFlags
	var push pushFlags
	var saved savedPlanFlag
	flags.settings.access = &push.access
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install the application, or with --upgrade upgrade it",
		Long: templates.LongDesc(`
			Renders a version, merges it with the live objects so that your edits stay, checks
			that the cluster accepts all of it, and only then writes what differs.

			Without --upgrade it only creates what is missing, and starts again a Job that failed
			the last run. Running it again is always safe:
			after a success it writes nothing, and after a crash it finishes the job.`),
		Example: a.examples(`
			# Install the default version
			APP install

			# Upgrade, wait for the pods, and go back if they do not get ready
			APP install --upgrade --rollback-on-failure

			# Install with your own values in another namespace
			APP install -n staging -f values.yaml --set replicas=3

			# Apply a plan that 'diff --save-plan' has made
			APP install --plan upgrade.plan --wait

			# Install with no internet, from an installer that holds its images
			APP install --registry harbor.example.com/platform --push-images`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			before := func(p *installer.Plan) error { return push.before(v, p, flags.dryRun) }
			if flags.stepwise {
				return v.stepwise(&flags, before)
			}
			makePlan, err := saved.planner(v)
			if err != nil {
				return err
			}
			return v.change(&flags, makePlan, before)
		}),
	}
	terminal.Group(cmd, whatToInstall, func(set *pflag.FlagSet) {
		set.BoolVar(&flags.Upgrade, "upgrade", false, "Allow changes to what is installed")
		set.StringVar(&saved.file, "plan", "", "Apply exactly this plan of 'diff --save-plan', or nothing")
	}, flags.addStepwise)
	cmd.MarkFlagsMutuallyExclusive("plan", "stepwise")
	saved.settles(cmd, flags.addDecisions)
	terminal.Group(cmd, runHeading, flags.addDryRun, flags.addWait, flags.addTimeout, flags.addRollback, flags.addReason)
	terminal.Group(cmd, imagesHeading, push.addSwitch, push.add)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	return cmd
}

// upgrade only answers those who know Helm.
func (a *app) upgrade() *cobra.Command {
	return &cobra.Command{
		Use: "upgrade", Hidden: true, DisableFlagParsing: true, Example: a.examples("APP install --upgrade"),
		RunE: func(_ *cobra.Command, args []string) error {
			return fmt.Errorf("there is no command 'upgrade'; run: %s", strings.Join(append([]string{a.Program, "install", "--upgrade"}, args...), " "))
		},
	}
}
