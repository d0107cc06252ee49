package cli_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/davit/davit"
	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
)

func TestExamplesNameTheHost(t *testing.T) {
	b, err := installer.Load(davit.Example)
	if err != nil {
		t.Fatal(err)
	}
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, "acme myapp ") {
			t.Errorf("%s has the example %q", cmd.CommandPath(), cmd.Example)
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(cli.New(b, cli.Options{Program: "acme myapp"}))
}
