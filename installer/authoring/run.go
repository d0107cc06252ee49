package authoring

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func runCommand() *cobra.Command {
	var access imageflags.Access
	cmd := &cobra.Command{
		Use:   "run DIR|CHART COMMAND...",
		Short: "Run an installer's command on a bundle or a chart, without packing",
		Long: templates.LongDesc(`
			Does what the packed installer would do, with the same output and exit status. All that
			follows DIR or CHART is the installer's, so the flags for a chart's repository go before it.

			` + chartForms),
		Example: templates.Examples(`
			# Install a chart, or upgrade to it
			davit run ./chart install --upgrade -f site.yaml

			# The installer's commands
			davit run shop --help

			# A chart in a registry that has a private certificate authority
			davit run --registry-ca-file ca.pem oci://registry.example.com/charts/shop:1.2.0 diff`),
		Args: withUsage(cobra.MinimumNArgs(1)),
	}
	from := newChartSource(cmd.Flags(), &access)
	cmd.RunE = run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
		s, err := openSubject(ctx, t, from, args[:1])
		if err != nil {
			return failureOf(args[1:], err)
		}
		defer s.close()
		b, err := installer.Load(s.files)
		if err != nil {
			return failureOf(args[1:], fmt.Errorf("%s: %w", args[0], err))
		}
		root := unpackedInstaller(b, cmd.CommandPath()+" "+shellWord(args[0]))
		root.SetArgs(args[1:])
		return root.ExecuteContext(ctx)
	})
	cmd.Flags().SetInterspersed(false)
	access.Add(cmd.Flags())
	return cmd
}

// failureOf keeps a subject that cannot be read from passing for diff's answer that something differs.
func failureOf(command []string, err error) error {
	// Without the installer its flags cannot be parsed, so after a leading one any word may be the command.
	if len(command) > 0 && !strings.HasPrefix(command[0], "-") {
		command = command[:1]
	}
	if slices.Contains(command, "diff") {
		return terminal.TroubleError{Err: err}
	}
	return err
}

// unpackedInstaller is a bundle's installer, whose help and errors call it program.
func unpackedInstaller(b *installer.Bundle, program string) *cobra.Command {
	root := cli.New(b, cli.Options{Program: program})
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: program}
	root.SilenceErrors = true // davit prints them

	// A shell completes programs, and this is none.
	root.CompletionOptions.DisableDefaultCmd = true
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		root.RemoveCommand(completion)
	}

	// One line of kubectl's help ignores the display name.
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		var text strings.Builder
		out := cmd.OutOrStderr()
		cmd.SetOut(&text)
		err := usage(cmd)
		cmd.SetOut(out)
		below := strings.TrimPrefix(cmd.CommandPath(), program)
		fmt.Fprint(out, strings.Replace(text.String(), root.Name()+below+" <command>", program+below+" <command>", 1))
		return err
	})
	return root
}

// shellWord quotes a path that could not be pasted as it is.
func shellWord(word string) string {
	if strings.ContainsAny(word, " \t'&;()") {
		return `"` + word + `"`
	}
	return word
}
