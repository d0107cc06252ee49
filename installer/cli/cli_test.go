package cli_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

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

// execute runs a command line, and returns all that it has printed, and its error.
func execute(root *cobra.Command, args ...string) string {
	var out strings.Builder
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(args)
	_ = root.Execute() // cobra prints the error
	return out.String()
}

func example(t *testing.T) *installer.Bundle {
	b, err := installer.Load(davit.Example)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAHostKeepsItsShortFlags(t *testing.T) {
	opts := cli.Options{RESTConfig: func() (*rest.Config, error) { return &rest.Config{Host: "https://127.0.0.1:1"}, nil }}
	for prefix, commands := range map[string]func() []*cobra.Command{
		"":      func() []*cobra.Command { return cli.Commands(example(t), opts) },
		"myapp": func() []*cobra.Command { return []*cobra.Command{cli.New(example(t), opts)} },
	} {
		for command, want := range map[string]string{
			"template -f -n name -o wide --namespace other": "namespace: other",
			"images list -o wide --output json":             `"source"`,
			"install --help":                                "      --values",
			"status":                                        "check the network\n",
		} {
			host := &cobra.Command{Use: "acme"}
			host.PersistentFlags().BoolP("force", "f", false, "")
			host.PersistentFlags().StringP("nick", "n", "", "")
			host.PersistentFlags().StringP("layout", "o", "", "")
			host.AddCommand(commands()...)
			if got := execute(host, strings.Fields(prefix+" "+command)...); !strings.Contains(got, want) {
				t.Errorf("%s %s: want %q in\n%.2000s", prefix, command, want, got)
			}
		}
	}
}

func TestHelpAndCompletion(t *testing.T) {
	for command, want := range map[string]string{
		"install --help":                         "Your edits:\n      --on-conflict",
		"diff --help":                            "myapp-installer diff --reset-edits",
		"completion --help":                      "myapp-installer completion bash",
		"--version":                              "myapp version 1.2.0",
		"upgrade --wait":                         "run: myapp-installer install --upgrade --wait",
		"install --dry-run=client":               "'template' prints",
		"install --dry-run server":               "needs no value",
		"__complete install --version 1":         "1.0.0\n1.1.0\n",
		"__complete install --skip-check p":      "permissions\n",
		"__complete diff --on-conflict D":        "Deployment/myapp-server=keep\n",
		"__complete install --reset-edits=Servi": "Service/myapp-server\n",
	} {
		if got := execute(cli.New(example(t), cli.Options{Executable: "myapp-installer"}), strings.Fields(command)...); !strings.Contains(got, want) {
			t.Errorf("%s: want %q in\n%.2000s", command, want, got)
		}
	}
}
