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
	in, err := v.connect()
	if err != nil {
		return err
	}
	steps, err := in.Steps(v.ctx, flags.Version)
	if err != nil {
		return err
	}
	if len(steps) > 1 {
		v.Log.Infof("Going through %s.", strings.Join(steps, ", "))
	}
	// The values are read once, since a file may be a pipe.
	opts, err := flags.options(v)
	if err != nil {
		return err
	}
	for i, version := range steps {
		step, isLast := *flags, i == len(steps)-1
		step.read = new(opts)
		step.read.Version, step.read.Wait, step.isFollowed = version, opts.Wait || len(steps) > 1, !isLast && !flags.dryRun
		if !isLast {
			step.read.Regenerate = nil
		}
		if err := v.change(&step, (*installer.Installation).Plan, before); err != nil {
			if i > 0 {
				return fmt.Errorf("the step from %s to %s: %w", steps[i-1], version, err)
			}
			return err
		}
		if flags.dryRun && !isLast {
			v.Log.Infof("The later steps can be checked only once %s is installed.", version)
			return nil
		}
	}
	return nil
}
