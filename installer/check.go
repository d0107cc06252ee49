package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/check"
)

// Checks lists the built-in checks, which run before the first write.
func Checks() []string { return check.Names() }

// Check is a rule of the host's own, such as a policy on images.
type Check struct {
	// Name is what Options.SkipChecks takes.
	Name string
	// Run looks at a plan, which it must not change. A finding that is no warning keeps the plan from being
	// applied. An error means that the check could not be made, and fails the call that asked for the plan.
	Run func(context.Context, *Plan) ([]Finding, error)
}

func validateChecks(checks []Check) error {
	taken := Checks()
	for _, c := range checks {
		switch {
		case c.Name == "" || c.Run == nil:
			return errors.New("a check needs a name and a function")
		case slices.Contains(taken, c.Name):
			return fmt.Errorf("there are two checks named %q", c.Name)
		}
		taken = append(taken, c.Name)
	}
	return nil
}

func (in *Installation) checkNames() []string {
	names := Checks()
	for _, c := range in.checks {
		names = append(names, c.Name)
	}
	return names
}

// withHostChecks adds the findings of the host's checks to a plan.
func (in *Installation) withHostChecks(ctx context.Context, p *Plan) (*Plan, error) {
	if p.inner.Plan.Revision == nil {
		return p, nil
	}
	var all []Finding
	for _, c := range in.checks {
		if p.inner.Request.Skips(c.Name) {
			continue
		}
		found, err := c.Run(ctx, p)
		if err != nil {
			return nil, fmt.Errorf("check %s: %w", c.Name, err)
		}
		for _, f := range found {
			f.Check, f.Code = c.Name, cmp.Or(f.Code, code.HostCheck)
			all = append(all, f)
		}
	}
	if len(all) == 0 {
		return p, nil
	}
	checked := in.describe(p.inner, p.opts)
	checked.Findings = append(checked.Findings, all...)
	checked.blocked = checked.problems()
	return checked, nil
}
