package plan

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// decideRemoval decides on an object that the record lists and the bundle does not.
func (d *decider) decideRemoval(s *Step) {
	s.Verb, s.Quiet = LeftInPlace, s.Recorded.Left && d.Request.Command != Uninstall || d.isNote(s.ID)
	deniedSight := s.Unread != nil && s.Unread.Forbidden
	groupIsDown := !s.Served && d.API.Down[s.ID.Group]
	gone := s.Live == nil && s.Journal == nil
	going := s.Live.Terminating() && !d.Request.Purge
	switch {
	case deniedSight && !s.ID.Traits().HoldsData:
		s.Verb = Deleted // for the permissions check to report
	case s.Unread != nil || groupIsDown:
		// It is not known to be gone, so it stays tracked.
	case gone || going:
		s.Verb, s.Quiet = UpToDate, true
	case s.Live == nil:
		s.Verb, s.Quiet = Deleted, false // by a replacement that was cut off
	case !d.belongsToUs(s.Live):
		s.Foreign = true
	case isDefaultAccount(s.ID):
	case d.Request.Purge || !d.stays(s):
		s.Verb, s.Quiet = Deleted, d.isNote(s.ID)
		s.OwnsClaims = !d.Request.Purge && d.ownsClaims(s)
		d.countLosses(s)
		d.spareIfInUse(s)
	}
}

// stays reports whether deleting an object would lose something that is not the bundle's.
func (d *decider) stays(s *Step) bool {
	if s.ID == d.homeID() {
		return true // it holds the record
	}
	if d.Scope == record.ClusterScope && d.byPartner(s.Live) && s.ID.Traits().HoldsKeys {
		return true // only a record that the namespace's users can write says whose keys it holds
	}
	if keep := s.Live.Annotation(object.KeepAnnotation); keep == "true" || keep == "false" {
		return keep == "true"
	}
	// An adopted object may never have been given its manifest's mark.
	if s.Live.MarkedKeep() || s.Recorded.Manifest.MarkedKeep() {
		return true
	}
	// Helm never prunes a hook, so a chart may render one only once, for a password that is needed for good.
	servesForGood := s.Recorded.Manifest.IsChartHook() && !s.ID.Traits().RunsAsHook && d.Request.Command != Uninstall
	return s.ID.Traits().HoldsData || holdsOthersKeys(s) || servesForGood
}

func holdsOthersKeys(s *Step) bool {
	if !s.ID.Traits().HoldsKeys || s.Live.IsAccountToken() {
		return false
	}
	manifest := s.Recorded.Manifest
	own := object.Keys(manifest.Map("data"), manifest.Map("stringData"), manifest.Map("binaryData"))
	live := object.Keys(s.Live.Map("data"), s.Live.Map("binaryData"))
	return slices.ContainsFunc(live, func(key string) bool { return !slices.Contains(own, key) })
}

// countLosses notes what goes with a live object that is deleted. A purge may yet spare it.
func (d *decider) countLosses(s *Step) {
	switch {
	case d.Request.Purge && isDefinition(s.ID):
		d.purgeDefinition(s)
	case d.Request.Purge && isNamespace(s.ID):
		d.purgeNamespace(s)
	case s.ID.Traits().HoldsData || d.stays(s):
		s.Losses = []Loss{{Kind: LostObject, Asked: true}}
	default:
		d.countDeletedEdits(s)
	}
}

// countDeletedEdits counts the edits whose editor is known. The others may be the server's work.
func (d *decider) countDeletedEdits(s *Step) {
	var paths []string
	for _, edit := range merge.Edits(s.Recorded.Base(), s.Live, s.Recorded.Editors) {
		if edit.Editor != "" {
			s.Losses = append(s.Losses, Loss{Kind: DeletedEdit, Asked: true, Path: edit.Path, Value: edit.Live})
			paths = append(paths, edit.Path)
		}
	}
	if len(paths) > 0 {
		why := "is no longer in the bundle, and "
		if d.Request.Command == Uninstall {
			why = ""
		}
		s.warn(code.EditsDeleted, "%sis deleted with your edits of %s", why, strings.Join(paths, ", "))
	}
}

// countContents completes the loss of an object that holds others.
func (d *decider) countContents(s *Step, loss Loss, contents ContentsAnswer) {
	for _, item := range contents.Items {
		if loss.Count++; !d.isOwn(item) {
			loss.others++
		}
	}
	loss.Asked = true
	s.Losses = []Loss{loss}
	if contents.Denied != "" {
		s.Findings = append(s.Findings, Finding{
			Code: code.MissingRight, Object: s.ID, Cause: "what goes with it cannot be counted: " + contents.Denied, Remedy: "ask for a role that grants it",
		})
	}
}

func (b *basis) isOwn(item Item) bool {
	return b.tracked[item.ID] && b.belongsToUs(object.Object{}.WithMark(item.Mark))
}

// ownsClaims reports whether claims would be deleted along with a StatefulSet, or may be.
func (d *decider) ownsClaims(s *Step) bool {
	if !s.Live.DeletesClaims() || len(s.Live.ClaimTemplates()) == 0 {
		return false
	}
	claims := d.contents(s.ID, kube.Claims.In(s.ID.Namespace))
	return claims.Denied != "" || slices.ContainsFunc(claims.Items, func(claim Item) bool { return slices.Contains(claim.Owners, s.Live.UID()) })
}

// DroppedDependents lists the objects that the bundle no longer holds, and that the garbage collector
// would delete along with an owner, though they may have to stay.
func (p *Plan) DroppedDependents(owner object.Object) []*Step {
	var owned []*Step
	for _, i := range p.droppedDependents {
		if p.Steps[i].Live.OwnedBy(owner.UID()) {
			owned = append(owned, &p.Steps[i])
		}
	}
	return owned
}
