package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/davit/davit/installer"
)

// stepwise goes through each required version, with a revision and a wait for each. A rerun goes on where it has stopped.
func (v *invocation) stepwise(flags *runFlags, before func(*installer.Plan) error) error {
	if !flags.Upgrade {
		return errors.New("--stepwise needs --upgrade")
	}
	steps, err := v.steps(flags)
	if err != nil {
		return err
	}
	for i, step := range steps {
		own, isLast := *flags, i == len(steps)-1
		own.read, own.isFollowed = &step.Options, !isLast && !flags.dryRun
		if err := v.change(&own, (*installer.Installation).Plan, before); err != nil {
			if i > 0 {
				return fmt.Errorf("the step from %s to %s: %w", steps[i-1].Version, step.Version, err)
			}
			return err
		}
		if flags.dryRun && !isLast {
			v.Log.Infof(laterStepsUnchecked, step.Version)
			return nil
		}
	}
	return nil
}

const laterStepsUnchecked = "The later steps can be checked in full only once %s is installed."

// steps reads the values once, since a file may be a pipe, and says which way the upgrade takes.
func (v *invocation) steps(flags *runFlags) ([]installer.Step, error) {
	in, opts, err := v.prepare(flags)
	if err != nil {
		return nil, err
	}
	steps, err := in.Steps(v.ctx, opts)
	if len(steps) < 2 {
		return steps, err
	}
	var versions []string
	for _, step := range steps {
		versions = append(versions, step.Version)
	}
	v.Log.Infof("Going through %s.", strings.Join(versions, ", "))
	for _, step := range steps {
		if step.Postpones {
			v.Log.Infof("Version %s does not take all that you have given, so that applies after it.", step.Version)
		}
	}
	return steps, nil
}
