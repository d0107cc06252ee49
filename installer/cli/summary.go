package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/flagnames"
)

// summarize says what a run has done, and where.
func (v *invocation) summarize(p *installer.Plan, flags *runFlags) {
	where := "\n  cluster: " + p.Server
	if v.cluster != "" {
		where = fmt.Sprintf("\n  cluster: %s (%s)", v.cluster, p.Server)
	}
	if p.Scope != "" {
		where += "\n  scope: " + string(p.Scope)
	}
	fields := logrus.Fields{"action": string(p.Action), "version": p.Version, "revision": p.Revision, "server": p.Server}
	v.Log.With(fields).Info(summary(p, flags.dryRun) + componentLines(p) + where)

	leavesData := slices.ContainsFunc(p.Objects, func(o installer.Object) bool { return o.Verb == installer.LeftInPlace })
	switch {
	case flags.dryRun || !p.Changes && !flags.ShowSecrets || p.Action == installer.Test:
	case p.Action == installer.Uninstall && !flags.Purge && leavesData:
		v.progress(v.Log, "What is left in place may hold data; 'uninstall --purge' deletes it.")
	case p.Notes != "":
		v.progress(v.Log, "\n"+flagnames.In(p.Notes))
	}
}

func summary(p *installer.Plan, dryRun bool) string {
	switch {
	case dryRun:
		return fmt.Sprintf("Dry run, nothing was written: %s.", tally(p.Objects))
	case p.Action == installer.Eject:
		return fmt.Sprintf("%s in namespace %s is a Helm release now.", p.Name, p.Namespace)
	case p.Action == installer.Test && !p.Changes:
		return fmt.Sprintf("%s %s has no tests.", p.Name, p.Version)
	case p.Action == installer.Test:
		return fmt.Sprintf("The tests of %s %s have passed in namespace %s.", p.Name, p.Version, p.Namespace)
	case !p.Changes && p.Action == installer.Uninstall:
		return fmt.Sprintf("%s is not installed in namespace %s.", p.Name, p.Namespace)
	case !p.Changes:
		return fmt.Sprintf("%s %s is up to date in namespace %s.", p.Name, p.Version, p.Namespace)
	case p.Action == installer.Uninstall:
		return fmt.Sprintf("Uninstalled %s from namespace %s: %s.", p.Name, p.Namespace, tally(p.Objects))
	}
	return fmt.Sprintf("%s in namespace %s, revision %d: %s.", headline(p), p.Namespace, p.Revision, tally(p.Objects))
}

func headline(p *installer.Plan) string {
	switch {
	case p.Action == installer.Install:
		return fmt.Sprintf("Installed %s %s", p.Name, p.Version)
	case p.Action == installer.Rollback:
		return fmt.Sprintf("Rolled %s back to %s", p.Name, p.Version)
	case p.From == p.Version || p.From == "":
		return fmt.Sprintf("Updated %s %s", p.Name, p.Version)
	case bundle.Newer(p.From, p.Version):
		return fmt.Sprintf("Downgraded %s from %s to %s", p.Name, p.From, p.Version)
	}
	return fmt.Sprintf("Upgraded %s from %s to %s", p.Name, p.From, p.Version)
}

func tally(objects []installer.Object) string {
	counts, kept := map[installer.Verb]int{}, 0
	for _, o := range objects {
		counts[o.Verb]++
		kept += len(o.Kept)
	}
	var parts []string
	for _, verb := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[verb], verb))
	}
	if kept > 0 {
		parts = append(parts, english.Count(kept, "edit")+" kept")
	}
	return cmp.Or(strings.Join(parts, ", "), "no objects")
}

// byComponent groups some objects, in the order of their components' names, with the main part last.
func byComponent[T any](objects []T, componentOf func(T) string) [][]T {
	groups := map[string][]T{}
	for _, o := range objects {
		groups[componentOf(o)] = append(groups[componentOf(o)], o)
	}
	var all [][]T
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if name != installer.MainComponent {
			all = append(all, groups[name])
		}
	}
	if main := groups[installer.MainComponent]; main != nil {
		all = append(all, main)
	}
	return all
}

// componentLines has one for each part of a product.
func componentLines(p *installer.Plan) string {
	text := ""
	for _, c := range p.Components {
		if c.Provided {
			text += fmt.Sprintf("\n  %s: someone else's, used as it is", c.Name)
		}
	}
	for _, group := range byComponent(p.Objects, func(o installer.Object) string { return o.Component }) {
		if name := group[0].Component; name != "" {
			text += fmt.Sprintf("\n  %s: %s", name, tally(group))
		}
	}
	return text
}
