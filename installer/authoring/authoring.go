// Package authoring is the davit program: the vendor's commands or, with a bundle appended to the
// executable, that bundle's installer.
package authoring

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/ui/flagnames"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// Main runs davit with the program's arguments, and exits.
func Main() {
	// The collector paces itself by the heap. With this in it, which is never touched, a short run is collected far less often.
	ballast := make([]byte, 24<<20)
	defer runtime.KeepAlive(ballast)

	terminal.SilenceLibraries()
	root, err := chooseRoot()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	os.Exit(cli.Run(root))
}

func chooseRoot() (*cobra.Command, error) {
	self, err := openSelf()
	if err != nil {
		return nil, err
	}
	payload, err := pack.Read(self)
	if err != nil || payload == nil {
		return newRoot(), err
	}
	b, err := installer.Load(payload.Bundle)
	if err != nil {
		return nil, err
	}
	return cli.New(b, cli.Options{Images: payload.Images, Executable: cli.Executable()}), nil
}

func openSelf() (*os.File, error) {
	name, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(name)
}

// newRoot returns the command that holds the vendor's commands.
func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "davit",
		Short: "Give a Kubernetes application a single-file installer",
		Example: templates.Examples(`
			# From a release's manifests to its installer
			davit init shop
			davit add shop 1.0.0 install.yaml
			davit pack shop -o shop-installer

			# From two releases of a Helm chart
			davit pack shop-1.0.0.tgz shop-1.1.0.tgz -o shop-installer`),
		Version: "(devel)",
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	version := &cobra.Command{
		Use: "version", Short: "Print davit's version", Example: templates.Examples("davit version"), Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "davit %s %s/%s\n", root.Version, runtime.GOOS, runtime.GOARCH)
		},
	}
	root.AddCommand(version)
	terminal.ActAsRoot(root, root.Name(), templates.CommandGroups{
		{Message: "Make an installer:", Commands: []*cobra.Command{initCommand(), addCommand(), lintCommand(), verifyCommand(), packCommand()}},
		{Message: "Look into one:", Commands: []*cobra.Command{inspectCommand()}},
		{Message: "Do without one:", Commands: []*cobra.Command{runCommand()}},
		{Message: "Go by the record in the cluster:", Commands: cli.RecordCommands(cli.Options{Program: root.Name()})},
	})
	return root
}

// withUsage makes the error for a wrong number of arguments name them.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("wrong number of arguments; write: %s %s", cmd.Root().Name(), cmd.Use)
		}
		return nil
	}
}

// run makes cobra's RunE of a command's work.
func run(work func(ctx context.Context, t *terminal.Terminal, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cmd.SilenceUsage = true
		t := terminal.New(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr(), nil)
		return flagnames.InError(work(cmd.Context(), t, args))
	}
}
