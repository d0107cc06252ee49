package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file keeps data attached to the workloads that use it.

// outgoing is a workload as it was before the run.
type outgoing struct {
	id     object.ID
	mounts []object.Mount
	// fate says what becomes of it. It is "" if it goes on.
	fate string
}

func planDetachedClaims(d *draft) {
	if d.isUninstall() || !d.Changes || d.Request.IsUndo {
		return
	}
	var all []outgoing
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.Writes() && s.Event == "" && !s.ID.Traits().RunsToCompletion }) {
		was := outgoing{id: s.ID, mounts: settledMounts(d, s)}
		if s.IsDropped() {
			was.fate = "is deleted"
		}
		all = append(all, was)
	}
	for _, manifest := range d.leftovers {
		if !manifest.Traits().RunsToCompletion {
			all = append(all, outgoing{manifest.ID(), manifest.Mounts(), "is not taken over"})
		}
	}
	for _, manifest := range uninstalledManifests(d) {
		if !manifest.Traits().RunsToCompletion && !manifest.IsHook() {
			all = append(all, outgoing{manifest.ID(), manifest.Mounts(), "was uninstalled"})
		}
	}
	for _, was := range all {
		for _, mount := range was.mounts {
			if !slices.ContainsFunc(d.Steps, func(s *Step) bool { return goesOnMounting(s, was.id, mount) }) {
				reportDetachedClaims(d, was, mount)
			}
		}
	}
}

// uninstalledManifests are those that last ran on the data which an uninstall has left.
func uninstalledManifests(d *draft) []object.Object {
	last := d.History.Completed()
	if last == nil || last.Action != record.Uninstall || last.Ejected {
		return nil
	}
	var manifests []object.Object
	for _, r := range slices.Backward(d.q.EarlierRevisions()) {
		if r.Status == record.Complete && r.Action != record.Uninstall {
			for _, e := range r.Installs().Entries {
				manifests = append(manifests, e.Manifest)
			}
			break
		}
	}
	return manifests
}

// reportDetachedClaims stops a run after which a workload, or its successor, would go on without its data.
func reportDetachedClaims(d *draft, was outgoing, mount object.Mount) {
	cause := fmt.Sprintf("%s goes on without it", was.id)
	isSwitchedOff := false
	if was.fate != "" {
		successor := successorOf(d, was.id, mount)
		isSwitchedOff = successor == nil
		if !isSwitchedOff {
			cause = fmt.Sprintf("%s %s, and %s starts with no data", was.id, was.fate, successor.ID)
		}
	}
	for _, claim := range boundClaims(d, was.id.Namespace, mount) {
		d.detachedClaims = append(d.detachedClaims, claim)
		listed := d.index[claim]
		isAccepted := d.Request.OnDropOf(claim) == request.Keep || d.Request.Skips(finding.LossCheck)
		switch {
		case listed != nil && listed.Action == decide.Delete: // as asked
		case !isSwitchedOff && !isAccepted:
			f := finding.Stop(code.ClaimDetached, claim, "would be mounted by nothing: %s", cause)
			f.Check = finding.LossCheck
			d.Findings = append(d.Findings, f.WithRemedy("keep the old names with values or %s, or move the data; or pass %s to go on, and leave the claim in place",
				option.Patches, option.OnDrop.Is(claim.Ref()+"=keep")))
		case listed == nil:
			d.Findings = append(d.Findings, finding.Notice(code.ClaimDetached, was.id, "leaves its claim '%s' behind, with the data", claim.Name))
		}
	}
}

// settledMounts leaves out the claims that only an unfinished revision has brought, and that the application has never run on.
func settledMounts(d *draft, s *Step) []object.Mount {
	mounts := s.Live.Mounts()
	installed := d.History.Installed()
	if s.Owner != origin.Us || !d.Decider.Ledger.IsUnfinished(s.Live.Mark().Revision) || installed == nil {
		return mounts
	}
	var before []object.Mount
	if e := installed.ByID()[s.ID]; e != nil {
		before = e.Manifest.Mounts()
	}
	return slices.DeleteFunc(mounts, func(m object.Mount) bool { return !slices.ContainsFunc(before, m.IsOfSameClaims) })
}

// goesOnMounting does not count a backup or the like, which only visits the data of a workload that keeps running.
func goesOnMounting(s *Step, user object.ID, was object.Mount) bool {
	onlyVisits := s.ID.Traits().RunsToCompletion || s.ID.Type() == object.CronJob && user.Type() != object.CronJob
	if s.ID.Namespace != user.Namespace || s.Manifest.IsHook() || onlyVisits {
		return false
	}
	return slices.ContainsFunc(s.After().Mounts(), func(now object.Mount) bool {
		isStillUsed := len(now.Paths) > 0 || len(was.Paths) == 0
		return isStillUsed && (now.IsOfSameClaims(was) || now.Covers(was.Claim) || was.Covers(now.Claim) && was.Count <= 1)
	})
}

// successorOf finds a workload that starts with no data, and looks like the one that goes: it runs the same image or,
// in another version, has a new claim in the same place. Without one, a part is switched off.
func successorOf(d *draft, dropped object.ID, was object.Mount) *Step {
	isOtherSource := d.isOtherSource()
	for _, s := range d.StepsWhere(func(s *Step) bool { return s.ChangesPods() && s.Event == "" && s.ID.Namespace == dropped.Namespace }) {
		for _, now := range s.After().Mounts() {
			resembles := overlap(now.Images, was.Images) || isOtherSource && overlap(now.Paths, was.Paths)
			isNew := !slices.ContainsFunc(s.Live.Mounts(), now.IsOfSameClaims)
			if resembles && isNew && len(existingClaims(d, dropped.Namespace, now)) == 0 {
				return s
			}
		}
		for _, now := range s.After().ScratchMounts() {
			if s.Live == nil && overlap(now.Images, was.Images) && overlap(now.Paths, was.Paths) {
				return s
			}
		}
	}
	return nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(word string) bool { return slices.Contains(b, word) })
}

func existingClaims(d *draft, namespace string, mount object.Mount) []object.Object {
	return slices.DeleteFunc(slices.Clone(d.q.Claims(namespace).Items), func(claim object.Object) bool {
		return !mount.Covers(claim.Name()) || claim.Terminating()
	})
}

// boundClaims lists those of a mount that may hold data, and that a pod has now, or will have once it is scaled up from zero.
func boundClaims(d *draft, namespace string, mount object.Mount) []object.ID {
	var ids []object.ID
	if d.q.Claims(namespace).Denied {
		for _, name := range mount.Claims() {
			ids = append(ids, object.NewID(object.Claim, namespace, name))
		}
	}
	for _, claim := range existingClaims(d, namespace, mount) {
		isBound := claim.Str("status", "phase") != "Pending"
		if isBound && (mount.Count == 0 || slices.Contains(mount.Claims(), claim.Name())) {
			ids = append(ids, claim.ID())
		}
	}
	return ids
}
