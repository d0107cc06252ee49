package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) history() *cobra.Command {
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the installation's revisions",
		Example: a.examples(`
			# Find a revision to roll back to
			APP history`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			in, err := v.connect()
			if err != nil {
				return err
			}
			revisions, err := in.History(v.ctx)
			revisions = revisionsWithFlagNames(revisions...)
			switch {
			case err != nil:
				return err
			case output == terminal.JSON:
				return v.PrintJSON(revisions)
			case len(revisions) == 0:
				v.Log.Infof("%s is not installed in namespace %s.", cmp.Or(v.name, v.bundle.Name()), v.namespace())
			default:
				v.printHistory(revisions)
			}
			if v.scope == "" && slices.ContainsFunc(revisions, func(r installer.Revision) bool { return r.Scope != "" }) {
				v.Log.Info("The cluster half has a history of its own: 'history --scope cluster'.")
			}
			return nil
		}),
	}
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (v *invocation) printHistory(revisions []installer.Revision) {
	rows := [][]string{{"REVISION", "VERSION", "ACTION", "STATUS", "STARTED", "USER", "REASON", "ERROR"}}
	for _, r := range revisions {
		action := string(r.Action)
		if r.Restores != 0 {
			action += fmt.Sprintf(" to %d", r.Restores)
		}
		rows = append(rows, []string{strconv.Itoa(r.Revision), r.Version, action, r.Status, r.Started.Format(time.RFC3339), cell(r.User), cell(r.Reason), cell(causeOf(r.Error))})
	}
	v.PrintTable(rows)
}

// cell is a text on one line of a table. The JSON has it whole.
func cell(text string) string {
	const most = 200
	line := []rune(strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", "; ")), " "))
	if len(line) > most {
		return string(line[:most]) + "..."
	}
	return string(line)
}

// causeOf is what has failed and the first line on why, without logs and remedies.
func causeOf(failure string) string {
	lines := strings.SplitN(failure, "\n", 3)
	return strings.Join(lines[:min(len(lines), 2)], "\n")
}
