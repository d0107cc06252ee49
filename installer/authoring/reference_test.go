package authoring

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/davit/davit"
	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func describe(t *testing.T, page *strings.Builder, cmd *cobra.Command) {
	if cmd.Example == "" {
		t.Errorf("%s has no example", cmd.CommandPath())
	}
	fmt.Fprintf(page, "\n## %s\n\n%s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
	if cmd.Name() == "completion" {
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
	if flags := terminal.FlagUsages(cmd, 0); flags != "" {
		fmt.Fprintf(page, "\n```\n%s```\n", flags)
	}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			describe(t, page, child)
		}
	}
}

func TestCommandReference(t *testing.T) {
	b, err := installer.Load(davit.Example)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	page.WriteString("# Commands\n\nGenerated from the programs' help by `make docs`. `myapp` stands for any installer.\n")
	describe(t, &page, cli.New(b, cli.Options{}))
	describe(t, &page, newRoot())
	const file = "../../docs/commands.md"
	if *update {
		err = os.WriteFile(file, []byte(page.String()), 0o644)
	}
	current, _ := os.ReadFile(file)
	if diff := gocmp.Diff(string(current), page.String()); diff != "" || err != nil {
		t.Errorf("docs/commands.md is out of date; run 'make docs' (%v)\n%s", err, diff)
	}
}
