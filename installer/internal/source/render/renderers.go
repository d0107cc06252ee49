package render

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// runParts joins what the parts render, in their order. Each sees the values that those before it generated, and the kinds that they define.
func (s *Source) runParts(ctx context.Context, parts []Part, req Request) (renderer.Output, error) {
	all := renderer.Output{Generated: req.Generated.OnlyFor(func(component string) bool {
		return slices.ContainsFunc(parts, func(p Part) bool {
			return p.Component == component && !p.IsProvided && (p.Chart != nil || len(parts) == 1)
		})
	})}
	var defined []string
	for _, p := range parts {
		if p.IsProvided {
			continue
		}
		in := p.input(req)
		in.Generated, in.Defined = all.Generated, slices.Clip(defined)
		before := len(all.Manifests)
		// What one part lacks says nothing of the next.
		if err := p.run(ctx, in, req.Namespace, &all); err != nil && req.missing == nil {
			return renderer.Output{}, p.inComponent(err)
		}
		for _, m := range all.Manifests[before:] {
			if m.Object.Type() == object.CRD {
				defined = append(defined, m.Object.DefinedAPIVersions()...)
			}
		}
	}
	return all, nil
}

func (p Part) input(req Request) renderer.Input {
	runInfo := settings.FirstInstall()
	if req.RunInfo != nil {
		runInfo = req.RunInfo.Of(p.Component)
	}
	return renderer.Input{
		Component: p.Component, Name: p.Name, Namespace: p.Namespace, RunInfo: runInfo, Values: p.Values, Integers: p.integers, Defaults: p.defaults,
		Cluster: req.Cluster, Lookup: req.Lookup, Mirror: req.Mirror(), Lenient: req.Lenient, Missing: req.missing, IsSketch: req.isSketch, SkipCRDs: req.SkipCRDs, ClockAhead: req.ClockAhead,
		Now: cmp.Or(req.Now, time.Now()).UTC(),
	}
}

// run adds what the part's renderers make. home is the installation's namespace.
func (p Part) run(ctx context.Context, in renderer.Input, home string, all *renderer.Output) error {
	if in.Missing != nil {
		in.Missing.AddOf(p.schema, in.ValuesKey(), values.Resolve(p.defaults, p.Values))
	}
	if err := p.schema.Check(values.Resolve(p.defaults, p.Values)); err != nil && !in.Lenient {
		return err
	}
	for _, r := range p.renderers {
		out, err := r.Render(ctx, in)
		if err != nil {
			return err
		}
		all.Size += out.Size
		if all.Size > document.MaxBytes {
			return p.Version.TooLarge()
		}
		for _, m := range out.Manifests {
			// A chart is told its namespace, and means any other one that it names.
			if _, isChart := r.(*chart.Chart); isChart {
				m.IsOfTemplate, m.File = p.Chart.IsTemplate(m.File), p.inBundle(m.File)
			} else {
				m.Object = moveNamespace(m.Object, p.Version.Bundle.Namespace, home)
				m.Object = moveNamespace(m.Object, cmp.Or(p.declaredNamespace, p.Namespace), p.Namespace)
			}
			if _, isPlain := r.(*plainFiles); isPlain && m.Object.Type() == object.CRD {
				in.Defined = append(in.Defined, m.Object.DefinedAPIVersions()...)
			}
			m.Component = p.Component
			all.Manifests = append(all.Manifests, m)
		}
		all.Outdated = append(all.Outdated, out.Outdated...)
		all.Notes = strings.TrimSpace(all.Notes + "\n\n" + out.Notes)
		all.Generated, in.Generated = out.Generated, out.Generated
		all.Images = append(all.Images, out.Images...)
	}
	all.Images = append(all.Images, p.Version.Images...)
	return nil
}

// inBundle names a file of a component's chart by its place in the bundle, since two components may have one chart.
func (p Part) inBundle(file string) string {
	if p.Component == "" || p.Chart == nil {
		return file
	}
	if inside, isInside := strings.CutPrefix(file, p.Chart.Name+"/"); isInside && !strings.HasPrefix(file, p.Version.Dir) {
		return path.Join(p.Version.Chart, inside)
	}
	return file
}

func (p Part) inComponent(err error) error {
	if fault, is := errors.AsType[*document.Error](err); is && p.Component != "" {
		return document.Position{File: p.inBundle(fault.File), Line: fault.Line}.Errorf("%s", fault.Message)
	}
	return err
}

// withNamespaces adds that of each component, unless a part holds it.
func withNamespaces(manifests []document.Manifest, parts []Part, home string) []document.Manifest {
	exists := sets.New(home)
	for _, m := range manifests {
		if m.Object.ID().IsNamespace() {
			exists.Insert(m.Object.Name())
		}
	}
	for _, p := range parts {
		if !p.IsProvided && !exists.Has(p.Namespace) {
			exists.Insert(p.Namespace)
			manifests = append(manifests, document.Manifest{Object: object.BareNamespace(p.Namespace), Component: p.Component, Position: document.Position{File: bundle.MetadataFile}})
		}
	}
	return manifests
}
