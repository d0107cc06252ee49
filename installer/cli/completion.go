package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// completer lists the words that a shell may offer.
type completer func(cmd *cobra.Command) []string

func (c completer) complete(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return c(cmd), cobra.ShellCompDirectiveNoFileComp
}

func oneOf(words ...string) completer { return func(*cobra.Command) []string { return words } }

// addCompletions goes through a command and those below it.
func (a *app) addCompletions(cmd *cobra.Command) {
	for name, words := range map[string]completer{
		"version": a.versionWords, "from-version": a.versionWords, "revision": a.revisionWords,
		"reset-edits": a.objectWords, "regenerate": a.objectWords, "on-conflict": a.resolutionWords,
		"on-drop":    oneOf(string(installer.DropDelete), string(installer.DropKeep)),
		"skip-check": oneOf(installer.Checks()...),
		"scope":      oneOf(string(installer.ClusterScope), string(installer.NamespaceScope)),
	} {
		if cmp.Or(cmd.Flags().Lookup(name), cmd.PersistentFlags().Lookup(name)) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, words.complete) // it fails only for a flag that has one
		}
	}
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

func (a *app) versionWords(*cobra.Command) []string {
	var words []string
	for _, v := range a.bundle.Versions() {
		words = append(words, v.Version)
	}
	return words
}

// completionPatience is how long a shell is kept waiting for a cluster.
const completionPatience = 3 * time.Second

func (a *app) revisionWords(cmd *cobra.Command) []string {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	v := &invocation{app: a, ctx: ctx, Terminal: terminal.New(ctx, nil, io.Discard, io.Discard, nil)}
	in, err := v.connect()
	if err != nil {
		return nil
	}
	revisions, _ := in.History(ctx) // there is nowhere to show an error
	var words []string
	for _, r := range revisions {
		words = append(words, english.Printable(fmt.Sprintf("%d\t%s %s, %s", r.Revision, r.Action, r.Version, r.Status)))
	}
	return words
}

// objectWords needs no cluster. It names the objects as the default values render them.
func (a *app) objectWords(cmd *cobra.Command) []string {
	version, _ := cmd.Flags().GetString("version")
	release, err := a.bundle.Render(installer.RenderOptions{Version: version, Name: a.name, Namespace: *a.connection.Namespace})
	if err != nil {
		return nil
	}
	var words []string
	for _, o := range release.Objects {
		words = append(words, object.Object(o).ID().Ref())
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

func (a *app) resolutionWords(cmd *cobra.Command) []string {
	words := []string{string(installer.Keep), string(installer.Overwrite)}
	for _, ref := range a.objectWords(cmd) {
		words = append(words, ref+"="+words[0], ref+"="+words[1])
	}
	return words
}
