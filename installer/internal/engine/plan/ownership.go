package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// decideOwnership finds out whether a live object is someone else's, to be used as it is or to stop at.
func (d *decider) decideOwnership(s *Step) {
	switch {
	case isNamespace(s.ID):
		d.shareNamespace(s)
	case !d.inUseElsewhere(s.Live):
	case isDefinition(s.ID):
		shareDefinition(s)
	case d.Goal.Adopts && !d.Request.Skips(OwnershipCheck):
		s.Findings = append(s.Findings, Finding{
			Code: code.NotOurs, Check: OwnershipCheck, Object: s.ID,
			Cause:  "belongs to installation " + s.Live.Mark().Install + ", which is still installed",
			Remedy: "uninstall that one first, or leave the object out with a --patch that deletes it",
		})
	}
}

// inUseElsewhere reports whether an object bears the mark of another installation that is installed, or may be.
func (d *decider) inUseElsewhere(live object.Object) bool {
	owner := live.Mark().Install
	if owner == "" || d.ours(live) {
		return false
	}
	if !d.Goal.Adopts {
		return true
	}
	other, _ := d.otherRecord(record.Named(owner))
	return other.History == nil || other.History.Active() != nil
}

// needsAdoption reports whether an object exists that the record does not account for.
func (b *basis) needsAdoption(s *Step) bool {
	switch {
	case s.Live == nil || s.Shared:
		return false
	case b.ours(s.Live):
		return s.Recorded == nil
	}
	return s.Live.Mark().Install != "" || !b.wasWritten(s.ID)
}

// wasWritten reports whether the record gives us an object that has lost its mark. It also lists
// objects that we have never written: hooks that did not run, and what an unfinished revision did not reach.
func (b *basis) wasWritten(id object.ID) bool {
	completed := b.History.Completed()
	if completed == nil {
		return false
	}
	e := b.entries[completed.Number][id]
	return e != nil && !isHook(e.Manifest)
}

// baseOf is the manifest that the live object came from, or nil, and who was known to have edited it.
func (d *decider) baseOf(s *Step, adopting bool) (object.Object, map[string]string) {
	switch {
	case d.inherited(s):
		return s.Live.With(s.Recorded.Manifest["metadata"], "metadata"), nil
	case !adopting && s.Recorded != nil:
		return s.Recorded.Base(), s.Recorded.Editors
	case isNamespace(s.ID):
		return bareNamespace(s.ID.Name), nil // ours, from a run that ended before it had a record
	}
	if e := d.entryInAnotherGroup(s); e != nil {
		return e.Manifest, e.Editors
	}
	if d.sources == nil {
		return nil, nil
	}
	return d.sources.Base(s.Live), nil
}

// entryInAnotherGroup finds the entry of an object that is reached through two groups, as Ingress once was.
func (d *decider) entryInAnotherGroup(s *Step) *record.Entry {
	if !d.ours(s.Live) {
		return nil
	}
	for id, e := range d.entries[s.Live.Mark().Revision] {
		if id.Group = s.ID.Group; id == s.ID {
			return e
		}
	}
	return nil
}

// prepareAdoption finds the bases of the objects that the run takes over. It returns nil if there are none.
func (p *Plan) prepareAdoption(subjects []Subject) (*record.Adoption, []Question, error) {
	if !p.Goal.Adopts {
		return nil, nil, nil
	}
	d := &decider{Plan: p, inquiry: inquiry{answers: p.Answers}}
	taken := d.takenObjects(subjects)
	if len(taken) == 0 || len(d.open) > 0 {
		return nil, d.open, nil
	}
	sources, err := d.findSources(taken)
	if err != nil || len(d.open) > 0 {
		return nil, d.open, err
	}
	p.sources = sources
	p.warnOfLeftovers()
	p.Goal.From = cmp.Or(p.Goal.From, p.Answers.EarlierVersions[p.Goal.FromVersion].Name)
	runsAlready := slices.ContainsFunc(taken, func(o object.Object) bool { return o.PodSpecPath() != nil })
	if p.Goal.Action == record.Install && runsAlready {
		p.Goal.Action = record.Upgrade // its install hooks are past
	}
	return &record.Adoption{FromVersion: p.Goal.FromVersion}, nil, nil
}

// takenObjects lists the live objects that need adoption, and notes the Helm releases that objects still name.
func (d *decider) takenObjects(subjects []Subject) []object.Object {
	var taken []object.Object
	for _, subject := range subjects {
		s := &Step{Subject: subject, Observed: d.Objects[subject.ID]}
		s.Recorded = d.entryOf(s.ID, s.Live)
		if s.Manifest != nil {
			d.decideOwnership(s)
		}
		if release := adopt.ReleaseOf(s.Live); release.Name != "" && !s.Shared && !slices.Contains(d.HelmReleases, release) {
			d.HelmReleases = append(d.HelmReleases, release)
		}
		if s.Manifest != nil && !isNamespace(s.ID) && d.needsAdoption(s) {
			taken = append(taken, s.Live)
		}
	}
	return taken
}

func (d *decider) findSources(taken []object.Object) (*adopt.Sources, error) {
	var given VersionAnswer
	var stored []object.Object
	if version := d.Goal.FromVersion; version != "" {
		given, _ = ask(&d.inquiry, d.answers.EarlierVersions, version, EarlierVersion{version})
	}
	asked := map[adopt.Release]bool{}
	for _, live := range taken {
		release := adopt.ReleaseOf(live)
		if release.Name == "" || release.Namespace == "" || asked[release] {
			continue
		}
		asked[release] = true
		answer, _ := ask(&d.inquiry, d.answers.HelmReleases, release, HelmRelease{release})
		if answer.Problem != "" && d.Goal.FromVersion == "" {
			return nil, fmt.Errorf("reading Helm release '%s': %s; name the installed version with --from-version", release.Name, answer.Problem)
		}
		stored = append(stored, answer.Manifests...)
	}
	return adopt.NewSources(stored, given.Objects), nil
}

// warnOfLeftovers names the objects of the old installation that nothing will look after.
func (p *Plan) warnOfLeftovers() {
	for _, id := range p.sources.Objects() {
		id.Namespace = cmp.Or(id.Namespace, p.Installation.Namespace)
		if !p.tracked[id] && !p.tracked[object.NewID(id.Type(), "", id.Name)] {
			p.Findings = append(p.Findings, Warning(code.NotAdopted, id,
				"was part of the old installation and is not in this version, so it is neither adopted nor deleted; delete it if it is not needed"))
		}
	}
}
