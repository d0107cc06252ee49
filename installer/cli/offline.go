package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/ui/clusterflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) template() *cobra.Command {
	var settings settingsFlags
	var cluster clusterflags.Flags
	var showOnly []string
	var version string
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "template",
		Short: "Print a version's manifests",
		Long: templates.LongDesc(`
			Renders a version and prints its objects whole, Secrets included. It reads no cluster,
			so it knows no remembered values, and generated passwords differ from run to run.`),
		Example: a.examples(`
			# The manifests as they would be installed in another namespace
			APP template -n staging -f values.yaml`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			given, err := settings.read(v)
			if err != nil {
				return err
			}
			release, err := v.bundle.Render(installer.RenderOptions{
				Version: version, Name: v.name, Namespace: v.namespace(), Settings: given,
				KubeVersion: cluster.KubeVersion(), APIVersions: cluster.APIVersions, ShowOnly: showOnly,
			})
			if err != nil {
				return err
			}
			v.printWarnings(release.Findings)
			if v.scope != "" {
				return errors.New("'template' prints both halves; 'diff --scope' shows one")
			}
			if output == terminal.JSON {
				return v.PrintJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": release.Objects})
			}
			for _, o := range release.Objects {
				if err := v.Print("---\n" + document.YAML(o)); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	settings.add(cmd.Flags())
	settings.addRegistry(cmd.Flags())
	cluster.Add(cmd.Flags())
	cmd.Flags().StringArrayVarP(&showOnly, "show-only", "s", nil, "Print only the objects of this file, such as templates/service.yaml")
	// This hides kubectl's flag of that name, whose short form is -s too.
	cmd.Flags().String("server", "", "")
	_ = cmd.Flags().MarkHidden("server")
	cmd.Flags().StringVar(&version, "version", "", "The version to render, if not the default one")
	output.Add(cmd.Flags(), terminal.YAML, terminal.JSON)
	return cmd
}

func (a *app) values() *cobra.Command {
	var version string
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "values",
		Short: "Print a version's default values",
		Example: a.examples(`
			# See what you can set. Put only what you change in a file of your own
			APP values`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			if output == terminal.JSON {
				defaults, err := v.bundle.Defaults(version)
				if err != nil {
					return err
				}
				return v.PrintJSON(defaults)
			}
			text, err := v.bundle.DefaultValues(version)
			if err != nil {
				return err
			}
			return v.Print(cmp.Or(text, "# This version takes no values.\n"))
		}),
	}
	cmd.Flags().StringVar(&version, "version", "", "The version whose values to print, if not the default one")
	output.Add(cmd.Flags(), terminal.YAML, terminal.JSON)
	return cmd
}

func (a *app) versions() *cobra.Command {
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "versions",
		Short: "List the versions that this installer holds",
		Example: a.examples(`
			# With the Kubernetes versions and upgrade paths that each allows
			APP versions`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			if output == terminal.JSON {
				return v.PrintJSON(v.bundle.Versions())
			}
			rows := [][]string{{"VERSION", "KUBERNETES", "UPGRADES FROM"}}
			for _, version := range v.bundle.Versions() {
				if version.Default {
					version.Version += " (default)"
				}
				rows = append(rows, []string{version.Version, cmp.Or(version.KubeVersion, "any"), cmp.Or(version.UpgradeFrom, "any")})
			}
			v.PrintTable(rows)
			return nil
		}),
	}
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (a *app) version() *cobra.Command {
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version that this installer installs by default",
		Example: a.examples(`
			# For the installed version, see 'status'
			APP version`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			if output == terminal.JSON {
				return v.PrintJSON(map[string]string{"name": v.bundle.Name(), "version": v.bundle.DefaultVersion()})
			}
			return v.Print(v.bundle.Name() + " " + v.bundle.DefaultVersion() + "\n")
		}),
	}
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}
