package authoring

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/author/verify"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

func verifyCommand() *cobra.Command {
	var given valueflags.Flags
	var access imageflags.Access
	var from chartSource
	var timeout time.Duration
	connection := genericclioptions.NewConfigFlags(false)
	connection.CacheDir, connection.Namespace = nil, nil
	cmd := &cobra.Command{
		Use:   "verify DIR|CHART...",
		Short: "Try every upgrade to the newest version, on the current cluster",
		Long: templates.LongDesc(`
			From each version that may upgrade to the newest, it installs, upgrades, runs the tests, compares
			with a fresh install, runs again, rolls back and purges. It works in namespaces of its own, and refuses
			a cluster that has the product's cluster-wide objects. Any failure gives exit status 1.

			` + chartForms),
		Example: templates.Examples(`
			# With the values that a test cluster needs
			davit verify shop -f test-values.yaml`),
		Args: withUsage(cobra.MinimumNArgs(1)),
		RunE: run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
			s, err := openSubject(ctx, t, from, args)
			if err != nil {
				return err
			}
			defer s.close()
			b, err := installer.Load(s.files)
			if err != nil {
				return err
			}
			opts := verify.Options{Timeout: timeout, Progress: func(text string) { t.Log.Info(text) }}
			if opts.Settings, err = imageflags.ReadSettings(b, t, &given, nil); err != nil {
				return err
			}
			if opts.Bundle, err = bundle.Load(s.files); err != nil {
				return err
			}
			config, err := connection.ToRESTConfig()
			if err != nil {
				return err
			}
			rows, err := verify.Run(ctx, b, config, opts)
			return cmp.Or(err, printVerified(t, rows))
		}),
	}
	given.Add(cmd.Flags())
	access.Add(cmd.Flags())
	from = newChartSource(cmd.Flags(), &access)
	cmd.Flags().DurationVar(&timeout, "timeout", installer.DefaultTimeout, "How long any one wait may take")
	connection.AddFlags(cmd.PersistentFlags())
	return cmd
}

func printVerified(t *terminal.Terminal, rows []verify.Row) error {
	if len(rows) == 0 {
		return nil
	}
	table := [][]string{{"FROM", "TO"}}
	for _, step := range verify.Steps {
		table[0] = append(table[0], strings.ToUpper(string(step)))
	}
	var failures []string
	for _, row := range rows {
		cells := []string{cmp.Or(row.From, "nothing"), row.To}
		start := cells[0]
		if row.HasAllOn {
			cells[1], start = cells[1]+" (all on)", start+" (all on)"
		}
		for _, step := range verify.Steps {
			cells = append(cells, string(row.Outcomes[step]))
			if err := row.Failures[step]; err != nil {
				failures = append(failures, fmt.Sprintf("from %s, %s: %v", start, step, err))
			}
		}
		table = append(table, cells)
	}
	t.PrintTable(table)
	if len(failures) > 0 {
		return fmt.Errorf("%s failed:\n%s", english.Count(len(failures), "step"), strings.Join(failures, "\n"))
	}
	return nil
}
