package check

import (
	"context"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file holds the checks against a second copy of the application.

// otherNames stops a first install that was given no name, if the namespace has the application under another.
func (c checker) otherNames(ctx context.Context) ([]finding.Finding, error) {
	isFirst := c.Request.Command == request.Install && c.History.Active() == nil && (c.Partner == nil || c.Partner.History.Active() == nil)
	if !isFirst || !c.Request.HasDefaultName || c.Goal.Imported != nil || c.Plan.Home().Live == nil && c.Plan.Home().Writes() {
		return nil, nil
	}
	target := c.Target()
	stop := func(what, name, more string) ([]finding.Finding, error) {
		f := finding.Stop(code.InstalledElsewhere, object.ID{}, "namespace %s has %s as %s '%s', and this run would install a second copy", target.Namespace, c.Goal.Bundle, what, name)
		return []finding.Finding{f.WithRemedy("pass %s%s for that one, or %s for a second copy", option.Name.Is(name), more, option.Name.Is(target.Name))}, nil
	}
	others, err := record.NewStore(c.client, target).Others(ctx, target.Namespace)
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		// One that cannot be read is no reason to stop.
		if h, err := record.NewStore(c.client, other).Heads(ctx); err == nil && h.Active() != nil && h.Active().Bundle == c.Goal.Bundle {
			return stop("installation", other.Name, "")
		}
	}
	if !c.Goal.HasChart() || c.Goal.Adopts && len(c.HelmReleases) > 0 {
		return nil, nil
	}
	for _, release := range adopt.ReleasesOf(ctx, c.client, target.Namespace, c.Goal.Bundle) {
		if release != target.Name {
			return stop("Helm release", release, " "+option.TakeOwnership.String())
		}
	}
	return nil, nil
}

// elsewhere warns of an upgrade that is about to install a second copy, as when -n was forgotten.
func (c checker) elsewhere(ctx context.Context) ([]finding.Finding, error) {
	meansToUpgrade := c.Request.Command == request.Install && c.Request.Upgrade && c.Scope == ""
	findsNothing := c.History.Latest() == nil && !c.Goal.Adopts
	if !meansToUpgrade || !findsNothing {
		return nil, nil
	}
	const most = 10
	others, _ := record.NewStore(c.client, c.Installation).Namesakes(ctx) // few may look into every namespace
	namespaces := make([]string, min(len(others), most))
	_ = parallel.Each(len(namespaces), most, func(i int) error {
		if h, err := record.NewStore(c.client, others[i]).Heads(ctx); err == nil && h.Active() != nil {
			namespaces[i] = others[i].Namespace
		}
		return nil
	})
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool { return namespace == "" })
	if len(namespaces) == 0 {
		return nil, nil
	}
	f := finding.Warning(code.InstalledElsewhere, object.ID{}, "%s is installed in namespace %s, and this run installs a second copy in %s",
		c.Installation.Name, strings.Join(namespaces, ", "), c.Installation.Namespace)
	f.Remedy = "to upgrade that one, pass " + option.Namespace.Is(namespaces[0])
	return []finding.Finding{f}, nil
}
