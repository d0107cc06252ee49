package plan

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// decideRemoval decides on an object that the record lists and the bundle does not.
func (d *decider) decideRemoval(s *Step) {
	s.Verb, s.Quiet = LeftInPlace, s.Recorded.Left && d.Request.Command != Uninstall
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
	case !d.ours(s.Live):
		s.Foreign = true
	case d.Request.Purge || !d.stays(s):
		s.Verb, s.Quiet = Deleted, false
		d.countLosses(s)
	}
}

// stays reports whether deleting an object would lose something that is not the bundle's.
func (d *decider) stays(s *Step) bool {
	if s.ID == d.homeID() {
		return true // it holds the record
	}
	if keep := s.Live.Annotation(object.KeepAnnotation); keep == "true" || keep == "false" {
		return keep == "true"
	}
	return s.ID.Traits().HoldsData || holdsOthersKeys(s)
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
		s.Losses = []Loss{{Kind: LostObject}}
	default:
		d.countDeletedEdits(s)
	}
}

// countDeletedEdits counts the edits whose editor is known. The others may be the server's work.
func (d *decider) countDeletedEdits(s *Step) {
	var paths []string
	for _, edit := range merge.Edits(s.Recorded.Base(), s.Live, s.Recorded.Editors) {
		if edit.Editor != "" {
			s.Losses = append(s.Losses, Loss{Kind: DeletedEdit, Path: edit.Path, Value: edit.Live})
			paths = append(paths, edit.Path)
		}
	}
	if len(paths) > 0 && d.Request.Command != Uninstall {
		s.warn(code.EditsDeleted, "is no longer in the bundle, and is deleted with your edits of %s", strings.Join(paths, ", "))
	}
}

// OwnedLeftovers lists the objects that the run leaves in place, and that the garbage collector
// would delete along with an owner.
func (p *Plan) OwnedLeftovers(owner object.Object) []*Step {
	var owned []*Step
	for _, i := range p.ownedLeftovers {
		if p.Steps[i].Live.OwnedBy(owner.UID()) {
			owned = append(owned, &p.Steps[i])
		}
	}
	return owned
}
