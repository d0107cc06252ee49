package authoring

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/inspect"
	"github.com/davit/davit/installer/internal/ui/inspection"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func inspectCommand() *cobra.Command {
	var flags inspection.Flags
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Show what an installer or an image archive holds, without running it",
		Long: templates.LongDesc(`
			Verifies every checksum, and shows the versions, the default one's cluster-wide objects
			and rights, and the images with their digests and sizes. The JSON has those of every
			version. FILE may be an installer for any platform. The exit status is 1 if it is damaged.`),
		Example: templates.Examples(`
			# Before it is let into a site
			davit inspect shop-installer`),
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
			return flags.Print(t, func() (*inspect.Report, error) { return inspect.File(ctx, args[0]) })
		}),
	}
	flags.Add(cmd.Flags())
	return cmd
}
