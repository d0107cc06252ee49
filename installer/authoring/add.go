package authoring

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/charts"
	"github.com/davit/davit/installer/internal/author/scaffold"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func addCommand() *cobra.Command {
	var chart, imageList string
	var access imageflags.Access
	var from chartSource
	var to scaffold.Component
	cmd := &cobra.Command{
		Use:   "add DIR VERSION FILE...",
		Short: "Make a release's manifests, or its Helm chart, a version of a bundle",
		Long: templates.LongDesc(`
			Copies files, folders or standard input ("-") into a new version. Helm's hooks
			become davit's, and all else stays as it was written. Images in arguments, variables,
			configuration and custom resources are declared in bundle.yaml, and listed for your review.

			With --chart, the form is 'davit add DIR --chart CHART [VERSION]'. The chart is stored
			unchanged, as an archive, and VERSION defaults to the chart's.

			` + chartForms),
		Example: templates.Examples(`
			# From a file
			davit add shop 1.0.0 install.yaml

			# From kustomize
			kustomize build config/default | davit add shop 1.1.0 -

			# A chart, from its folder or from a registry
			davit add shop --chart ./chart
			davit add shop --chart oci://registry.example.com/charts/shop:1.3.0

			# A prerequisite, which a customer may have already
			davit add shop 1.3.0 --component certs -n cert-manager --unless-present Certificate.v1.cert-manager.io --chart cert-manager.tgz`),
		Args: func(cmd *cobra.Command, args []string) error {
			if to.Name == "" && (to.Namespace != "" || to.IsOptional || len(to.Needs)+len(to.UnlessPresent) > 0) {
				return errors.New("-n, --needs, --optional and --unless-present describe a component; name it with --component")
			}
			if to.Name != "" && len(args) < 2 {
				return errors.New("name the version that the component is part of: davit add DIR VERSION --component NAME")
			}
			if chart == "" {
				return withUsage(cobra.MinimumNArgs(3))(cmd, args)
			}
			if cobra.RangeArgs(1, 2)(cmd, args) != nil {
				return errors.New("wrong number of arguments; write: davit add DIR --chart CHART [VERSION]")
			}
			return nil
		},
		RunE: run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
			images, err := readImageList(t, imageList)
			if err != nil {
				return err
			}
			if chart == "" {
				return addManifests(t, args, to, images)
			}
			archive, err := from.read(ctx, t, chart)
			if err != nil {
				return err
			}
			return addChart(t, archive, args, to, images)
		}),
	}
	cmd.Flags().StringVar(&chart, "chart", "", "The Helm chart to add")
	cmd.Flags().StringVar(&imageList, "images", "", "A file of more images to declare, one a line")
	cmd.Flags().StringVar(&to.Name, "component", "", "Add a component of this name to the version")
	cmd.Flags().StringVarP(&to.Namespace, "namespace", "n", "", "The component's namespace, if not the installation's")
	cmd.Flags().StringSliceVar(&to.Needs, "needs", nil, "The components that have to be ready before it, or main")
	cmd.Flags().BoolVar(&to.IsOptional, "optional", false, "Leave the component off until your customer switches it on")
	cmd.Flags().StringSliceVar(&to.UnlessPresent, "unless-present", nil, "Use someone else's copy if it serves these kinds, each as KIND.VERSION.GROUP")
	access.Add(cmd.Flags())
	from = newChartSource(cmd.Flags(), &access)
	return cmd
}

func readImageList(t *terminal.Terminal, name string) ([]string, error) {
	if name == "" {
		return nil, nil
	}
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return scaffold.ImageList(name, data)
}

// addManifests takes the arguments DIR VERSION FILE...
func addManifests(t *terminal.Terminal, args []string, to scaffold.Component, images []string) error {
	added, err := scaffold.Add(args[0], args[1], to, args[2:], images, t.ReadFile)
	if err != nil {
		return err
	}
	contents := english.Count(added.Objects, "object")
	if added.Templates > 0 {
		contents += " and " + english.Count(added.Templates, "template")
		added.Warnings = append(added.Warnings, "templates are copied as they are; 'davit lint' tells which still have Helm's annotations")
	}
	reportAdded(t, added, contents)
	return nil
}

// addChart takes the arguments DIR [VERSION].
func addChart(t *terminal.Terminal, archive *charts.Archive, args []string, to scaffold.Component, images []string) error {
	version := archive.Version
	if len(args) > 1 {
		version = args[1]
	}
	added, err := scaffold.AddChart(args[0], version, to, archive, images)
	if err != nil {
		return err
	}
	reportAdded(t, added, "the chart "+archive.Name+" "+archive.Version)
	return nil
}

func reportAdded(t *terminal.Terminal, added *scaffold.Added, contents string) {
	for _, warning := range added.Warnings {
		t.Log.Warn(warning)
	}
	if added.ReplacedStarter {
		t.Log.Info("Removed the sample version.")
	}
	t.Log.Infof("Added %s, with %s.", added.Dir, contents)
	if len(added.Images) > 0 {
		t.Log.Infof("Declared %s in %s; take out any that is none:\n  %s", english.Count(len(added.Images), "image"), bundle.MetadataFile, strings.Join(added.Images, "\n  "))
	}
}
