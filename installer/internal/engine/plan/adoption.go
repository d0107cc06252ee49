package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file takes over objects that another tool has installed.

// prepareAdoption finds the bases of the objects that the run takes over.
func prepareAdoption(d *draft) error {
	if !d.Goal.Adopts {
		return nil
	}
	d.Decider.Releases[0] = ownRelease(d)
	taken, used := takenObjects(d)
	if d.q.IsOpen() {
		return nil
	}
	releases, err := helmReleases(d, used, len(taken) > 0)
	if err != nil {
		return err
	}
	rewritten := map[object.ID]bool{}
	for _, s := range writtenByHelm(d) {
		if adopt.NewSources(releases).Applied(s.ID) {
			rewritten[s.ID], taken = true, append(taken, d.Objects[s.ID].Live)
		}
	}
	if len(taken) == 0 {
		for _, release := range d.Goal.Imports {
			noteLeftovers(d, adopt.NewSources([]adopt.Stored{*release.Stored}))
		}
		return nil
	}
	sources := findSources(d, releases, taken, len(rewritten) > 0)
	if d.q.IsOpen() {
		return nil
	}
	d.Decider.Adoption = origin.Adoption{Sources: sources, OfChart: d.Goal.HasChart(), Rewritten: rewritten}
	d.From = cmp.Or(d.From, assumedVersion(d, sources))
	runsAlready := slices.ContainsFunc(taken, func(o object.Object) bool { return o.PodSpecPath() != nil })
	if d.Goal.Action == record.Install && runsAlready && len(d.Goal.Imports) == 0 {
		d.Goal.Action = record.Upgrade // its install hooks are past
	}
	noteLeftovers(d, sources)
	d.Findings = slices.Concat(d.Findings, otherManagers(taken), unknownVersion(d, taken))
	// A later run that finishes the adoption could no longer recognise a half-upgraded application.
	d.adoption = &record.Adoption{FromVersion: sources.Version.Name, Charts: foundCharts(d)}
	return nil
}

// foundCharts are those that differ from the run's own. An eject after a rollback to the found state needs them.
func foundCharts(d *draft) map[string]*record.Chart {
	charts := map[string]*record.Chart{}
	for component, release := range d.Goal.Imports {
		if archive, _ := object.Decode(release.Archive); archive["metadata"] != nil && !release.OnlyTakesOver {
			charts[component] = &record.Chart{Outline: object.Object{"metadata": archive["metadata"], "values": archive["values"]}, Values: release.Values}
		}
	}
	return charts
}

// takenObjects lists the live objects that need adoption, and all that the run may write.
func takenObjects(d *draft) (taken, used []object.Object) {
	subjects := slices.DeleteFunc(slices.Clone(d.hooks), func(s decide.Subject) bool { return !s.ID.Traits().RunsAsHook })
	for _, s := range d.Steps {
		subjects = append(subjects, s.Subject)
	}
	for _, subject := range subjects {
		s := &decide.Step{Subject: subject, Observed: d.Objects[subject.ID]}
		if s.Live == nil || s.IsDropped() {
			continue
		}
		s.Provenance = d.Decider.Ledger.Provenance(s.ID, s.Manifest, s.Live)
		if d.Decider.IsShared(&d.q, s) || d.Decider.IsOfOtherRelease(s) {
			continue
		}
		used = append(used, s.Live)
		needsBase := s.IsUnaccounted() || s.Agreement == origin.OlderThanRecord
		if needsBase && !s.ID.IsNamespace() {
			taken = append(taken, s.Live)
		}
	}
	return taken, used
}

// helmReleases reads the releases that objects name, and notes those that Helm still lists.
func helmReleases(d *draft, objects []object.Object, areNeeded bool) ([]adopt.Stored, error) {
	var all []adopt.Stored
	asked := map[adopt.Release]bool{}
	for _, component := range slices.Sorted(maps.Keys(d.Goal.Imports)) {
		release := *d.Goal.Imports[component].Stored
		all, d.HelmReleases, asked[release.Release] = append(all, release), append(d.HelmReleases, release), true
	}
	for _, live := range objects {
		release := adopt.ReleaseOf(live)
		if release.Name == "" || release.Namespace == "" || asked[release] {
			continue
		}
		asked[release] = true
		answer := d.q.HelmRelease(release)
		if answer.Problem != "" && areNeeded && d.Goal.FromVersion == "" {
			return nil, fmt.Errorf("reading Helm release '%s': %s; name the installed version with %s", release.Name, answer.Problem, option.FromVersion)
		}
		if answer.Stored.Storage.Release != "" {
			all = append(all, answer.Stored)
		}
		// Another release goes on with the objects that it has left.
		if answer.Stored.Storage.Release != "" && (d.Decider.IsOwn(release) || d.IsSameApplication(answer.Stored) && release.Namespace == d.Target().Namespace) {
			d.HelmReleases = append(d.HelmReleases, answer.Stored)
		}
	}
	return all, nil
}

func findSources(d *draft, releases []adopt.Stored, taken []object.Object, helmIsBack bool) *adopt.Sources {
	sources := adopt.NewSources(releases)
	if (len(d.Goal.Imports) > 0 || helmIsBack) && d.Goal.FromVersion == "" {
		sources.TrustHelm()
		sources.Assume(adopt.Version{Objects: d.Desired.HelmsRender})
		return sources
	}
	versions := d.q.EarlierVersions(d.Goal.FromVersion)
	switch {
	case d.q.IsOpen():
	case d.Goal.FromVersion != "":
		sources.Assume(versions[0])
	default:
		sources.Recognise(versions, taken, func(id object.ID) (live object.Object, known bool) {
			seen, isRead := d.Objects[id]
			return seen.Live, isRead && seen.Unread == nil
		})
	}
	return sources
}

// assumedVersion is the version that the operator has named. One that was only recognised allows
// and forbids nothing, unless the run changes it.
func assumedVersion(d *draft, sources *adopt.Sources) string {
	changesIt := d.Request.Upgrade && sources.Version.Name != d.Goal.Version
	if d.Goal.FromVersion == "" && !changesIt {
		return ""
	}
	return sources.Version.Name
}

// noteLeftovers names the objects of the old installation that nothing will look after.
func noteLeftovers(d *draft, sources *adopt.Sources) {
	inherited := map[object.ID]bool{}
	for _, e := range d.Desired.Inherited {
		inherited[e.Manifest.ID()] = true
	}
	isKnown := func(id object.ID) bool {
		return d.Decider.Inventory.Tracks(id) || inherited[id] || slices.Contains(d.otherHalf, id)
	}
	for _, manifest := range sources.Objects() {
		manifest = manifest.With(cmp.Or(manifest.Namespace(), d.Target().Namespace), "metadata", "namespace")
		id := manifest.ID()
		if isKnown(id) || isKnown(object.NewID(id.Type(), "", id.Name)) {
			continue
		}
		d.leftovers = append(d.leftovers, manifest)
		d.Findings = append(d.Findings, finding.Warning(code.NotAdopted, id,
			"was part of the old installation and is not in this version, so it is neither adopted nor deleted; delete it if it is not needed"))
	}
}

func otherManagers(taken []object.Object) []finding.Finding {
	var managers []string
	var found []finding.Finding
	for _, live := range taken {
		if manager := adopt.ManagerOf(live); manager != "" && !slices.Contains(managers, manager) {
			f := finding.Warning(code.StillManaged, live.ID(), "is managed by %s, which would undo this run", manager)
			managers, found = append(managers, manager), append(found, f.WithRemedy("take the application out of it first, in a way that does not delete the objects"))
		}
	}
	return found
}

// unknownVersion says what the merge goes by, if none of the bundle's versions is the one that runs.
func unknownVersion(d *draft, taken []object.Object) []finding.Finding {
	var foreign, baseless []object.Object
	adoption := d.Decider.Adoption
	for _, live := range taken {
		base, isVendors := adoption.Sources.Base(live)
		isHook := live.IsHook() || len(live.HelmHooks()) > 0
		switch {
		case isHook || d.Decider.Ledger.IsOurs(live.Mark()) || d.Decider.Ledger.IsCopy(live) || adoption.IsFromCRDsFolder(live):
		case base == nil:
			baseless = append(baseless, live)
		case !isVendors:
			foreign = append(foreign, live)
		}
	}
	var found []finding.Finding
	warn := func(objects []object.Object, consequence string) {
		if len(objects) > 0 {
			f := finding.Warning(code.NoBase, object.ID{}, "no base was found among this installer's versions for %s, such as %s, %s",
				english.Count(len(objects), "object"), objects[0].ID(), consequence)
			found = append(found, f.WithRemedy("if it holds the version that is installed, name that with %s", option.FromVersion))
		}
	}
	warn(foreign, "so site fields, volumes and Secrets stay as they are, and all else that changes is listed")
	warn(baseless, "and no record of what was applied, so every difference is a conflict")
	return found
}

// noteFoundState puts a revision before one that adopts a whole application, so that a rollback can return to it.
func noteFoundState(d *draft, revision *record.Revision) {
	isNoted := slices.ContainsFunc(d.History.Current(), func(r *record.Revision) bool { return r.Found != nil && r.Status != record.Complete })
	if d.adoption == nil || d.History.Installed() != nil || isNoted {
		return
	}
	for _, s := range d.Steps {
		if e := s.Removal.Inherited; e != nil && s.Action == decide.Delete {
			d.adoption.Found = append(d.adoption.Found, record.Entry{Component: s.Component, Manifest: e.Manifest, AsFound: e.Manifest})
		}
		if !s.IsDropped() && s.Result.Edited != nil {
			// A hook stays one, though Helm has not marked it as we do.
			asHook := func(o object.Object) object.Object {
				return o.WithAnnotation(object.ChartHookAnnotation, s.Manifest.Annotation(object.ChartHookAnnotation))
			}
			d.adoption.Found = append(d.adoption.Found, record.Entry{
				Component: s.Component, Manifest: asHook(s.Result.Base), AsFound: asHook(s.Result.Edited), Editors: s.Editors(), IsForeign: s.Base.IsForeign,
			})
		}
	}
	if len(d.adoption.Found) > 0 {
		revision.Found = &record.FoundState{Number: revision.Number, Version: cmp.Or(d.adoption.FromVersion, d.From, record.UnknownVersion)}
		revision.Number++
	}
}
