package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// RecordCommands returns the commands that need no bundle: list, and status, history, edits, rollback, uninstall, report and eject,
// which take the name of an installation. Their default namespace is that of the kubeconfig's context.
func RecordCommands(opts Options) []*cobra.Command {
	opts.Program = cmp.Or(opts.Program, "davit")
	a := newApp(installer.FromRecord("", ""), opts)
	all := []*cobra.Command{a.status(), a.history(), a.edits(), a.rollback(), a.uninstall(), a.report(), a.eject()}
	for _, cmd := range all {
		a.addSharedFlags(cmd)
		a.takeName(cmd)
	}
	list := a.list()
	a.connection.AddFlags(list.PersistentFlags())
	return append([]*cobra.Command{list}, all...)
}

// takeName has a command's first argument name the installation.
func (a *app) takeName(cmd *cobra.Command) {
	verb, checkRest, run := cmd.Name(), cmd.Args, cmd.RunE
	cmd.Use = strings.Replace(cmd.Use, verb, verb+" NAME", 1)
	cmd.Example = strings.ReplaceAll(cmd.Example, a.Program+" "+verb, a.Program+" "+verb+" shop")
	cmd.PersistentFlags().Lookup("name").Hidden = true
	cmd.PersistentFlags().Lookup("namespace").Usage = "The namespace of the installation, if not that of the context"
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			cmd.SilenceUsage = true
			return fmt.Errorf("name the installation: %s %s; '%[1]s list -A' shows them all", a.Program, cmd.Use)
		}
		return checkRest(cmd, args[1:])
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.name, a.bundle = args[0], installer.FromRecord(args[0], a.contextNamespace())
		return run(cmd, args[1:])
	}
}

func (a *app) contextNamespace() string {
	if a.RESTConfig != nil {
		return cmp.Or(*a.connection.Namespace, metav1.NamespaceDefault)
	}
	namespace, _, _ := a.connection.ToRawKubeConfigLoader().Namespace() // connecting reports a broken kubeconfig
	return cmp.Or(namespace, metav1.NamespaceDefault)
}

func (a *app) list() *cobra.Command {
	var everywhere bool
	var output terminal.Format
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the installations of any application",
		Example: a.examples(`
			# In all namespaces
			APP list -A`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			config, err := v.restConfig()
			if err != nil {
				return err
			}
			namespace := ""
			if !everywhere {
				namespace = a.contextNamespace()
			}
			all, err := installer.List(v.ctx, config, namespace)
			if err != nil {
				return err
			}
			if output == terminal.JSON {
				return v.PrintJSON(all)
			}
			v.printList(all)
			return nil
		}),
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "List those of all namespaces")
	output.Add(cmd.Flags(), terminal.Text, terminal.JSON)
	return cmd
}

func (v *invocation) printList(all []installer.Summary) {
	rows := [][]string{{"NAMESPACE", "NAME", "APPLICATION", "VERSION", "REVISION", "STATUS", "UPDATED"}}
	for _, s := range all {
		status := s.Latest.Status
		switch {
		case s.Problem != "":
			v.Log.Warn(s.Problem)
			rows = append(rows, []string{s.Namespace, s.Name, "-", "-", "-", "unreadable", "-"})
			continue
		case s.Latest.Action == installer.Uninstall && s.Installed == "":
			status = "uninstalled"
		}
		rows = append(rows, []string{s.Namespace, s.Name, s.Application, cmp.Or(s.Installed, "-"), strconv.Itoa(s.Latest.Revision), status, s.Latest.Started.Format(time.RFC3339)})
	}
	v.PrintTable(rows)
}
