package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/code"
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
	v.quiet = flags.quiet
	result, err := v.planAndApply(flags, makePlan, before)
	if err == nil && (result.Changes || !v.quiet) {
		v.summarize(&result.Plan, flags)
	}
	// After a failed adoption the hints matter as much.
	if result != nil && !flags.dryRun && !errors.Is(err, installer.ErrBlocked) {
		for _, hint := range result.Hints {
			v.Log.Info("\n" + hint)
		}
	}
	// Of several steps, the output is that of the one which ends the run.
	if flags.output == terminal.JSON && (err != nil || !flags.isFollowed) {
		return cmp.Or(err, v.PrintJSON(report{resultWithFlagNames(result), flags.dryRun, errorText(err)}))
	}
	return err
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
	v.onObject = func(o installer.Object) {
		if flags.output != terminal.JSON && (o.Changes() || !v.quiet) {
			v.printObject(o)
		}
	}
	if !flags.dryRun {
		return in.Apply(v.ctx, p)
	}
	for _, o := range p.Objects {
		v.onObject(o)
	}
	v.printExemptions(p)
	return planned, nil
}

var verbColours = map[installer.Verb]terminal.Colour{
	installer.Created: terminal.Green, installer.Adopted: terminal.Green, installer.Ejected: terminal.Cyan, installer.Updated: terminal.Cyan, installer.Replaced: terminal.Yellow,
	installer.Deleted: terminal.Red, installer.UpToDate: terminal.Faint, installer.LeftInPlace: terminal.Yellow,
}

func (v *invocation) printObject(o installer.Object) {
	v.PrintOutcome(o, string(o.Verb), verbColours[o.Verb])
}

// prepare reads the flags and their files, and only then connects.
func (v *invocation) prepare(flags *runFlags) (*installer.Installation, installer.Options, error) {
	opts, err := flags.options(v)
	if err != nil {
		return nil, opts, err
	}
	in, err := v.connect()
	return in, opts, err
}

// plan makes a plan, and prints what the operator should know before it is applied.
func (v *invocation) plan(flags *runFlags, makePlan planner) (*installer.Installation, *installer.Plan, error) {
	in, opts, err := v.prepare(flags)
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
		if opts.Upgrade || v.flags.Changed("plan") {
			v.Log.Infof("Upgrade notes for %s:\n  %s", version.Version, strings.ReplaceAll(version.UpgradeNotes, "\n", "\n  "))
		}
	}
	for _, notice := range withFlagNames(p.Notices) {
		v.about(notice.Code, notice.Object).Info(notice)
	}
	v.printWarnings(p.Findings)
	if len(p.Losses) > 0 && p.Err() == nil {
		v.Log.Warn("this deletes for good:\n  " + strings.Join(p.Losses, "\n  "))
	}
	return in, p, nil
}

// printWarnings names only the first few objects that have the same warning. The JSON has them all.
func (v *invocation) printWarnings(findings []installer.Finding) {
	const most = 5
	counts := map[string]int{}
	for _, f := range withFlagNames(findings) {
		if !f.Warning {
			continue
		}
		if counts[f.Cause]++; counts[f.Cause] <= most || f.Code != code.ServerSays {
			v.about(f.Code, f.Object).Warn(f)
		} else if counts[f.Cause] == most+1 {
			v.Log.Warn("and more objects: " + f.Cause)
		}
	}
}

func (v *invocation) printExemptions(p *installer.Plan) {
	for _, e := range p.Exemptions {
		v.progress(v.about(code.WebhookExemption, e.Configuration), e)
	}
}
