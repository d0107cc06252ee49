package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) test() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run the installed version's tests",
		Long: templates.LongDesc(`
			Runs the test hooks of the installed revision, and stops at the first that fails,
			with its logs. It makes no revision.`),
		Example: a.examples(`
			# After an install or an upgrade
			APP test`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			return v.change(&flags, (*installer.Installation).PlanTest, func(*installer.Plan) error { return nil })
		}),
	}
	flags.addDryRun(cmd.Flags())
	flags.addTimeout(cmd.Flags())
	flags.output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}
