package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/inspect"
	"github.com/davit/davit/installer/internal/ui/inspection"
)

func (a *app) inspect() *cobra.Command {
	var flags inspection.Flags
	var archive string
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Show what this installer holds",
		Long: templates.LongDesc(`
			Shows the versions, the default one's cluster-wide objects and rights, and the images with
			their digests and sizes. The JSON has those of every version.`),
		Example: a.examples(`
			# With the archive that ships beside it
			APP inspect --from images.tar`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			return flags.Print(v.Terminal, func() (*inspect.Report, error) { return inspect.Running(v.ctx, v.bundle.Files(), v.Images, archive) })
		}),
	}
	flags.Add(cmd.Flags())
	cmd.Flags().StringVar(&archive, "from", "", "The image archive to verify and show, if this installer holds none")
	return cmd
}
