package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// versions stops a downgrade, a forbidden jump and an unsupported cluster.
func (c checker) versions(context.Context) ([]plan.Finding, error) {
	v := c.version
	if v == nil {
		return nil, nil
	}
	var found []plan.Finding
	if v.KubeVersion != nil && !v.KubeVersion.Check(c.API.Number()) {
		found = append(found, plan.Finding{
			Code:   code.KubeVersion,
			Cause:  fmt.Sprintf("version %s needs Kubernetes %s, and the cluster runs %s", v.Name, v.KubeVersion, c.API.Number()),
			Remedy: "upgrade the cluster, or choose another version with --version",
		})
	}
	state := c.Goal.From + " is installed"
	if c.DataVersion() != c.Goal.From {
		state = "the data is that of " + c.DataVersion()
	}
	switch from, _ := semver.NewVersion(c.DataVersion()); {
	case from == nil: // nothing is installed
	case from.GreaterThan(v.Number) && !c.Request.AllowDowngrade:
		found = append(found, plan.Finding{
			Code:   code.Downgrade,
			Cause:  fmt.Sprintf("%s, so %s would be a downgrade", state, v.Name),
			Remedy: "pass --allow-downgrade if you mean it",
		})
	case from.LessThan(v.Number) && v.UpgradeFrom != nil && !v.UpgradeFrom.Check(from):
		found = append(found, plan.Finding{
			Code:   code.UpgradePath,
			Cause:  fmt.Sprintf("version %s upgrades only from %s (upgradeFrom), and %s", v.Name, v.UpgradeFrom, state),
			Remedy: stepping(v.Bundle, from, v),
		})
	}
	return found, nil
}

// stepping names the furthest version on the way that can be reached.
func stepping(b *bundle.Bundle, from *semver.Version, to *bundle.Version) string {
	for _, v := range slices.Backward(b.Versions) {
		onTheWay := v.Number.GreaterThan(from) && v.Number.LessThan(to.Number)
		if onTheWay && (v.UpgradeFrom == nil || v.UpgradeFrom.Check(from)) {
			return "upgrade with --version " + v.Name + " first"
		}
	}
	return "upgrade to such a version first, with an older installer"
}
