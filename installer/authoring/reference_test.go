package authoring

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit/davit"
	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

// listedFlag is a flag as a line of help shows it.
type listedFlag struct{ name, usage string }

// reference is the page. It explains each flag once, under the first command that takes it.
type reference struct {
	strings.Builder
	explainedAt map[listedFlag]string
}

func (page *reference) describe(t *testing.T, cmd *cobra.Command) {
	if cmd.Example == "" {
		t.Errorf("%s has no example", cmd.CommandPath())
	}
	fmt.Fprintf(page, "\n## %s\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
	if cmd.Name() == "completion" || cmd.Name() == "options" {
		return
	}
	if cmd.Long != "" && cmd.HasParent() {
		fmt.Fprintf(page, "\n%s\n", strings.ReplaceAll(cmd.Long, "\n ", "\n"))
	}
	page.WriteString("\n```sh\n")
	for line := range strings.Lines(cmd.Example) {
		page.WriteString(strings.TrimSpace(line) + "\n")
	}
	page.WriteString("```\n")
	page.describeFlags(cmd)
	// install has most of the flags, and is what a reader looks for first.
	children := slices.Clone(cmd.Commands())
	if i := slices.IndexFunc(children, func(c *cobra.Command) bool { return c.Name() == "install" }); i >= 0 {
		children = slices.Concat(children[i:i+1], children[:i], children[i+1:])
	}
	for _, child := range children {
		if !child.Hidden {
			page.describe(t, child)
		}
	}
}

func (page *reference) describeFlags(cmd *cobra.Command) {
	unexplained, borrowed := &cobra.Command{}, map[string][]string{}
	unexplained.Flags().SortFlags = cmd.Flags().SortFlags
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		switch at := page.explainedAt[listedFlag{f.Name, f.Usage}]; {
		case f.Hidden:
		case at == "":
			page.explainedAt[listedFlag{f.Name, f.Usage}] = cmd.CommandPath()
			unexplained.Flags().AddFlag(f)
		default:
			borrowed[at] = append(borrowed[at], "`--"+f.Name+"`")
		}
	})
	if flags := terminal.FlagUsages(unexplained, 0); flags != "" {
		fmt.Fprintf(page, "\n```\n%s```\n", flags)
	}
	for _, at := range slices.Sorted(maps.Keys(borrowed)) {
		names := strings.Join(borrowed[at], ", ")
		if at == "myapp" && slices.Contains(borrowed[at], "`--kubeconfig`") {
			names = "the flags for reaching the cluster"
		}
		fmt.Fprintf(page, "\nAs for `%s`: %s.\n", at, names)
	}
}

func TestCommandReference(t *testing.T) {
	b, err := installer.Load(davit.Example)
	if err != nil {
		t.Fatal(err)
	}
	page := &reference{explainedAt: map[listedFlag]string{}}
	page.WriteString("# Commands\n\nGenerated from the programs' help by `make docs`. `myapp` stands for any installer.\n")
	page.WriteString("Each flag is explained once, under the first command that takes it.\n")
	page.describe(t, cli.New(b, cli.Options{}))
	page.describe(t, newRoot())
	const file = "../../docs/commands.md"
	if *update {
		err = os.WriteFile(file, []byte(page.String()), 0o644)
	}
	current, _ := os.ReadFile(file)
	if diff := gocmp.Diff(string(current), page.String()); diff != "" || err != nil {
		t.Errorf("docs/commands.md is out of date; run 'make docs' (%v)\n%s", err, diff)
	}
}
