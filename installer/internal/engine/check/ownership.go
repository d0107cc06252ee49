package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// ownership stops at an object that exists and is not ours.
func (c checker) ownership(context.Context) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, s := range c.Steps {
		if s.Reason == decide.NotOurs && !s.IsDropped() {
			found = append(found, c.notOurs(s))
		}
	}
	return found, nil
}

func (c checker) notOurs(s *plan.Step) finding.Finding {
	owner, release := s.Live.Mark().Install, adopt.ReleaseOf(s.Live).Name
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
	case owner != "":
		return finding.Stop(code.NotOurs, s.ID, "belongs to installation %s", owner).
			WithRemedy("uninstall that one and pass %s, or leave the object out with a %s that deletes it", option.TakeOwnership, option.Patches)
	case release != "":
		return finding.Stop(code.NotOurs, s.ID, "belongs to Helm release '%s'", release).WithRemedy("%s", adoptIt)
	}
	return finding.Stop(code.NotOurs, s.ID, "exists and is not part of this installation").WithRemedy("%s", adoptIt)
}

// looksRestored reports whether an object in our namespace is marked by the same bundle in another.
func (c checker) looksRestored(id object.ID, owner record.Installation) bool {
	return owner.Name == c.Installation.Name && id.Namespace == c.Installation.Namespace
}
