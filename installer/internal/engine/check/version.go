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
	return slices.Concat(found, c.path(v)), nil
}

// path stops a downgrade, and a jump over a required stop.
func (c checker) path(to *bundle.Version) []finding.Finding {
	reached := c.dataVersion()
	state := c.From + " is installed"
	if reached != c.From {
		state = "the data is that of " + reached
	}
	if bundle.Newer(reached, to.Name) && !c.Request.AllowDowngrade {
		f := finding.Stop(code.Downgrade, object.ID{}, "%s, so %s would be a downgrade", state, to.Name)
		return []finding.Finding{f.WithRemedy("pass %s if you mean it", option.AllowDowngrade)}
	}
	if from, isTooOld := tooOldFor(to, reached); isTooOld {
		return []finding.Finding{jump(to, state).WithRemedy("%s", stepping(to.Bundle, from, to))}
	}
	// The namespace half can go only to the cluster half's version, so it must not be left too far behind.
	if c.Scope == record.ClusterScope {
		theirs := dataVersionOf(c.Partner.History, c.Partner.History.InstalledVersion(), to.Name)
		if from, isTooOld := tooOldFor(to, theirs); isTooOld {
			return []finding.Finding{jump(to, "the namespace half is at "+theirs).WithRemedy("%s", steppingInHalves(from, to))}
		}
	}
	return nil
}

// tooOldFor reports whether a version's upgradeFrom refuses an older one. That is "" if nothing is installed.
func tooOldFor(to *bundle.Version, reached string) (from *semver.Version, isTooOld bool) {
	from, err := semver.NewVersion(reached)
	return from, err == nil && from.LessThan(to.Number) && to.UpgradeFrom != nil && !to.UpgradeFrom.Check(from)
}

func jump(to *bundle.Version, state string) finding.Finding {
	return finding.Stop(code.UpgradePath, object.ID{}, "version %s upgrades only from %s (upgradeFrom), and %s", to.Name, to.UpgradeFrom, state)
}

func steppingInHalves(from *semver.Version, to *bundle.Version) string {
	if path := to.Bundle.Path(from, to); path != nil {
		return fmt.Sprintf("upgrade both halves with %s first", option.Version.Is(path[0].Name))
	}
	return "upgrade both halves to such a version first, with an older installer"
}

// stepping names the first version on the way.
func stepping(b *bundle.Bundle, from *semver.Version, to *bundle.Version) string {
	if path := b.Path(from, to); path != nil {
		return fmt.Sprintf("upgrade with %s first, or pass %s", option.Version.Is(path[0].Name), option.Stepwise)
	}
	return "upgrade to such a version first, with an older installer"
}

// dataVersion is the version that the application's data may be at, or "".
func (c checker) dataVersion() string {
	history, reached := c.History, c.From
	switch clusters := c.History.ClusterVersion(); {
	case c.Scope == "" && bundle.Newer(clusters, reached):
		reached = clusters
	case c.Scope == record.ClusterScope && c.History.CompletedBefore(c.Partner.History.LastWhole()):
		// The cluster half's own record lacks the runs of both halves.
		history, reached = c.Partner.History, c.Partner.History.InstalledVersion()
	}
	return dataVersionOf(history, reached, c.Goal.Version)
}

// dataVersionOf goes beyond the installed version to one whose hooks have run though it did not complete, or to one that
// was uninstalled and left data. Going back to the installed version is always open.
func dataVersionOf(history *record.History, installed, goal string) string {
	reached := installed
	for _, r := range history.Current() {
		hasMigrated := r.Status != record.Complete && r.RanHooks() && goal != installed
		isFurther := bundle.Newer(r.Version, cmp.Or(reached, "0.0.0")) && bundle.Newer(r.Version, goal)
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
		allowed.IncludePrerelease = true
		if !allowed.Check(c.API.Number()) {
			f := finding.Stop(code.KubeVersion, object.ID{}, "component %s needs Kubernetes %s, and the cluster runs %s", component.Name, allowed, c.API.Number())
			found = append(found, f.WithRemedy("upgrade the cluster, or choose another version with %s", option.Version))
		}
	}
	return found
}
