package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/artifact/images"
)

func (a *app) install() *cobra.Command {
	var flags runFlags
	var push pushFlags
	var pushImages bool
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

			# Install with no internet, from an installer that holds its images
			APP install --registry harbor.example.com/platform --push-images`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			if push.from != "" && !pushImages {
				return errors.New("--from names the archive for --push-images; pass that too")
			}
			return v.change(&flags, (*installer.Installation).Plan, func(p *installer.Plan) error {
				if !pushImages {
					return nil
				}
				return push.push(v, p.Images, p.Registry, flags.dryRun, func(pushed images.Pushed) { v.Log.Info(pushed) })
			})
		}),
	}
	set := cmd.Flags()
	set.BoolVar(&flags.Upgrade, "upgrade", false, "Allow changes to what is installed")
	set.BoolVar(&flags.RollbackOnFailure, "rollback-on-failure", false, "Wait, and restore the last completed revision if the run fails before a hook has run")
	set.BoolVar(&pushImages, "push-images", false, "Push the version's images to the registry first")
	flags.addCommon(set)
	flags.addTarget(set)
	flags.addMerge(set)
	flags.addApply(set)
	flags.addWait(set)
	push.add(set)
	return cmd
}
