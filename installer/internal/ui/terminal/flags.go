package terminal

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// This file groups a command's flags in its help, and fits them into a host program.

const groupAnnotation = "davit/group"

// Group adds flags to a command under a heading of its help. Headings appear in the order of their first use.
func Group(cmd *cobra.Command, heading string, add ...func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
	flags.SortFlags, cmd.Flags().SortFlags = false, false
	for _, addTo := range add {
		addTo(flags)
	}
	flags.VisitAll(func(f *pflag.Flag) { _ = flags.SetAnnotation(f.Name, groupAnnotation, []string{heading}) })
	cmd.Flags().AddFlagSet(flags)
	cmd.SetUsageFunc(groupedUsage)
}

// FlagUsages lists a command's own flags, under their headings if they have any. A width of 0 wraps no line.
func FlagUsages(cmd *cobra.Command, width int) string {
	var headings []string
	groups := map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		for _, heading := range f.Annotations[groupAnnotation] {
			if groups[heading] == nil {
				headings, groups[heading] = append(headings, heading), &pflag.FlagSet{}
			}
			groups[heading].AddFlag(f)
		}
	})
	if len(headings) == 0 {
		return cmd.LocalFlags().FlagUsagesWrapped(width)
	}
	var sections []string
	for _, heading := range headings {
		sections = append(sections, heading+":\n"+groups[heading].FlagUsagesWrapped(width))
	}
	return strings.Join(sections, "\n")
}

func groupedUsage(cmd *cobra.Command) error {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	text := fmt.Sprintf("\n\nExamples:\n%s\n\n%s\nUsage:\n  %s\n\n", strings.TrimRight(cmd.Example, " \n"), FlagUsages(cmd, width), cmd.UseLine())
	if options, _, err := cmd.Parent().Find([]string{"options"}); err == nil && options.Name() == "options" {
		text += fmt.Sprintf("Use %q for a list of global command-line options (applies to all commands).\n", options.CommandPath())
	} else {
		text += "Global options:\n" + cmd.PersistentFlags().FlagUsagesWrapped(width) + cmd.InheritedFlags().FlagUsagesWrapped(width)
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), text)
	return err
}

// YieldShorthands makes a command, and those below it, give up each short flag that a host's persistent flags use
// for something else. cobra would panic as it merges the two. The host is not known before that merge, and the
// only call that cobra makes on its way there is the one that normalises a flag's name.
func YieldShorthands(cmd *cobra.Command) {
	var host *cobra.Command
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if cmd.Root() != cmd && cmd.Root() != host {
			host = cmd.Root()
			cmd.VisitParents(func(parent *cobra.Command) { yield(cmd, parent.PersistentFlags()) })
		}
		return pflag.NormalizedName(name)
	})
}

func yield(cmd *cobra.Command, hosts *pflag.FlagSet) {
	clashes := func(f *pflag.Flag) bool {
		theirs := hosts.ShorthandLookup(f.Shorthand)
		return theirs != nil && theirs.Name != f.Name
	}
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		// A flag set cannot forget a shorthand, so it is made anew of the same flags.
		anew := pflag.NewFlagSet(flags.Name(), pflag.ContinueOnError)
		anew.SetOutput(flags.Output())
		anew.SortFlags = flags.SortFlags
		flags.VisitAll(func(f *pflag.Flag) {
			if clashes(f) {
				f.Shorthand = ""
			}
			anew.AddFlag(f)
		})
		*flags = *anew
	}
	for _, child := range cmd.Commands() {
		yield(child, hosts)
	}
}
