package authoring

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/lint"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/values"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func lintCommand() *cobra.Command {
	var given values.Flags
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "lint DIR",
		Short: "Find a bundle's faults, and what its upgrades will replace",
		Long: templates.LongDesc(`
			Renders every version without a cluster. Errors give exit status 1 and stop 'pack';
			warnings and notes do not.`),
		Example: templates.Examples(`
			# With a value that the operator has to give
			davit lint shop --set licenceKey=example`),
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: run(func(_ context.Context, t *terminal.Terminal, args []string) error {
			root, err := os.OpenRoot(args[0])
			if err != nil {
				return err
			}
			defer root.Close()
			findings, err := lintBundle(t, root, &given)
			if output == terminal.JSON && findings != nil {
				return cmp.Or(err, t.PrintJSON(findings))
			}
			for _, f := range findings {
				t.Println(f)
			}
			if err == nil {
				t.Log.Infof("No errors, %s, %s.", english.Count(lint.Count(findings, lint.Warning), "warning"), english.Count(lint.Count(findings, lint.Note), "note"))
			}
			return err
		}),
	}
	given.Add(cmd.Flags())
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

// lintBundle returns the findings, with paths that lead there from the working directory, and an error if any is one.
func lintBundle(t *terminal.Terminal, root *os.Root, flags *values.Flags) ([]lint.Finding, error) {
	given, err := flags.Read(t.ReadFile)
	if err != nil {
		return nil, err
	}
	findings, err := terminal.Await(t, func() ([]lint.Finding, error) { return lint.Run(root.FS(), given), nil })
	for i := range findings {
		findings[i].File = filepath.Join(root.Name(), findings[i].File)
	}
	if n := lint.Count(findings, lint.Error); n > 0 {
		err = fmt.Errorf("the bundle has %s", english.Count(n, "error"))
	}
	return findings, err
}
