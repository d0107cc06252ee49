package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/ui/terminal"
)

// planner is one of the Installation's methods that make a plan.
type planner func(*installer.Installation, context.Context, installer.Options) (*installer.Plan, error)

// report is the JSON output of a command that changes the installation.
type report struct {
	*installer.Result
	DryRun bool   `json:"dryRun"`
	Error  string `json:"error,omitempty"`
}

// change plans, calls before if nothing blocks the plan, applies it and reports.
func (v *invocation) change(flags *runFlags, makePlan planner, before func(*installer.Plan) error) error {
	result, err := v.planAndApply(flags, makePlan, before)
	if err == nil {
		v.summarize(&result.Plan, flags)
	}
	// After a failed adoption the hints matter as much.
	if result != nil && !flags.dryRun && !errors.Is(err, installer.ErrBlocked) {
		for _, hint := range result.Hints {
			v.Log.Info("\n" + hint)
		}
	}
	if flags.output == terminal.JSON {
		return cmp.Or(err, v.PrintJSON(report{result, flags.dryRun, errorText(err)}))
	}
	return err
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (v *invocation) planAndApply(flags *runFlags, makePlan planner, before func(*installer.Plan) error) (*installer.Result, error) {
	in, p, err := v.plan(flags, makePlan)
	if err != nil {
		return nil, err
	}
	planned := &installer.Result{Plan: *p}
	if err := p.Err(); err != nil {
		return planned, err
	}
	if err := before(p); err != nil {
		return planned, err
	}
	done := func(o installer.Object) {
		if flags.output != terminal.JSON {
			v.Println(o)
		}
	}
	if !flags.dryRun {
		return in.Apply(v.ctx, p, done)
	}
	for _, o := range p.Objects {
		done(o)
	}
	return planned, nil
}

// plan makes a plan, and prints what the operator should know before it is applied.
func (v *invocation) plan(flags *runFlags, makePlan planner) (*installer.Installation, *installer.Plan, error) {
	opts, err := flags.options(v)
	if err != nil {
		return nil, nil, err
	}
	in, err := v.connect()
	if err != nil {
		return nil, nil, err
	}
	v.planning.Store(true)
	p, err := makePlan(in, v.ctx, opts)
	v.planning.Store(false)
	if err != nil {
		return nil, nil, err
	}
	for _, version := range p.Passed {
		if opts.Upgrade {
			v.Log.Infof("Upgrade notes for %s:\n  %s", version.Version, strings.ReplaceAll(version.UpgradeNotes, "\n", "\n  "))
		}
	}
	v.printWarnings(p.Findings)
	return in, p, nil
}

// printWarnings names only the first few objects that have the same warning. The JSON has them all.
func (v *invocation) printWarnings(findings []installer.Finding) {
	const most = 5
	counts := map[string]int{}
	for _, f := range findings {
		if !f.Warning {
			continue
		}
		if counts[f.Cause]++; counts[f.Cause] <= most || f.Code != code.ServerSays {
			v.Log.Warn(f)
		} else if counts[f.Cause] == most+1 {
			v.Log.Warn("and more objects: " + f.Cause)
		}
	}
}

func (v *invocation) summarize(p *installer.Plan, flags *runFlags) {
	switch {
	case flags.dryRun:
		v.Log.Infof("Dry run, nothing was written: %s.", tally(p.Objects))
		return
	case p.Action == installer.Test && !p.Changes:
		v.Log.Infof("%s %s has no tests.", p.Name, p.Version)
		return
	case p.Action == installer.Test:
		v.Log.Infof("The tests of %s %s have passed in namespace %s.", p.Name, p.Version, p.Namespace)
		return
	case !p.Changes && p.Action == installer.Uninstall:
		v.Log.Infof("%s is not installed in namespace %s.", p.Name, p.Namespace)
		return
	case !p.Changes:
		v.Log.Infof("%s %s is up to date in namespace %s.", p.Name, p.Version, p.Namespace)
		return
	case p.Action == installer.Uninstall:
		v.Log.Infof("Uninstalled %s from namespace %s: %s.", p.Name, p.Namespace, tally(p.Objects))
		if !flags.Purge && slices.ContainsFunc(p.Objects, func(o installer.Object) bool { return o.Verb == installer.LeftInPlace }) {
			v.Log.Info("What is left in place may hold data; 'uninstall --purge' deletes it.")
		}
		return
	}
	v.Log.Infof("%s in namespace %s, revision %d: %s.", headline(p), p.Namespace, p.Revision, tally(p.Objects))
	if p.Notes != "" {
		v.Log.Info("\n" + p.Notes)
	}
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
