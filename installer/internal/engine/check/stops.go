package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file sees to it that a required stop counts only once it has run.

// unfinishedStop lists what has yet to finish of the installed version, if the installation has come to that from outside the range
// that the next one upgrades from.
func (c checker) unfinishedStop(next *bundle.Version) []finding.Finding {
	installed := c.History.Installed()
	if !IsAtRequiredStop(c.History, next) {
		return nil
	}
	var unfinished []string
	var found []finding.Finding
	wasAwaited := slices.ContainsFunc(c.History.Revisions, func(r *record.Revision) bool {
		return r.Version == installed.Version && r.Status == record.Complete && r.Waits
	})
	for _, e := range installed.Installs().Entries {
		seen := c.Objects[e.Manifest.ID()]
		if isLostJob := !e.Manifest.IsHook() && e.Manifest.Traits().RunsToCompletion && seen.Live == nil && seen.Unread == nil && !wasAwaited; isLostJob {
			f := finding.Stop(code.StopUnfinished, e.Manifest.ID(), "it belongs to the required stop %s, and has gone before any run saw it succeed", installed.Version)
			// One that deletes itself leaves no way to tell.
			f.Warning = e.Manifest.Get("spec", "ttlSecondsAfterFinished") != nil
			found = append(found, f.WithRemedy("create it again from 'template %s %s'; if it has succeeded, pass %s", option.Version, installed.Version, option.SkipCheck.Is("version")))
		}
		if !e.Manifest.IsHook() && seen.Live != nil && seen.Live.PodSpecPath() != nil && !hasFinished(seen.Live) {
			unfinished = append(unfinished, fmt.Sprintf("%s (%s)", seen.Live.ID(), cmp.Or(health.Of(seen.Live).Message, string(health.Of(seen.Live).State))))
		}
	}
	if len(unfinished) == 0 {
		return found
	}
	f := finding.Stop(code.StopUnfinished, object.ID{}, "version %s is a required stop on the way to %s, and has not finished: %s", installed.Version, next.Name, english.Some(unfinished, namesShown))
	return append(found, f.WithRemedy("'status' shows why; once that is mended, 'install %s %s' waits for it and goes on", option.Upgrade, option.Stepwise))
}

// IsAtRequiredStop reports whether the installation has come to its version from one that a newer one does not upgrade from.
func IsAtRequiredStop(h *record.History, next *bundle.Version) bool {
	installed := h.Installed()
	if installed == nil || next.UpgradeFrom == nil || !bundle.Newer(next.Name, installed.Version) {
		return false
	}
	// An upgrade that has begun has passed the stop, and the live objects are no longer the stop's.
	if slices.ContainsFunc(h.Current(), func(r *record.Revision) bool {
		return r.Number > installed.Number && bundle.Newer(r.Version, installed.Version)
	}) {
		return false
	}
	for _, r := range slices.Backward(h.Listed()) {
		if r.Status != record.Complete || r.Version == installed.Version {
			continue
		}
		before, err := semver.NewVersion(r.Version)
		return err == nil && bundle.Newer(installed.Version, r.Version) && !next.UpgradeFrom.Check(before)
	}
	return false
}

// hasFinished is true of a rollout that has once been complete, even if a pod has failed since.
func hasFinished(live object.Object) bool {
	isSeen := live.Int("status", "observedGeneration") >= live.Int("metadata", "generation")
	wasAvailable := slices.ContainsFunc(live.Maps("status", "conditions"), func(condition object.Object) bool { return condition["reason"] == "NewReplicaSetAvailable" })
	isAllNew := live.Int("status", "updatedReplicas") == live.Int("status", "replicas")
	return !health.Awaited(live) || health.Of(live).State == health.Ready || isSeen && wasAvailable && isAllNew
}
