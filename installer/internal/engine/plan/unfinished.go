package plan

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// This file says whether the installed version has done its work, which a required stop has to.

// Unfinished lists the installed Jobs and rollouts that have yet to finish, and the manifests of the Jobs that have gone.
func (in Input) Unfinished() (running, lost []object.Object) {
	installed := in.History.Installed()
	if installed == nil {
		return nil, nil
	}
	for _, e := range installed.Installs().Entries {
		switch seen := in.Objects[e.Manifest.ID()]; {
		case e.Manifest.IsHook() || seen.Unread != nil:
		case seen.Live == nil && e.Manifest.Traits().RunsToCompletion:
			lost = append(lost, e.Manifest)
		case seen.Live.PodSpecPath() != nil && !hasFinished(seen.Live):
			running = append(running, seen.Live)
		}
	}
	return running, lost
}

// DeletesItself reports whether a Job goes once it has ended, and so leaves no way to tell how.
func DeletesItself(job object.Object) bool { return job.Get("spec", "ttlSecondsAfterFinished") != nil }

// cameFrom is that of the run's revision. It lasts through changed values, patch releases and an uninstall, until the work is seen done.
func cameFrom(d *draft) string {
	from := d.From
	if earlier := d.History.CameFrom(); earlier != "" && mayBeUnfinished(d) {
		from = earlier
	} else if last := d.History.Completed(); last != nil && last.Action == record.Uninstall {
		from = cmp.Or(from, last.Version)
	}
	if !bundle.Newer(d.Goal.Version, from) {
		return ""
	}
	return from
}

func mayBeUnfinished(d *draft) bool {
	running, lost := d.Unfinished()
	return d.History.Installed() == nil || len(running) > 0 || slices.ContainsFunc(lost, func(job object.Object) bool { return !DeletesItself(job) })
}

// hasFinished is true of a rollout that has once been complete, even if a pod has failed since.
func hasFinished(live object.Object) bool {
	isSeen := live.Int("status", "observedGeneration") >= live.Int("metadata", "generation")
	wasAvailable := slices.ContainsFunc(live.Maps("status", "conditions"), func(condition object.Object) bool { return condition["reason"] == "NewReplicaSetAvailable" })
	isAllNew := live.Int("status", "updatedReplicas") == live.Int("status", "replicas")
	return !health.Awaited(live) || health.Of(live).State == health.Ready || isSeen && wasAvailable && isAllNew
}
