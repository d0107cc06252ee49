package terminal

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/ui/flagnames"
)

// ActAsRoot gives a program its commands, and help in the manner of kubectl. Examples call it program.
func ActAsRoot(root *cobra.Command, program string, groups templates.CommandGroups) {
	groups.Add(root)
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() != "completion" {
			continue
		}
		cmd.Example = fmt.Sprintf("  source <(%s completion bash)", program)
		for _, shell := range cmd.Commands() {
			shell.Example = fmt.Sprintf("  %s completion %s > completion.%[2]s", program, shell.Name())
		}
	}
	// Every page of help ends by naming this command.
	root.AddCommand(&cobra.Command{
		Use: "options", Short: "List the flags that all commands take", Example: "  " + program + " options",
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprint(cmd.OutOrStdout(), cmp.Or(root.PersistentFlags().FlagUsages(), "  -h, --help   Show a command's help\n"))
		},
	})
	templates.ActsAsRootCommand(root, nil, groups...)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		cmd.SilenceUsage = true
		return fmt.Errorf("%w\nSee '%s --help' for usage", flagnames.AnswerHelmsFlag(err), cmd.CommandPath())
	})
}
