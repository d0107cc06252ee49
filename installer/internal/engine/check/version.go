package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// versions stops a downgrade, a forbidden jump and an unsupported cluster.
func (c checker) versions(context.Context) ([]finding.Finding, error) {
	v := c.version
	if v == nil {
		return nil, nil
	}
	var found []finding.Finding
	if v.KubeVersion != nil && !v.KubeVersion.Check(c.API.Number()) {
		found = append(found, finding.Finding{
			Code:   code.KubeVersion,
			Cause:  fmt.Sprintf("version %s needs Kubernetes %s, and the cluster runs %s", v.Name, v.KubeVersion, c.API.Number()),
			Remedy: "upgrade the cluster, or choose another version with " + option.Version.String(),
		})
	}
	found = slices.Concat(found, c.componentsKubeVersions(), c.unfinishedStop(v))
	state := c.From + " is installed"
	if c.dataVersion() != c.From {
		state = "the data is that of " + c.dataVersion()
	}
	from, _ := semver.NewVersion(c.dataVersion())
	switch {
	case from == nil: // nothing is installed
	case from.GreaterThan(v.Number) && !c.Request.AllowDowngrade:
		found = append(found, finding.Finding{
			Code:   code.Downgrade,
			Cause:  fmt.Sprintf("%s, so %s would be a downgrade", state, v.Name),
			Remedy: fmt.Sprintf("pass %s if you mean it", option.AllowDowngrade),
		})
	case from.LessThan(v.Number) && v.UpgradeFrom != nil && !v.UpgradeFrom.Check(from) && !c.wholeRunsHavePassed(v):
		found = append(found, finding.Finding{
			Code:   code.UpgradePath,
			Cause:  fmt.Sprintf("version %s upgrades only from %s (upgradeFrom), and %s", v.Name, v.UpgradeFrom, state),
			Remedy: stepping(v.Bundle, from, v),
		})
	}
	return found, nil
}

// wholeRunsHavePassed reports whether runs of both halves, which the cluster half's own record lacks, have come far enough for a version.
func (c checker) wholeRunsHavePassed(v *bundle.Version) bool {
	if c.Scope != record.ClusterScope || c.Partner == nil || c.Partner.History.Latest() == nil {
		return false
	}
	latest := c.Partner.History.Latest()
	reached, err := semver.NewVersion(latest.Version)
	return err == nil && latest.Status == record.Complete && latest.Scope != record.NamespaceScope && v.UpgradeFrom.Check(reached)
}

// stepping names the first version on the way.
func stepping(b *bundle.Bundle, from *semver.Version, to *bundle.Version) string {
	if path := b.Path(from, to); path != nil {
		return fmt.Sprintf("upgrade with %s first, or pass %s", option.Version.Is(path[0].Name), option.Stepwise)
	}
	return "upgrade to such a version first, with an older installer"
}

// dataVersion is the version that the application's data may be at, or "". Beside the installed one, that is
// one whose hooks have run though it did not complete, or one that was uninstalled and left data.
// Going back to the installed version is always open.
func (c checker) dataVersion() string {
	reached := c.From
	if clusters := c.History.ClusterVersion(); c.Scope == "" && bundle.Newer(clusters, reached) {
		reached = clusters
	}
	for _, r := range c.History.Current() {
		hasMigrated := r.Status != record.Complete && r.RanHooks() && c.Goal.Version != c.From
		isFurther := bundle.Newer(r.Version, cmp.Or(reached, "0.0.0")) && bundle.Newer(r.Version, c.Goal.Version)
		if leftData(r) || hasMigrated && isFurther {
			reached = r.Version
		}
	}
	return reached
}

func leftData(r *record.Revision) bool {
	return r.Action == record.Uninstall && slices.ContainsFunc(r.Entries, func(e record.Entry) bool {
		traits := e.Manifest.Traits()
		return traits.HoldsData && !traits.HoldsOthers
	})
}

func (c checker) componentsKubeVersions() []finding.Finding {
	var found []finding.Finding
	for _, component := range c.Desired.Components {
		if component.Chart == nil {
			continue
		}
		allowed, err := semver.NewConstraint(component.Chart.Outline.Str("metadata", "kubeVersion"))
		if err != nil {
			continue // it allows any
		}
		if allowed.IncludePrerelease = true; !allowed.Check(c.API.Number()) {
			f := finding.Stop(code.KubeVersion, object.ID{}, "component %s needs Kubernetes %s, and the cluster runs %s", component.Name, allowed, c.API.Number())
			found = append(found, f.WithRemedy("upgrade the cluster, or choose another version with %s", option.Version))
		}
	}
	return found
}
