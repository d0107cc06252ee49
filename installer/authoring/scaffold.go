package authoring

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/scaffold"
	"github.com/davit/davit/installer/internal/english"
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

func addCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add DIR VERSION FILE...",
		Short: "Make a release's manifests a version of a bundle",
		Long: templates.LongDesc(`
			Copies files, folders or standard input ("-") into a new version. Helm's Job hooks
			become davit's, its tests are dropped, and all else stays as it was written.`),
		Example: templates.Examples(`
			# From a file
			davit add shop 1.0.0 install.yaml

			# From kustomize or Helm
			kustomize build config/default | davit add shop 1.1.0 -
			helm template shop ./chart -n shop --include-crds | davit add shop 1.2.0 -`),
		Args: withUsage(cobra.MinimumNArgs(3)),
		RunE: run(func(_ context.Context, t *terminal.Terminal, args []string) error {
			added, err := scaffold.Add(args[0], args[1], args[2:], t.ReadFile)
			if err != nil {
				return err
			}
			for _, warning := range added.Warnings {
				t.Log.Warn(warning)
			}
			if added.ReplacedStarter {
				t.Log.Info("Removed the sample version.")
			}
			contents := english.Count(added.Objects, "object")
			if added.Templates > 0 {
				contents += " and " + english.Count(added.Templates, "template")
				t.Log.Warn("templates are copied as they are; 'davit lint' tells which still have Helm's annotations")
			}
			t.Log.Infof("Added %s, with %s.", added.Dir, contents)
			return nil
		}),
	}
}
