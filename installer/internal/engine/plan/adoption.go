package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// This file takes over objects that another tool has installed.

// prepareAdoption finds the bases of the objects that the run takes over. It returns nil if there are none.
func (p *Plan) prepareAdoption(subjects []Subject) (*record.Adoption, []Question, error) {
	if !p.Goal.Adopts {
		return nil, nil, nil
	}
	d := &decider{Plan: p, inquiry: inquiry{answers: p.Answers}}
	taken, used := d.takenObjects(subjects)
	if len(d.open) > 0 {
		return nil, d.open, nil
	}
	releases, err := d.helmReleases(used, len(taken) > 0)
	if err != nil || len(taken) == 0 {
		return nil, d.open, err
	}
	if p.sources = d.findSources(releases, taken); len(d.open) > 0 {
		return nil, d.open, nil
	}
	p.Goal.From = cmp.Or(p.Goal.From, p.assumedVersion())
	runsAlready := slices.ContainsFunc(taken, func(o object.Object) bool { return o.PodSpecPath() != nil })
	if p.Goal.Action == record.Install && runsAlready {
		p.Goal.Action = record.Upgrade // its install hooks are past
	}
	p.warnOfLeftovers()
	p.warnOfOtherManagers(taken)
	p.warnOfUnknownVersion(taken)
	// A later run that finishes the adoption could no longer recognise a half-upgraded application.
	return &record.Adoption{FromVersion: p.sources.Version.Name}, nil, nil
}

func (d *decider) findSources(releases []adopt.Stored, taken []object.Object) *adopt.Sources {
	sources := adopt.NewSources(releases)
	if d.Goal.Imported != nil && d.Goal.FromVersion == "" {
		sources.TrustHelm()
		return sources
	}
	switch versions := askList(&d.inquiry, d.answers.EarlierVersions, EarlierVersions{Only: d.Goal.FromVersion}); {
	case len(d.open) > 0:
	case d.Goal.FromVersion != "":
		sources.Assume(versions[0])
	default:
		sources.Recognise(versions, taken, d.liveObject)
	}
	return sources
}

// assumedVersion is the version that the operator has named. One that was only recognised allows
// and forbids nothing, unless the run changes it.
func (p *Plan) assumedVersion() string {
	if p.Goal.FromVersion == "" && (!p.Request.Upgrade || p.sources.Version.Name == p.Goal.Version) {
		return ""
	}
	return p.sources.Version.Name
}

// liveObject is an object of the snapshot. known is false for one that was not read.
func (b *basis) liveObject(id object.ID) (live object.Object, known bool) {
	seen, read := b.Objects[id]
	return seen.Live, read && seen.Unread == nil
}

// takenObjects lists the live objects that need adoption, and all that the run may write.
func (d *decider) takenObjects(subjects []Subject) (taken, used []object.Object) {
	for _, subject := range subjects {
		s := &Step{Subject: subject, Observed: d.Objects[subject.ID]}
		if s.Live == nil || s.Manifest == nil {
			continue
		}
		s.Recorded = d.entryOf(s.ID, s.Live)
		if d.decideOwnership(s); s.Shared {
			continue
		}
		used = append(used, s.Live)
		if !isNamespace(s.ID) && (d.needsAdoption(s) || d.olderThanRecord(s)) {
			taken = append(taken, s.Live)
		}
	}
	return taken, used
}

// helmReleases reads the releases that objects name, and notes those that Helm still lists.
func (d *decider) helmReleases(objects []object.Object, needed bool) ([]adopt.Stored, error) {
	var all []adopt.Stored
	asked := map[adopt.Release]bool{}
	for _, live := range objects {
		release := adopt.ReleaseOf(live)
		if release.Name == "" || release.Namespace == "" || asked[release] {
			continue
		}
		asked[release] = true
		answer, _ := ask(&d.inquiry, d.answers.HelmReleases, release, HelmRelease{release})
		if answer.Problem != "" && needed && d.Goal.FromVersion == "" {
			return nil, fmt.Errorf("reading Helm release '%s': %s; name the installed version with --from-version", release.Name, answer.Problem)
		}
		if answer.Stored.Storage.Release != "" {
			all, d.HelmReleases = append(all, answer.Stored), append(d.HelmReleases, answer.Stored.Storage)
		}
	}
	return all, nil
}

// adoptedOrigin is what an object came from, if the record does not say.
func (d *decider) adoptedOrigin(s *Step) origin {
	if d.sources == nil {
		return origin{}
	}
	if d.isFromFolder(s.Live) {
		return origin{base: unversionedBase(s)}
	}
	base, vendors := d.sources.Base(s.Live)
	if base == nil {
		return origin{}
	}
	// A keep mark that is live stays, and one that is not is no edit of the operator's.
	base = base.WithAnnotation(object.KeepAnnotation, "").WithAnnotation(object.HelmPolicyAnnotation, "")
	if vendors {
		return origin{base: base}
	}
	return origin{base: merge.WithoutSettings(base, s.Manifest, shape.Of(s.Manifest, d.definitionOf(s.Subject))), unsure: true}
}

// warnOfLeftovers names the objects of the old installation that nothing will look after.
func (p *Plan) warnOfLeftovers() {
	for _, id := range p.sources.Objects() {
		id.Namespace = cmp.Or(id.Namespace, p.Target().Namespace)
		isKnown := func(id object.ID) bool { return p.tracked[id] || slices.Contains(p.otherHalf, id) }
		if !isKnown(id) && !isKnown(object.NewID(id.Type(), "", id.Name)) {
			p.Findings = append(p.Findings, Warning(code.NotAdopted, id,
				"was part of the old installation and is not in this version, so it is neither adopted nor deleted; delete it if it is not needed"))
		}
	}
}

func (p *Plan) warnOfOtherManagers(taken []object.Object) {
	var managers []string
	for _, live := range taken {
		if manager := adopt.ManagerOf(live); manager != "" && !slices.Contains(managers, manager) {
			managers = append(managers, manager)
			f := Warning(code.StillManaged, live.ID(), "is managed by %s, which would undo this run", manager)
			f.Remedy = "take the application out of it first, in a way that does not delete the objects"
			p.Findings = append(p.Findings, f)
		}
	}
}

// warnOfUnknownVersion says what the merge goes by, if none of the bundle's versions is the one that runs.
func (p *Plan) warnOfUnknownVersion(taken []object.Object) {
	var unsure, baseless []object.Object
	for _, live := range taken {
		switch base, vendors := p.sources.Base(live); {
		case isHook(live) || len(live.HelmHooks()) > 0 || p.ours(live) || p.isFromFolder(live):
		case base == nil:
			baseless = append(baseless, live)
		case !vendors:
			unsure = append(unsure, live)
		}
	}
	warn := func(objects []object.Object, consequence string) {
		if len(objects) > 0 {
			f := Warning(code.NoBase, object.ID{}, "no base was found among this installer's versions for %s, such as %s, %s",
				english.Count(len(objects), "object"), objects[0].ID(), consequence)
			f.Remedy = "if it holds the version that is installed, name that with --from-version"
			p.Findings = append(p.Findings, f)
		}
	}
	warn(unsure, "so site fields, volumes and Secrets stay as they are, and all else that changes is listed")
	warn(baseless, "and no record of what was applied, so every difference is a conflict")
}

// noteFoundState puts a revision before one that adopts a whole application, so that a rollback can return to it.
func (p *Plan) noteFoundState(draft *record.Revision) {
	notedAlready := slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return r.Found != nil && r.Status != record.Complete })
	if draft.Adoption == nil || p.History.Installed() != nil || notedAlready {
		return
	}
	for i := range p.Steps {
		if s := &p.Steps[i]; s.Manifest != nil && s.Result.Edited != nil {
			draft.Adoption.Found = append(draft.Adoption.Found, record.Entry{
				Manifest: s.Result.Base, AsFound: s.Result.Edited, Editors: s.Editors(), Unsure: s.origin.unsure,
			})
		}
	}
	if len(draft.Adoption.Found) > 0 {
		draft.Found = &record.FoundState{Number: draft.Number, Version: cmp.Or(draft.Adoption.FromVersion, p.Goal.From, record.UnknownVersion)}
		draft.Number++
	}
}
