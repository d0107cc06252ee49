package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// neighbours answers what the remedy for someone else's object depends on.
type neighbours struct {
	isOurApplication func(adopt.Release) bool
	isUninstalled    func(record.Installation) bool
}

// ownership stops at an object that exists and is not ours.
func (c checker) ownership(ctx context.Context) ([]finding.Finding, error) {
	var releases memo.Map[adopt.Release, bool]
	var installations memo.Map[record.Installation, bool]
	// What cannot be read is neither known to be ours, nor to be gone.
	return c.othersObjects(neighbours{
		isOurApplication: func(release adopt.Release) bool {
			return releases.Value(release, func() bool {
				stored, _ := release.Read(ctx, c.client, false)
				isComponents := slices.ContainsFunc(c.Desired.Components, func(part record.Component) bool {
					return part.Name == release.Name && part.Namespace == release.Namespace && (part.Chart == nil || part.Chart.Outline.Str("metadata", "name") == stored.Chart.Name)
				})
				return isComponents || release.Namespace == c.Target().Namespace && (release.Name == c.Target().Name || stored.Storage.Release != "" && c.IsSameApplication(stored))
			})
		},
		isUninstalled: func(other record.Installation) bool {
			return installations.Value(other, func() bool {
				h, err := record.NewStore(c.client, other).Heads(ctx)
				return err == nil && h.Active() == nil
			})
		},
	}), nil
}

func (c checker) othersObjects(n neighbours) []finding.Finding {
	var found []finding.Finding
	for _, s := range c.Steps {
		if s.Reason == decide.NotOurs && !s.IsDropped() {
			found = append(found, c.notOurs(s, n))
		}
	}
	return found
}

func (c checker) notOurs(s *plan.Step, n neighbours) finding.Finding {
	owner, release := s.Live.Mark().Install, adopt.ReleaseOf(s.Live)
	leaveItOut := fmt.Sprintf("switch that part off or give it another name with values, or leave the object out with a %s that deletes it", option.Patches)
	adoptIt := fmt.Sprintf("pass %s to adopt it, or remove it", option.TakeOwnership)
	switch {
	case c.looksRestored(s.ID, record.Named(owner)):
		return finding.Stop(code.RecordDisagrees, s.ID, "bears the mark of installation %s, as a copy that was restored from that namespace does", owner).
			WithRemedy("if it is one, run 'install %s %s'", option.Upgrade, option.TakeOwnership)
	case owner == c.Target().ClusterHalf().String():
		return finding.Stop(code.NotOurs, s.ID, "belongs to the cluster half, whose record you may not read").
			WithRemedy("have the cluster's administrators run 'install %s %s'", option.Upgrade, option.Scope.Is(record.ClusterScope))
	case c.Decider.Ledger.IsCopy(s.Live):
		return finding.Stop(code.NotOurs, s.ID, "belongs to installation %s, of which this one is a copy", owner).
			WithRemedy("leave the object out with a %s that deletes it, or give it another name with values", option.Patches)
	case owner != "" && n.isUninstalled(record.Named(owner)):
		return finding.Stop(code.NotOurs, s.ID, "belongs to installation %s, which is uninstalled", owner).WithRemedy("pass %s to adopt it", option.TakeOwnership)
	case owner != "":
		return finding.Stop(code.NotOurs, s.ID, "belongs to installation %s", owner).
			WithRemedy("%s", leaveItOut)
	case release.Name != "" && !n.isOurApplication(release):
		return finding.Stop(code.NotOurs, s.ID, "belongs to Helm release '%s' in namespace %s, which is not this installation", release.Name, release.Namespace).WithRemedy("%s", leaveItOut)
	case release.Name != "" && release.Name != c.Target().Name && release.Name != s.Component && c.Goal.HasChart():
		return finding.Stop(code.NotOurs, s.ID, "belongs to Helm release '%s'", release.Name).WithRemedy("to take that release over, pass %s %s", option.Name.Is(release.Name), option.TakeOwnership)
	case release.Name != "":
		return finding.Stop(code.NotOurs, s.ID, "belongs to Helm release '%s'", release.Name).WithRemedy("to take that release over, pass %s", option.TakeOwnership)
	}
	return finding.Stop(code.NotOurs, s.ID, "exists and is not part of this installation").WithRemedy("%s", adoptIt)
}

// looksRestored reports whether an object in our namespace is marked by the same bundle in another.
func (c checker) looksRestored(id object.ID, owner record.Installation) bool {
	return owner.Name == c.Installation.Name && id.Namespace == c.Installation.Namespace
}
