package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file renders what a plan is decided from. It needs no cluster.

func compile(b *bundle.Bundle, name string) (*render.Source, error) {
	version, err := b.Find(name)
	if err != nil {
		return nil, err
	}
	return render.Compile(version)
}

func renderRequest(in plan.Input, s settings.Settings, once object.Object) render.Request {
	cluster := &render.Cluster{Version: in.API.Version, APIVersions: in.API.APIVersions(), Down: in.API.DownVersions, Namespaced: map[object.Type]bool{}}
	for t, resources := range in.API.Kinds {
		cluster.Namespaced[t] = resources[0].Namespaced
	}
	return render.Request{Name: in.Target().Name, Namespace: in.Target().Namespace, Settings: s, Moment: in.Goal.Moment, Once: once, Cluster: cluster, Now: in.Now}
}

// desire is what the installation is to hold: the source's objects or, without one, those of the model revision.
func desire(in plan.Input, source *render.Source, model *record.Revision) (plan.Desired, error) {
	switch {
	case in.Request.Command == plan.Uninstall:
		return plan.Desired{Once: in.Goal.Once}, nil
	case source == nil:
		desired := plan.FromRecord(model)
		desired.Objects, desired.Once = append(desired.Objects, in.ClusterObjects(model)...), in.Goal.Once
		return desired, nil
	}
	return renderDesired(in, source, in.Goal.Once)
}

func renderDesired(in plan.Input, source *render.Source, once object.Object) (plan.Desired, error) {
	var readsCluster atomic.Bool
	watched := seeing(source, func(o object.Object) object.Object {
		readsCluster.Store(true)
		return o
	})
	release, err := watched.Render(renderRequest(in, in.Goal.Settings, once))
	if err != nil {
		return plan.Desired{}, err
	}
	desired := plan.Desired{
		Objects: release.Objects(), Once: release.Once, Notes: release.Notes, Images: release.Images,
		UnmatchedPatches: release.Unmatched, ReadsCluster: readsCluster.Load(), Provides: source.Version.Provides,
	}
	for _, w := range release.Warnings {
		desired.Findings = append(desired.Findings, renewalWarning(w.Object, w.Text))
	}
	if in.Goal.Settings.Registry != "" {
		desired.Findings = append(desired.Findings, ImagesLeftBehind(release)...)
	}
	return desired, nil
}

// ImagesLeftBehind warns of what looks like an image, in a release that was rendered with a registry, and does not name that.
func ImagesLeftBehind(release *render.Release) []plan.Finding {
	var found []plan.Finding
	for _, o := range release.Objects() {
		for _, image := range release.Unmoved(o) {
			f := plan.Warning(code.ImageNotMoved, o.ID(), "%s looks like an image, and is not moved to the registry", image.Word)
			f.Remedy = "if it is one, copy it there, and name the copy with values or --patch"
			found = append(found, f)
		}
	}
	return found
}

// refine adds to the desired objects what follows from the live ones, and from the previous settings.
func refine(in plan.Input, source *render.Source) (plan.Desired, error) {
	desired, err := settleGenerated(in, source)
	if err != nil {
		return desired, err
	}
	desired.Findings = append(desired.Findings, ageingCertificates(desired, in.Now)...)
	if source == nil {
		return desired, nil
	}
	if source.Chart != nil {
		desired.Findings = append(desired.Findings, heldWarnings(desired.HeldKeys)...)
	}
	desired.Findings = append(desired.Findings, unmovedWarnings(in, source, desired)...)
	// The values that a rollback brings back are older than any edit, and so beat none.
	if in.Request.Command == plan.Install {
		desired = compareValues(in, source, desired)
	}
	return withNote(in, source, keepStanding(in, source, desired)), nil
}

func unmovedWarnings(in plan.Input, source *render.Source, desired plan.Desired) []plan.Finding {
	own := source.Version.Bundle.Namespace
	if own == in.Target().Namespace {
		return nil
	}
	var found []plan.Finding
	for _, o := range desired.Objects {
		if mention := render.Mention(o, own, desired.Objects); mention != "" {
			f := plan.Warning(code.NamespaceNotMoved, o.ID(), "still names namespace %s, in %s", own, mention)
			f.Remedy = "if it means this installation, correct it with values or --patch"
			found = append(found, f)
		}
	}
	return found
}

// settleGenerated gives the generated values their final form.
func settleGenerated(in plan.Input, source *render.Source) (desired plan.Desired, err error) {
	if source == nil {
		return in.Desired, nil
	}
	if in.Request.Approval != nil {
		return asApproved(in, source)
	}
	if in, err = withValuesOfWholeRun(in, source); err != nil {
		return desired, err
	}
	if desired, err = spareLiveValues(in, source); err != nil {
		return desired, err
	}
	if desired, err = holdHelmsValues(in, source, desired); err != nil {
		return desired, err
	}
	return regenerate(in, source, desired)
}

func compareValues(in plan.Input, source *render.Source, desired plan.Desired) plan.Desired {
	found, copied := reviewValues(in, source, desired)
	desired.Findings, desired.CopiedDefaults = append(desired.Findings, found...), copied

	// Rendering the previous settings shows which fields the operator's new ones change.
	latest, installed := in.History.Latest(), in.History.Installed()
	if latest != nil && !latest.Settings.Equal(in.Goal.Settings) {
		desired.OldValues = renderLeniently(in, source, latest.Settings, desired.Once)
		desired.OldValuesRefused = desired.OldValues == nil
	}
	if installed != nil && !installed.Settings.Equal(latest.Settings) {
		desired.InstalledValues = renderLeniently(in, source, installed.Settings, desired.Once)
	}
	return desired
}

// renderLeniently renders other settings than the run's. It returns nil if the version cannot.
func renderLeniently(in plan.Input, source *render.Source, s settings.Settings, once object.Object) map[object.ID]object.Object {
	req := renderRequest(in, s, once)
	req.Lenient = true
	release, refusal := source.Render(req)
	if refusal != nil {
		return nil
	}
	return byID(release.Objects())
}

func byID(objects []object.Object) map[object.ID]object.Object {
	index := make(map[object.ID]object.Object, len(objects))
	for _, o := range objects {
		index[o.ID()] = o
	}
	return index
}

// answerFromBundle answers the questions about other versions, and returns those that are left for the cluster.
func answerFromBundle(b *bundle.Bundle, in plan.Input, questions []plan.Question) (answers plan.Answers, left []plan.Question, err error) {
	answers = in.Answers.Clone()
	for _, question := range questions {
		q, aboutBundle := question.(plan.EarlierVersions)
		if !aboutBundle {
			left = append(left, question)
			continue
		}
		versions, err := earlierVersions(b, in, q.Only)
		if err != nil {
			return answers, nil, fmt.Errorf("--from-version: %w", err)
		}
		answers.EarlierVersions = &versions
	}
	return answers, left, nil
}

// earlierVersions renders the version that is named, or else all that take the run's settings.
func earlierVersions(b *bundle.Bundle, in plan.Input, only string) ([]adopt.Version, error) {
	names := b.VersionNames()
	if only != "" {
		names = []string{only}
	}
	in.Goal.Moment = nil // a chart is rendered as it was for a first install
	var versions []adopt.Version
	for _, name := range names {
		source, err := compile(b, name)
		var earlier plan.Desired
		if err == nil {
			earlier, err = renderDesired(in, source, in.Desired.Once)
		}
		if err == nil {
			versions = append(versions, adopt.Version{Name: source.Version.Name, Objects: earlier.Objects})
		} else if only != "" {
			return nil, err
		}
	}
	return versions, nil
}
