package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) edits() *cobra.Command {
	var opts installer.StatusOptions
	var revision int
	var export, check bool
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "edits",
		Short: "List your edits, or those that a revision has discarded",
		Long: templates.LongDesc(`
			Lists the edits that are live now. With --revision it lists those that this revision
			overwrote, or deleted with their objects, so that you can make them again.`),
		Example: a.examples(`
			# What have I edited?
			APP edits

			# What did revision 4 do away with?
			APP edits --revision 4

			# Carry the edits to another cluster, for 'install --patch'
			APP edits --export --show-secrets > edits.yaml`),
		Args: noArgs,
	}
	cmd.RunE = a.run(func(v *invocation) error {
		in, err := v.connect()
		if err != nil {
			return err
		}
		if export {
			return v.exportEdits(in, revision, opts, output)
		}
		if cmd.Flags().Changed("revision") {
			discarded, err := in.Discarded(v.ctx, revision, opts)
			if err != nil {
				return err
			}
			return printAll(v, output, discarded, "That revision has discarded no edits.")
		}
		status, err := in.Status(v.ctx, opts)
		if err != nil {
			return err
		}
		v.printWarnings(status.Findings)
		ifEmpty := "There are no edits."
		if status.Latest == nil {
			ifEmpty = fmt.Sprintf("%s is not installed in namespace %s.", status.Name, status.Namespace)
		}
		edited := slices.DeleteFunc(status.Objects, func(o installer.ObjectStatus) bool { return len(o.Kept) == 0 })
		if err := printAll(v, output, edited, ifEmpty); err != nil || !check || len(edited) == 0 {
			return err
		}
		return fmt.Errorf("%s has edits in %s", status.Name, english.Count(len(edited), "object"))
	})
	cmd.Flags().BoolVar(&export, "export", false, "Print the edits, after the remembered patches, as a file for --patch")
	cmd.Flags().BoolVar(&check, "check", false, "Exit with 1 if there is any edit")
	cmd.Flags().IntVar(&revision, "revision", 0, "List the edits that this revision has discarded")
	cmd.Flags().BoolVar(&opts.ShowSecrets, "show-secrets", false, "Show the values of Secrets")
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	cmd.MarkFlagsMutuallyExclusive("check", "export")
	cmd.MarkFlagsMutuallyExclusive("check", "revision")
	return cmd
}

func (v *invocation) exportEdits(in *installer.Installation, revision int, opts installer.StatusOptions, output terminal.Format) (err error) {
	var export *installer.Export
	if v.flags.Changed("revision") {
		export, err = in.ExportDiscarded(v.ctx, revision, opts)
	} else {
		export, err = in.ExportEdits(v.ctx, opts)
	}
	if err != nil {
		return err
	}
	for _, id := range export.Withheld {
		v.Log.Warnf("%s: its values are left out; pass --show-secrets to export them", id)
	}
	for _, id := range export.Moved {
		v.Log.Warnf("%s: runs an image from outside your registry; with --registry, the patch's image is moved there like any other", id)
	}
	if output == terminal.JSON {
		return v.PrintJSON(map[string]any{"apiVersion": "v1", "kind": "List", "items": export.Patches})
	}
	if len(export.Patches) == 0 {
		v.Log.Info("There are no edits to export.")
	}
	return v.Print(english.Printable(export.String()))
}

// printAll prints a list as JSON, or else each element as it describes itself.
func printAll[T any](v *invocation, output terminal.Format, all []T, ifEmpty string) error {
	if output == terminal.JSON {
		return v.PrintJSON(all)
	}
	if len(all) == 0 {
		v.Log.Info(ifEmpty)
	}
	for _, element := range all {
		v.Println(element)
	}
	return nil
}
