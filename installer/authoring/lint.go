package authoring

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/author/lint"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/clusterflags"
	"github.com/davit/davit/installer/internal/ui/imageflags"
	"github.com/davit/davit/installer/internal/ui/terminal"
	"github.com/davit/davit/installer/internal/ui/valueflags"
)

func lintCommand() *cobra.Command {
	var given valueflags.Flags
	var output terminal.Format
	var access imageflags.Access
	var from chartSource
	var cluster clusterflags.Flags
	var details bool
	cmd := &cobra.Command{
		Use:   "lint DIR|CHART...",
		Short: "Find the faults of a bundle or a chart, and what its upgrades will replace",
		Long: templates.LongDesc(`
			Renders every version without a cluster. Errors give exit status 1 and stop 'pack';
			warnings and notes do not. Each chart is a version.

			` + chartForms),
		Example: templates.Examples(`
			# With a value that your customer has to give
			davit lint shop --set licenceKey=example

			# What an upgrade between two releases of a chart does, with each field that a CRD narrows
			davit lint shop-1.0.0.tgz ./chart --details`),
		Args: withUsage(cobra.MinimumNArgs(1)),
		RunE: run(func(ctx context.Context, t *terminal.Terminal, args []string) error {
			s, err := openSubject(ctx, t, from, args)
			if err != nil {
				return err
			}
			defer s.close()
			findings, err := s.lint(ctx, t, &given, &cluster, details || output == terminal.JSON)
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
	access.Add(cmd.Flags())
	from = newChartSource(cmd.Flags(), &access)
	cluster.Add(cmd.Flags())
	cmd.Flags().BoolVar(&details, "details", false, "List each way in which a CRD narrows, as JSON output always does")
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

// lint returns the findings, with paths that lead there from the working directory, and an error if any is one.
func (s *subject) lint(ctx context.Context, t *terminal.Terminal, flags *valueflags.Flags, cluster *clusterflags.Flags, details bool) ([]lint.Finding, error) {
	b, broken := bundle.Load(s.files) // lint reports that
	given, err := flags.Read(t.ReadFile, broken == nil && b.HasChart())
	if err != nil {
		return nil, err
	}
	findings, err := terminal.Await(t, func() ([]lint.Finding, error) {
		return lint.Run(ctx, s.files, lint.Options{Values: given.All, Details: details, KubeVersion: cluster.KubeVersion(), APIVersions: cluster.APIVersions})
	})
	for i := range findings {
		findings[i].File = s.locate(findings[i].File)
		if namesNoFile := s.folder == nil && strings.HasSuffix(findings[i].Message, bundle.MetadataFile); namesNoFile {
			findings[i].Message += " of a bundle made with 'davit init' and 'davit add --chart'"
		}
	}
	if n := lint.Count(findings, lint.Error); n > 0 {
		err = fmt.Errorf("the %s has %s", s.noun(), english.Count(n, "error"))
	}
	return findings, err
}
