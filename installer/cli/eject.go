package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) eject() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "eject",
		Short: "Hand the installation to Helm",
		Long: templates.LongDesc(`
			Writes a deployed Helm release of the same name, gives Helm the objects, and ends this
			installation's record. No pod restarts. It lists the edits and the generated values
			that Helm will not keep, and asks before it writes.`),
		Example: a.examples(`
			# See what Helm would not keep
			APP eject --dry-run

			# Hand over, without a question
			APP eject -y`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			return v.change(&flags, (*installer.Installation).PlanEject, func(p *installer.Plan) error {
				if !p.Changes || flags.yes || flags.dryRun {
					return nil
				}
				return v.Confirm(fmt.Sprintf("This hands %s in namespace %s to Helm.", p.Name, p.Namespace))
			})
		}),
	}
	terminal.Group(cmd, runHeading, flags.addDryRun, flags.addTimeout, flags.addYes, flags.addReason)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	return cmd
}
