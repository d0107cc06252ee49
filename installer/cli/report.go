package cli

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer/internal/artifact/safefile"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

func (a *app) report() *cobra.Command {
	var file string
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "report -o FILE",
		Short: "Write one archive for the vendor's support",
		Long: templates.LongDesc(`
			Writes a .tar.gz of the versions, the status, the history, your edits, the diff of an
			upgrade with its findings, events, pod logs, the objects that are not ready, and a summary of the nodes and classes. The values of Secrets are
			masked. Logs and configuration may hold other things that you consider private, so read
			it before you send it.`),
		Example: a.examples(`
			# After a failed upgrade
			APP report -o report.tar.gz`),
		Args: noArgs,
		RunE: a.run(func(v *invocation) error {
			in, err := v.connect()
			if err != nil {
				return err
			}
			opts, err := flags.options(v)
			if err != nil {
				return err
			}
			if err := safefile.Write(file, 0o600, func(out *os.File) error { return in.ReportWith(v.ctx, out, opts) }); err != nil {
				return err
			}
			v.Log.Infof("Wrote %s. The values of Secrets are masked; read it before you send it.", file)
			return nil
		}),
	}
	cmd.Flags().StringVarP(&file, "output", "o", "", "The archive to write")
	terminal.Group(cmd, "The run that was refused", flags.addVersion, flags.settings.add, flags.settings.addRegistry)
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
