package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file sees to it that a required stop counts only once it has run.

// unfinishedStop lists what has yet to finish of the installed version, if the installation has come to that from outside the range
// that the next one upgrades from.
func (c checker) unfinishedStop(next *bundle.Version) []finding.Finding {
	if !IsAtRequiredStop(c.History, next) {
		return nil
	}
	stop := c.History.Completed()
	if stop.Action == record.Uninstall {
		f := finding.Stop(code.StopUnfinished, object.ID{}, "version %s is a required stop on the way to %s, and was uninstalled before it had finished with the data", stop.Version, next.Name)
		return []finding.Finding{f.WithRemedy("'install %s %s' runs it again and goes on", option.Upgrade, option.Stepwise)}
	}
	var found []finding.Finding
	running, lost := c.Unfinished()
	for _, job := range lost {
		f := finding.Stop(code.StopUnfinished, job.ID(), "it belongs to the required stop %s, and has gone before any run saw it succeed", stop.Version)
		f.Warning = plan.DeletesItself(job)
		found = append(found, f.WithRemedy("create it again from 'template %s %s'; if it has succeeded, pass %s", option.Version, stop.Version, option.SkipCheck.Is("version")))
	}
	if len(running) == 0 {
		return found
	}
	var unfinished []string
	for _, live := range running {
		unfinished = append(unfinished, fmt.Sprintf("%s (%s)", live.ID(), cmp.Or(health.Of(live).Message, string(health.Of(live).State))))
	}
	f := finding.Stop(code.StopUnfinished, object.ID{}, "version %s is a required stop on the way to %s, and has not finished: %s", stop.Version, next.Name, english.Some(unfinished, namesShown))
	return append(found, f.WithRemedy("'status' shows why; once that is mended, 'install %s %s' waits for it and goes on", option.Upgrade, option.Stepwise))
}

// IsAtRequiredStop reports whether the installation has come to its version from one that a newer one does not upgrade from, and no run has waited since.
func IsAtRequiredStop(h *record.History, next *bundle.Version) bool {
	stop := h.Completed()
	if stop == nil || !bundle.Newer(next.Name, stop.Version) || stop.Action == record.Uninstall && !leftData(stop) {
		return false
	}
	// An upgrade that has begun has passed the stop, and the live objects are no longer the stop's.
	hasPassed := slices.ContainsFunc(h.Current(), func(r *record.Revision) bool { return bundle.Newer(r.Version, stop.Version) })
	_, isTooOld := tooOldFor(next, h.CameFrom())
	return !hasPassed && isTooOld && bundle.Newer(stop.Version, h.CameFrom())
}
