package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) rollback() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "rollback [REVISION]",
		Short: "Go back to the objects and values of an earlier revision",
		Long: templates.LongDesc(`
			Restores the objects that an earlier revision has stored, and keeps your edits. CRDs stay
			as they are. With no revision, it goes to the last completed one before the latest. It asks
			first if a hook or an irreversible version may have changed the data since.`),
		Example: a.examples(`
			# Undo the last upgrade
			APP rollback

			# Go back to revision 3, as listed by 'history'
			APP rollback 3 --wait`),
		Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(v *invocation) error {
			revision := 0
			for _, arg := range v.args {
				revision, _ = strconv.Atoi(arg)
				if revision < 1 {
					return fmt.Errorf("%q is not a revision number; see 'history'", arg)
				}
			}
			return v.change(&flags, func(in *installer.Installation, ctx context.Context, opts installer.Options) (*installer.Plan, error) {
				return in.PlanRollback(ctx, revision, opts)
			}, func(p *installer.Plan) error {
				if len(p.Risks) == 0 {
					return nil
				}
				risk := fmt.Sprintf("Version %s may not work on the data as it is now: %s.", p.Version, strings.Join(p.Risks, ", and "))
				if flags.yes || flags.dryRun {
					v.Log.Warn(risk)
					return nil
				}
				return v.Confirm(risk)
			})
		}),
	}
	cmd.ValidArgsFunction = completer(a.revisionWords).complete
	terminal.Group(cmd, editsHeading, flags.addMerge)
	terminal.Group(cmd, runHeading, flags.addDryRun, flags.addWait, flags.addTimeout, flags.addYes, flags.addReason,
		flags.addWays, flags.addDrop, flags.addRestart, flags.addHistory, flags.settings.metadata.add)
	terminal.Group(cmd, outputHeading, flags.addQuiet, flags.addOutput)
	return cmd
}
