package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) status() *cobra.Command {
	var opts installer.StatusOptions
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the installed version, each object's health, and your edits",
		Example: a.examples(`
			# Is it healthy, and what has been edited?
			APP status

			# With the remembered values, for a script
			APP status --show-secrets -o json`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			in, err := v.connect()
			if err != nil {
				return err
			}
			status, err := in.Status(v.ctx, opts)
			if err != nil {
				return err
			}
			if output == terminal.JSON {
				return v.PrintJSON(status)
			}
			v.printStatus(status)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&opts.ShowSecrets, "show-secrets", false, "Show the values of Secrets, and the remembered values and patches")
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (v *invocation) printStatus(s *installer.Status) {
	rows := [][]string{{"Name:", s.Name}, {"Namespace:", s.Namespace}, {"Installed:", cmp.Or(s.Installed, "not installed")}, {"Available:", s.Available}}
	if r := s.Latest; r != nil {
		rows = append(rows, []string{"Revision:", fmt.Sprintf("%d (%s, %s, %s)", r.Revision, r.Action, r.Version, r.Status)})
	}
	rows = append(rows, []string{"Registry:", s.Registry}, []string{"Pull secret:", s.ImagePullSecret})
	if len(s.Values) > 0 {
		rows = append(rows, []string{"Values:", string(object.JSON(s.Values))})
	}
	for _, patch := range s.Patches {
		rows = append(rows, []string{"Patch:", string(object.JSON(patch))})
	}
	v.PrintTable(slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	for _, f := range s.Findings {
		v.Log.Warn(f)
	}
	if len(s.Objects) > 0 {
		v.Println("")
	}
	for _, o := range s.Objects {
		v.Println(o)
	}
}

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
			return nil
		}),
	}
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (v *invocation) printHistory(revisions []installer.Revision) {
	rows := [][]string{{"REVISION", "VERSION", "ACTION", "STATUS", "STARTED"}}
	for _, r := range revisions {
		action := string(r.Action)
		if r.Restores != 0 {
			action += fmt.Sprintf(" to %d", r.Restores)
		}
		rows = append(rows, []string{strconv.Itoa(r.Revision), r.Version, action, r.Status, r.Started.Format(time.RFC3339)})
	}
	v.PrintTable(rows)
}
