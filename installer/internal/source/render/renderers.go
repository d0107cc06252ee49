package render

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/chart"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// runRenderers joins what the renderers make, in their order. Each sees the values that those before it generated.
func (s *Source) runRenderers(ctx context.Context, req Request) (renderer.Output, error) {
	all := renderer.Output{}
	in := renderer.Input{
		Name: cmp.Or(req.Name, s.Version.Bundle.Name), Moment: settings.FirstInstall(), Integers: req.Integers,
		Namespace: req.Namespace, Values: req.Values, Defaults: s.defaults, Generated: req.Generated,
		Cluster: req.Cluster, Lookup: req.Lookup, Mirror: req.Mirror(), Lenient: req.Lenient, SkipCRDs: req.SkipCRDs, ClockAhead: req.ClockAhead,
		Now: cmp.Or(req.Now, time.Now()).UTC(),
	}
	if req.Moment != nil {
		in.Moment = *req.Moment
	}
	for _, r := range s.renderers {
		out, err := r.Render(ctx, in)
		if err != nil {
			return renderer.Output{}, err
		}
		if all.Size += out.Size; all.Size > document.MaxBytes {
			return renderer.Output{}, s.Version.TooLarge()
		}
		for _, m := range out.Manifests {
			// A chart is told its namespace, and means any other one that it names.
			if _, isChart := r.(*chart.Chart); !isChart {
				m.Object = moveNamespace(m.Object, s.Version.Bundle.Namespace, req.Namespace)
			}
			if _, isPlain := r.(*plainFiles); isPlain && m.Object.Type() == object.CRD {
				in.Defined = append(in.Defined, m.Object.DefinedAPIVersions()...)
			}
			all.Manifests = append(all.Manifests, m)
		}
		all.Outdated = append(all.Outdated, out.Outdated...)
		all.Notes = strings.TrimSpace(all.Notes + "\n\n" + out.Notes)
		all.Generated, in.Generated = out.Generated, out.Generated
		all.Images = append(all.Images, out.Images...)
	}
	return all, nil
}
