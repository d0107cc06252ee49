package plan

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/option"
)

// This file keeps data attached to the workloads that use it, and their claims as large as they ask for.

func planClaims(d *draft) {
	if d.isUninstall() || !d.Changes {
		return
	}
	for _, s := range d.where(func(s *Step) bool { return s.Writes() && s.Event == "" && s.Live.PodSpecPath() != nil }) {
		if !d.Request.Skips(finding.LossCheck) && !d.Request.IsUndo {
			stopAtDetachedClaims(d, s)
		}
		planGrowth(d, s)
	}
}

// stopAtDetachedClaims stops a run after which a workload, or its successor, would go on without its data.
func stopAtDetachedClaims(d *draft, s *Step) {
	if s.ID.Traits().RunsAsHook && s.ID.Traits().RunsToCompletion {
		return
	}
	for _, mount := range settledMounts(d, s) {
		if slices.ContainsFunc(d.Steps, func(other *Step) bool { return goesOnMounting(other, s.ID.Namespace, mount) }) {
			continue
		}
		var cause string
		if s.IsDropped() {
			successor := successorOf(d, s, mount)
			if successor == nil {
				continue
			}
			cause = fmt.Sprintf("%s is deleted, and %s starts on a new, empty claim", s.ID, successor.ID)
		} else {
			cause = fmt.Sprintf("%s goes on without it", s.ID)
		}
		for _, claim := range boundClaims(d, s, mount) {
			isDeletedAsAsked := d.index[claim] != nil && d.index[claim].Action == decide.Delete
			if isDeletedAsAsked || d.Request.OnDropOf(claim) == request.Keep {
				continue
			}
			f := finding.Stop(code.ClaimDetached, claim, "would be mounted by nothing: %s", cause)
			f.Check = finding.LossCheck
			d.Findings = append(d.Findings, f.WithRemedy("keep the old names with values or %s, or move the data; or pass %s to go on, and leave the claim in place",
				option.Patches, option.OnDrop.Is(claim.Ref()+"=keep")))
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

func goesOnMounting(s *Step, namespace string, was object.Mount) bool {
	if s.ID.Namespace != namespace || s.Manifest.IsHook() || s.ID.Traits().RunsToCompletion {
		return false
	}
	return slices.ContainsFunc(s.After().Mounts(), func(now object.Mount) bool {
		isStillUsed := len(now.Paths) > 0 || len(was.Paths) == 0
		return isStillUsed && (now.IsOfSameClaims(was) || now.Covers(was.Claim) || was.Covers(now.Claim) && was.Count <= 1)
	})
}

// successorOf finds a workload that gets a new claim, and looks like the one that is dropped: it runs the same
// image or, in another version, keeps its data in the same place. With neither, one part is switched off and another on.
func successorOf(d *draft, dropped *Step, was object.Mount) *Step {
	latest := d.History.Latest()
	isOtherSource := latest == nil || d.From != d.Goal.Version || !latest.IsOf(d.Goal.Version, d.Goal.Source)
	for _, s := range d.where(func(s *Step) bool { return s.ChangesPods() && s.Event == "" && s.ID.Namespace == dropped.ID.Namespace }) {
		for _, now := range s.After().Mounts() {
			resembles := overlap(now.Images, was.Images) || isOtherSource && overlap(now.Paths, was.Paths)
			isNew := !slices.ContainsFunc(s.Live.Mounts(), now.IsOfSameClaims)
			if resembles && isNew && len(existingClaims(d, s, now)) == 0 {
				return s
			}
		}
	}
	return nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(word string) bool { return slices.Contains(b, word) })
}

func existingClaims(d *draft, s *Step, mount object.Mount) []object.Object {
	return slices.DeleteFunc(slices.Clone(d.q.Claims(s.ID.Namespace).Items), func(claim object.Object) bool {
		return !mount.Covers(claim.Name()) || claim.Terminating()
	})
}

// boundClaims lists those of a mount that may hold data, and that a pod has now, or will have once it is scaled up from zero.
func boundClaims(d *draft, s *Step, mount object.Mount) []object.ID {
	var ids []object.ID
	if d.q.Claims(s.ID.Namespace).Denied {
		for _, name := range mount.Claims() {
			ids = append(ids, object.NewID(object.Claim, s.ID.Namespace, name))
		}
	}
	for _, claim := range existingClaims(d, s, mount) {
		isBound := claim.Str("status", "phase") != "Pending"
		if isBound && (mount.Count == 0 || slices.Contains(mount.Claims(), claim.Name())) {
			ids = append(ids, claim.ID())
		}
	}
	return ids
}

// planGrowth has a StatefulSet's claims grow with their templates. That comes before the StatefulSet
// is replaced, so that a run which is cut off leaves the difference for the next one to see.
func planGrowth(d *draft, s *Step) {
	for _, template := range s.After().Maps("spec", "volumeClaimTemplates") {
		size := template.ClaimBytes()
		hasGrown := slices.ContainsFunc(s.Live.Maps("spec", "volumeClaimTemplates"), func(old object.Object) bool {
			return old.Name() == template.Name() && old.ClaimBytes() < size
		})
		if !hasGrown {
			continue
		}
		if d.q.Claims(s.ID.Namespace).Denied {
			f := finding.Stop(code.MissingRight, s.ID, "its claims are to grow, and you may not list them")
			d.Findings = append(d.Findings, f.WithRemedy("ask for a role that grants it"))
		}
		for _, claim := range existingClaims(d, s, s.Live.MountOfTemplate(template.Name())) {
			if claim.ClaimBytes() < size {
				growClaim(d, op.GrowClaim{Step: &s.Step, Claim: claim, Size: fmt.Sprint(template.Get("spec", "resources", "requests", "storage"))})
			}
		}
	}
}

func growClaim(d *draft, grow op.GrowClaim) {
	s, name := grow.Step, grow.Claim.Name()
	switch answer := d.q.Growth(grow.Claim.ID(), grow.Size); {
	case answer.Refusal == "" || answer.Denied: // the permissions check names a missing right
		d.growths = append(d.growths, grow)
		d.Findings = append(d.Findings, finding.Notice(code.ClaimGrows, s.ID, "its claim '%s' grows to %s", name, grow.Size))
	case answer.IsImpossible:
		f := finding.Warning(code.ClaimCannotGrow, s.ID, "its claim '%s' stays at its size: %s", name, answer.Refusal)
		d.Findings = append(d.Findings, f.WithRemedy("move its data to a larger one, if it needs the room"))
	default:
		f := finding.Stop(code.Refused, s.ID, "its claim '%s' may not grow to %s: %s", name, grow.Size, answer.Refusal)
		d.Findings = append(d.Findings, f.WithRemedy("have that allowed, or keep the old size with values or %s", option.Patches))
	}
}

func scheduleGrowths(w *scheduler) {
	for _, grow := range w.growths {
		w.add(slot{stage: stage.MakeWay}, grow)
	}
}
