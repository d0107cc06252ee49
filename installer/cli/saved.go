package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/artifact/safefile"
)

// savedPlanFlag is install's --plan.
type savedPlanFlag struct {
	file string
	// settled are the flags that a plan leaves no room for.
	settled []*pflag.Flag
}

// settles adds flags to a command, and notes that a plan has settled them.
func (f *savedPlanFlag) settles(cmd *cobra.Command, add func(*cobra.Command)) {
	var before []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { before = append(before, flag) })
	add(cmd)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(before, flag) {
			f.settled = append(f.settled, flag)
		}
	})
}

// planner reads the plan, if one is named. Its installation is then the default one.
func (f *savedPlanFlag) planner(v *invocation) (planner, error) {
	if !v.flags.Changed("plan") {
		return (*installer.Installation).Plan, nil
	}
	for _, flag := range f.settled {
		if flag.Changed {
			return nil, fmt.Errorf("--%s cannot change a plan; give it to 'diff --save-plan'", flag.Name)
		}
	}
	data, err := v.ReadFile(f.file)
	if err != nil {
		return nil, fmt.Errorf("--plan: %w", err)
	}
	saved, err := installer.ParsePlan(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.file, err)
	}
	v.defaults = saved.Target()
	return func(in *installer.Installation, ctx context.Context, opts installer.Options) (*installer.Plan, error) {
		v.progress(v.Log, "Plan "+saved.Digest())
		if !v.flags.Changed("timeout") {
			opts.Timeout = 0 // the plan's
		}
		return in.PlanSaved(ctx, saved, opts)
	}, nil
}

// savePlan writes a plan to a file that only its owner can read, and returns its digest.
func (v *invocation) savePlan(in *installer.Installation, p *installer.Plan, file string) (string, error) {
	saved, err := in.Save(v.ctx, p)
	if err != nil {
		return "", err
	}
	err = safefile.Write(file, 0o600, func(out *os.File) error {
		_, err := out.Write(saved.Bytes())
		return err
	})
	if err != nil {
		return "", err
	}
	v.Log.Infof("Saved the plan %s to %s. It may hold secrets, so only you can read it.", saved.Digest(), file)
	return saved.Digest(), nil
}
