package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) uninstall() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the application, and with --purge its data",
		Long: templates.LongDesc(`
			Deletes the objects that this installation owns. Claims, volumes, CRDs, namespaces,
			generated passwords and the custom resources that may hold data stay, and a later install
			finds them again. With --purge they go too, after it has counted them and asked.`),
		Example: a.examples(`
			# Remove the application and keep its data
			APP uninstall

			# Remove everything, without a question
			APP uninstall --purge -y`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			return v.change(&flags, (*installer.Installation).PlanUninstall, func(p *installer.Plan) error {
				// A plain uninstall loses no data, so a script need not confirm it.
				needsAnswer := flags.Purge || v.Interactive()
				isAnswered := flags.yes || flags.dryRun
				if !p.Changes || isAnswered || !needsAnswer {
					return nil
				}
				return v.Confirm(fmt.Sprintf("This removes %s from namespace %s.", p.Name, p.Namespace))
			})
		}),
	}
	terminal.Group(cmd, "What to remove", func(set *pflag.FlagSet) {
		set.BoolVar(&flags.Purge, "purge", false, "Also delete claims, volumes, CRDs, custom resources, namespaces and the record")
		set.BoolVar(&flags.RunDeleteHooks, "run-delete-hooks", false, "Run a chart's delete hooks, which may destroy data; --purge implies it")
	})
	terminal.Group(cmd, runHeading, flags.addDryRun, flags.addTimeout, flags.addYes, flags.addReason, flags.addWays, flags.addDrop, flags.settings.metadata.add)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	return cmd
}
