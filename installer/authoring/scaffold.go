package authoring

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/scaffold"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func initCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "init NAME",
		Short: "Create a bundle in ./NAME",
		Long: templates.LongDesc(`
			Creates a bundle with a small sample version that packs and installs as it stands.
			The first 'davit add' takes the sample's place, unless you have changed it.`),
		Example: templates.Examples(`
			# A bundle for the application shop, installed in the namespace shop-system
			davit init shop -n shop-system`),
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: run(func(_ context.Context, t *terminal.Terminal, args []string) error {
			if err := scaffold.Init(args[0], namespace); err != nil {
				return err
			}
			t.Log.Infof("Created the bundle %s. Add a release with: davit add %[1]s VERSION FILE", args[0])
			return nil
		}),
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "The namespace that the manifests are written for (default NAME)")
	return cmd
}
