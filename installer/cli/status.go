package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) status() *cobra.Command {
	var opts installer.StatusOptions
	var check bool
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the installed version, each object's health, and your edits",
		Example: a.examples(`
			# Is it healthy, and what has been edited?
			APP status

			# For a monitor: exit with 1 unless all is installed and healthy
			APP status --check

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
			status = statusWithFlagNames(*status)
			if output == terminal.JSON {
				err = v.PrintJSON(status)
			} else {
				v.printStatus(status)
			}
			if check {
				return cmp.Or(err, status.Err())
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&check, "check", false, "Exit with 1 unless the latest revision is complete and every object is healthy")
	cmd.Flags().BoolVar(&opts.ShowSecrets, "show-secrets", false, "Show the values of Secrets, and the remembered values and patches")
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (v *invocation) printStatus(s *installer.Status) {
	rows := [][]string{{"Name:", s.Name}, {"Namespace:", s.Namespace}, {"Installed:", cmp.Or(s.Installed, "not installed")}, {"Available:", s.Available}}
	if r := s.Latest; r != nil {
		rows = append(rows, []string{"Revision:", fmt.Sprintf("%d (%s, %s, %s)", r.Revision, r.Action, r.Version, r.Status)})
	}
	rows = append(rows, []string{"Registry:", s.Registry})
	if s.Flatten {
		rows = append(rows, []string{"Flatten:", "true"})
	}
	rows = append(rows, []string{"Pull secret:", s.ImagePullSecret})
	rows = append(rows, []string{"Labels:", labels.Set(s.Labels).String()}, []string{"Annotations:", english.OneLine(labels.Set(s.Annotations).String())})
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
	for _, c := range s.Components {
		if c.Provided {
			v.Println(fmt.Sprintf("\nComponent %s is someone else's, and is used as it is.", c.Name))
		}
	}
	for _, group := range byComponent(s.Objects, func(o installer.ObjectStatus) string { return o.Component }) {
		v.Println("")
		if group[0].Component != "" {
			v.Println("Component " + group[0].Component + ":")
		}
		for _, o := range group {
			v.PrintOutcome(o, o.Health, healthColours[health.State(o.Health)])
		}
	}
}

var healthColours = map[health.State]terminal.Colour{
	health.Ready: terminal.Green, health.Progressing: terminal.Yellow, health.Failed: terminal.Red, health.Missing: terminal.Red,
}
