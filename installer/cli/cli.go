// Package cli holds an installer's commands.
//
// [Main] is a whole program. To mount the commands in a cobra CLI of your own, use [Commands],
// or [New] for all of them under one parent.
//
// The commands take the short flags -f, -n, -o and -y, and -s without [Options.RESTConfig]. They give up
// any that a persistent flag of the host has for another name, unless the host has set a global
// normalization function, with which cobra panics at such a clash.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// Options let a host program supply what the commands would else make for themselves.
type Options struct {
	// RESTConfig, if set, takes the place of kubectl's connection flags. It is called when a command needs the cluster.
	RESTConfig func() (*rest.Config, error)
	// Logger gets progress, warnings and summaries with fields, and each request at debug level. The default writes plain lines to ErrOut.
	Logger logrus.FieldLogger
	// In, Out and ErrOut default to those of the cobra command.
	In          io.Reader
	Out, ErrOut io.Writer
	// Checks are the host's own, which every plan has to pass.
	Checks []installer.Check
	// Images is the archive, as 'images save' writes it, that --push-images pushes.
	Images *io.SectionReader
	// Program is what the examples in the help put before a command, such as "acme" or "acme shop".
	// The default is the bundle's name.
	Program string
	// Executable, if set, names the command of [New] in place of the bundle. A shell completes by that name.
	Executable string
}

// app is what all the commands of one installer share.
type app struct {
	Options
	bundle     *installer.Bundle
	connection *genericclioptions.ConfigFlags
	// name is the installation's, or "" for the bundle's.
	name    string
	scope   string
	verbose bool
}

func newApp(b *installer.Bundle, opts Options) *app {
	connection := genericclioptions.NewConfigFlags(false)
	connection.CacheDir = nil // nothing is cached
	if opts.RESTConfig != nil {
		connection = &genericclioptions.ConfigFlags{Namespace: new("")}
	}
	opts.Program = cmp.Or(opts.Program, opts.Executable, b.Name())
	return &app{Options: opts, bundle: b, connection: connection}
}

func (a *app) groups() templates.CommandGroups {
	return templates.CommandGroups{
		{Message: "Change the installation:", Commands: []*cobra.Command{a.install(), a.rollback(), a.uninstall(), a.test(), a.eject()}},
		{Message: "Look at the installation:", Commands: []*cobra.Command{a.check(), a.diff(), a.status(), a.edits(), a.history(), a.report()}},
		{Message: "Without a cluster:", Commands: []*cobra.Command{a.template(), a.values(), a.versions(), a.version(), a.inspect(), a.images()}},
	}
}

// addSharedFlags is for the topmost commands, which a host may mount.
func (a *app) addSharedFlags(cmd *cobra.Command) {
	terminal.YieldShorthands(cmd)
	flags := cmd.PersistentFlags()
	a.connection.AddFlags(flags)
	flags.Lookup("namespace").Usage = "The namespace of the installation (default " + a.bundle.Namespace() + ")"
	flags.StringVar(&a.name, "name", "", "The name of the installation (default "+a.bundle.Name()+")")
	flags.StringVar(&a.scope, "scope", "", "Cover only one half of the installation: cluster or namespace")
	flags.BoolVar(&a.verbose, "verbose", false, "Log every request to the API server")
}

// New returns a command, named after the bundle, that holds all of the installer's commands.
func New(b *installer.Bundle, opts Options) *cobra.Command {
	a := newApp(b, opts)
	root := &cobra.Command{
		Use:   cmp.Or(opts.Executable, b.Name()),
		Short: "Install and upgrade " + b.Name() + " on Kubernetes",
		Long:  strings.TrimSpace(b.Description() + "\n\nThis program installs and upgrades " + b.Name() + " on Kubernetes, and keeps the edits that you make to its objects."),
		Example: a.examples(`
			# Install, and later upgrade with a newer copy of this program
			APP install
			APP install --upgrade`),
		Version: b.DefaultVersion(),
	}
	root.SetVersionTemplate(b.Name() + " version {{.Version}}\n")
	a.addSharedFlags(root)
	root.AddCommand(a.upgrade())
	terminal.ActAsRoot(root, a.Program, a.groups())
	a.addCompletions(root)
	return root
}

// Commands returns the named commands, or all for no names, to be added to a command of the host.
// It panics on a name that is not one of install, rollback, uninstall, test, eject, check, diff, status, edits, history,
// report, template, values, versions, version, inspect and images.
func Commands(b *installer.Bundle, opts Options, names ...string) []*cobra.Command {
	a := newApp(b, opts)
	var all []*cobra.Command
	for _, group := range a.groups() {
		for _, cmd := range group.Commands {
			a.addSharedFlags(cmd)
			a.addCompletions(cmd)
			all = append(all, cmd)
		}
	}
	if len(names) == 0 {
		return all
	}
	var chosen []*cobra.Command
	for _, name := range names {
		i := slices.IndexFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == name })
		if i < 0 {
			panic(fmt.Sprintf("cli: there is no command %q", name))
		}
		chosen = append(chosen, all[i])
	}
	return chosen
}

// Main runs the installer of the bundle in fsys with the program's arguments, and exits.
func Main(fsys fs.FS) {
	terminal.SilenceLibraries()
	b, err := installer.Load(fsys)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	os.Exit(Run(New(b, Options{Executable: Executable()})))
}

// Executable is the name by which the program was started, for [Options.Executable]. It is "" if that is not one word.
func Executable() string {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if strings.ContainsFunc(name, unicode.IsSpace) {
		return ""
	}
	return name
}

// Run executes a root command, prints its error and returns the exit status. Ctrl-C and SIGTERM
// stop it cleanly; a second one ends the process at once.
func Run(root *cobra.Command) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A pipe that closes, as into head, must not end an upgrade half-way.
	signal.Ignore(syscall.SIGPIPE)
	root.SilenceErrors = true
	err := root.ExecuteContext(ctx)
	if err != nil && !errors.Is(err, ErrDiffers) && !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintln(root.ErrOrStderr(), "Error:", err)
	}
	return ExitCode(err)
}

// ErrDiffers is what the diff command returns when an upgrade would change something.
var ErrDiffers = errors.New("the cluster differs from the bundle")

// ExitCode is the exit status for a command's error: 0 for nil, 2 if diff could not compare, else 1.
func ExitCode(err error) int {
	if _, trouble := errors.AsType[terminal.TroubleError](err); trouble {
		return 2
	}
	if err != nil {
		return 1
	}
	return 0
}

// examples formats a command's examples, in which APP stands for the program.
func (a *app) examples(text string) string {
	return templates.Examples(strings.ReplaceAll(text, "APP", a.Program))
}
