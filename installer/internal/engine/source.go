package engine

import (
	"fmt"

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
	cluster := &render.Cluster{Version: in.API.Version, Namespaced: map[object.Type]bool{}}
	for t, resources := range in.API.Kinds {
		cluster.Namespaced[t] = resources[0].Namespaced
		for _, r := range resources {
			apiVersion := r.GVK.GroupVersion().String()
			cluster.APIVersions = append(cluster.APIVersions, apiVersion, apiVersion+"/"+t.Kind)
		}
	}
	return render.Request{Namespace: in.Installation.Namespace, Settings: s, Once: once, Cluster: cluster}
}

// desire is what the installation is to hold: the source's objects or, without one, those of the model revision.
func desire(in plan.Input, source *render.Source, model *record.Revision) (plan.Desired, error) {
	switch {
	case in.Request.Command == plan.Uninstall:
		return plan.Desired{Once: in.Goal.Once}, nil
	case source == nil:
		return plan.Desired{Objects: plan.ObjectsOf(model), FromRecord: true, Once: in.Goal.Once}, nil
	}
	return renderDesired(in, source, in.Goal.Once)
}

func renderDesired(in plan.Input, source *render.Source, once object.Object) (plan.Desired, error) {
	release, err := source.Render(renderRequest(in, in.Goal.Settings, once))
	if err != nil {
		return plan.Desired{}, err
	}
	return plan.Desired{
		Objects: release.Objects(), Once: release.Once, Notes: release.Notes, Images: release.Images, UnmatchedPatches: release.Unmatched,
	}, nil
}

// refine adds to the desired objects what follows from the live ones, and from the previous settings.
func refine(in plan.Input, source *render.Source) (plan.Desired, error) {
	if source == nil {
		return in.Desired, nil
	}
	desired, err := spareLiveValues(in, source)
	if err != nil {
		return desired, err
	}
	// Rendering the previous settings shows which fields the operator's new ones change.
	if installed := in.History.Installed(); installed != nil && !installed.Settings.Equal(in.Goal.Settings) {
		req := renderRequest(in, installed.Settings, desired.Once)
		req.Lenient = true
		if old, refusal := source.Render(req); refusal == nil {
			desired.OldValues = byID(old.Objects())
		} else {
			desired.OldValuesRefused = true
		}
	}
	return desired, nil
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
		q, aboutBundle := question.(plan.EarlierVersion)
		if !aboutBundle {
			left = append(left, question)
			continue
		}
		source, err := compile(b, q.Version)
		if err != nil {
			return answers, nil, fmt.Errorf("--from-version: %w", err)
		}
		earlier, err := renderDesired(in, source, in.Desired.Once)
		if err != nil {
			return answers, nil, err
		}
		answers.EarlierVersions[q.Version] = plan.VersionAnswer{Name: source.Version.Name, Objects: earlier.Objects}
	}
	return answers, left, nil
}
