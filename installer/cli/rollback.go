package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) rollback() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Go back to the version and values of an earlier revision",
		Long: templates.LongDesc(`
			A rollback is an upgrade to an earlier revision's version and values, so your edits
			survive it. CRDs stay as they are. With no revision, it goes to the last completed
			one before the latest.`),
		Example: a.examples(`
			# Undo the last upgrade
			APP rollback

			# Go back to revision 3, as listed by 'history'
			APP rollback 3 --wait`),
		Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(v *invocation) error {
			revision := 0
			for _, arg := range v.args {
				if revision, _ = strconv.Atoi(arg); revision < 1 {
					return fmt.Errorf("%q is not a revision number; see 'history'", arg)
				}
			}
			return v.change(&flags, func(in *installer.Installation, ctx context.Context, opts installer.Options) (*installer.Plan, error) {
				return in.PlanRollback(ctx, revision, opts)
			}, func(p *installer.Plan) error {
				if !p.FromRecord || flags.yes || flags.dryRun {
					return nil
				}
				return v.Confirm(fmt.Sprintf("This installer does not hold version %s, so the objects would be taken from the record in the cluster.", p.Version))
			})
		}),
	}
	cmd.ValidArgsFunction = completer(a.revisionWords).complete
	terminal.Group(cmd, editsHeading, flags.addMerge)
	terminal.Group(cmd, runHeading, flags.addDryRun, flags.addWait, flags.addTimeout, flags.addYes, flags.addReason,
		flags.addWays, flags.addRestart, flags.addHistory, flags.settings.metadata.add)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	return cmd
}
