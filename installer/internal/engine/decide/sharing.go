package decide

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about objects that are someone else's, to be used as they are or to stop at.

// IsShared reports whether a wanted object is used as it is. It adds to the step what there is to say of that.
func (d *Decider) IsShared(q *snapshot.Inquiry, s *Step) bool {
	switch {
	case s.ID.IsNamespace():
		return isSharedNamespace(s)
	case s.ID.IsCRD() && s.Owner == origin.Stranger:
		return d.usesOthersDefinition(s)
	case !d.isInUseElsewhere(q, s):
		return false
	case s.ID.IsCRD():
		if lacking := crd.Lacks(s.Live, s.Manifest); len(lacking) > 0 && !d.SkipsCRDs {
			f := finding.Stop(code.SharedCRDOutdated, s.ID, "belongs to installation %s, whose definition lacks %s", s.Live.Mark().Install, english.Some(lacking, fieldsShown))
			f.Check = finding.OwnershipCheck
			s.Findings = append(s.Findings, f.WithRemedy("upgrade that one, or pass %s to use it as it is; if that one is uninstalled, pass %s", option.SkipCRDs, option.TakeOwnership))
		}
		return true
	case d.Takes == TakesUnowned:
		f := finding.Stop(code.NotOurs, s.ID, "belongs to installation %s, which is still installed", s.Live.Mark().Install)
		f.Check = finding.OwnershipCheck
		s.Findings = append(s.Findings, f.WithRemedy("leave the object out with a %s that deletes it, or give it another name with values", option.Patches))
	}
	return false
}

const fieldsShown = 3

// IsOwn reports whether a release is that of one of the application's parts.
func (d *Decider) IsOwn(release adopt.Release) bool { return slices.Contains(d.Releases, release) }

// IsOfOtherRelease reports whether an object is that of a Helm release which the run may not take objects from.
func (d *Decider) IsOfOtherRelease(s *Step) bool {
	release := adopt.ReleaseOf(s.Live)
	return s.Owner == origin.Stranger && d.Takes != TakesAny && release.Name != "" && !d.IsOwn(release)
}

// usesOthersDefinition reports whether a CRD that no installation has marked is used as it is. If it will not do, it stops the run.
func (d *Decider) usesOthersDefinition(s *Step) bool {
	lacking := crd.Lacks(s.Live, s.Manifest)
	mayAdopt := d.Takes != TakesNothing && !d.IsOfOtherRelease(s)
	switch {
	case d.SkipsCRDs && (!mayAdopt || !d.IsOwn(adopt.ReleaseOf(s.Live))):
		return true
	case len(lacking) == 0 && mayAdopt:
		// One that has more, and that no release lists, is from a later version of someone else's.
		return d.HasChart && adopt.ReleaseOf(s.Live).Name == "" && len(crd.Lacks(s.Manifest, s.Live)) > 0 && !d.wasInstalledByHelm(s)
	case len(lacking) == 0:
		return true
	case mayAdopt:
		return false
	}
	f := finding.Stop(code.NotOurs, s.ID, "exists and is not part of this installation, and it lacks %s", english.Some(lacking, fieldsShown))
	f.Check, f.Remedy = finding.OwnershipCheck, fmt.Sprintf("pass %s to use it as it is, or %s to upgrade it", option.SkipCRDs, option.TakeOwnership)
	if release := adopt.ReleaseOf(s.Live); release.Name != "" && !d.IsOwn(release) {
		f.Cause = fmt.Sprintf("belongs to Helm release '%s' in namespace %s, whose definition lacks %s", release.Name, release.Namespace, english.Some(lacking, fieldsShown))
		f.Remedy = fmt.Sprintf("have that release upgraded, or pass %s to use it as it is", option.SkipCRDs)
	}
	s.Findings = append(s.Findings, f)
	return true
}

// wasInstalledByHelm reports whether a CRD is just as the crds folder of the release that is taken over has it.
func (d *Decider) wasInstalledByHelm(s *Step) bool {
	return slices.ContainsFunc(d.HelmsManifests, func(o object.Object) bool { return o.ID() == s.ID && crd.Same(o, s.Live) })
}

// isInUseElsewhere reports whether an object bears the mark of another installation that is installed, or may be.
func (d *Decider) isInUseElsewhere(q *snapshot.Inquiry, s *Step) bool {
	if s.Owner != origin.OtherInstallation {
		return false
	}
	if d.Takes == TakesNothing {
		return true
	}
	other := q.OtherRecord(record.Named(s.Live.Mark().Install))
	if other.History == nil {
		return true
	}
	// A copy that was restored into another namespace bears the mark of an installation that does not list it.
	return other.History.Active() != nil && other.History.Lists(s.ID)
}

// isSharedNamespace uses a namespace that exists, or may, as it is. None is ever adopted, so that
// our mark on one means that we created it.
func isSharedNamespace(s *Step) bool {
	isSomeoneElses, mayExist := s.Live != nil && !s.IsOurs(), s.Unread != nil
	s.Unread = nil
	return isSomeoneElses || mayExist || s.Want == Borrowed
}
