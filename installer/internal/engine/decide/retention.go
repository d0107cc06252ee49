package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file says which dropped objects stay.

// stays reports whether a dropped object of ours is left in place. It adds to the step what there is to say of that.
func (r removal) stays(s *Step) bool {
	switch {
	case origin.IsDefaultAccount(s.ID) || s.Removal.Choice == AskedToKeep:
		return true
	case s.Removal.Retention == RetainNothing:
		return false
	case s.Removal.Pinned:
		return true
	case s.Removal.Choice == AskedToDelete:
		return false
	case s.Removal.RequiredBy != (object.ID{}):
		return true
	case s.ID.Traits().Custom && !hasKeepMark(s):
		return r.customResourceStays(s)
	}
	return holdsData(s)
}

func hasKeepMark(s *Step) bool {
	return s.Live.Annotation(object.KeepAnnotation) != "" || s.Live.MarkedKeep() || s.Entry.Manifest.MarkedKeep()
}

// holdsData reports whether deleting an object would lose something that is not the bundle's.
func holdsData(s *Step) bool {
	if s.Removal.Pinned {
		return true
	}
	if keep := s.Live.Annotation(object.KeepAnnotation); keep == "true" || keep == "false" {
		return keep == "true"
	}
	// An adopted object may never have been given its manifest's mark.
	if s.Live.MarkedKeep() || s.Entry.Manifest.MarkedKeep() {
		return true
	}
	// Helm never prunes a hook, so a chart may render one only once, for a password that is needed for good.
	servesForGood := s.Entry.Manifest.IsChartHook() && !s.ID.Traits().RunsAsHook && s.Removal.Retention == RetainNeeded
	return s.ID.Traits().HoldsData && !s.ID.Traits().Custom || holdsOthersKeys(s) || servesForGood
}

func holdsOthersKeys(s *Step) bool {
	if !s.ID.Traits().HoldsKeys || s.Live.IsAccountToken() {
		return false
	}
	manifest := s.Entry.Manifest
	own := object.Keys(manifest.Map("data"), manifest.Map("stringData"), manifest.Map("binaryData"))
	live := object.Keys(s.Live.Map("data"), s.Live.Map("binaryData"))
	return slices.ContainsFunc(live, func(key string) bool { return !slices.Contains(own, key) })
}

// customResourceStays has one deleted unless that could destroy data. Where it could, and no one has said what to do, it stops the run.
func (r removal) customResourceStays(s *Step) bool {
	wasLeft := s.Entry.Left && !s.Entry.Due
	if wasLeft || s.Removal.Custom == KeepAll || holdsData(s) {
		return true
	}
	if s.Removal.Custom == DeleteAll {
		return false
	}
	risk := r.riskToData(s)
	switch {
	case risk == "":
		return false
	case s.Removal.Custom == KeepIfRisky:
		s.Findings = append(s.Findings, finding.Notice(code.MayHoldData, s.ID, "may hold data: %s", risk))
	default:
		f := finding.Stop(code.MayHoldData, s.ID, "is no longer wanted, and deleting it could destroy data: %s", risk)
		s.Findings = append(s.Findings, f.WithRemedy("pass %s or %s", option.OnDrop.Is(s.Name+"=delete"), option.OnDrop.Is(s.Name+"=keep")))
	}
	return true
}

// riskToData says how deleting a custom resource could destroy data, or is "".
func (r removal) riskToData(s *Step) string {
	if finalizers := s.Live.AwaitedFinalizers(); len(finalizers) > 0 {
		return "it has the finalizer " + strings.Join(finalizers, ", ")
	}
	owners := r.q.DataOwners(s.ID.Namespace)
	holder, isOwner := owners.Owns[s.Live.UID()]
	switch {
	case owners.Denied != "":
		return "it cannot be seen what it owns, since " + owners.Denied
	case !isOwner:
		return ""
	case holder.Type() == object.Claim:
		return "it owns " + holder.String()
	}
	return fmt.Sprintf("it owns %s, which mounts a claim", holder)
}
