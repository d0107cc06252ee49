package render

import (
	"maps"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// runRenderers joins what the renderers make, in their order. Each sees the values that those before it generated.
func (s *Source) runRenderers(req Request) (renderer.Output, error) {
	all := renderer.Output{Once: object.Object{}}
	maps.Copy(all.Once, req.Once)
	in := renderer.Input{
		Namespace: req.Namespace, Values: req.Values, Defaults: s.defaults, Once: all.Once,
		Cluster: req.Cluster, Registry: req.Registry, Lenient: req.Lenient, ClockAhead: req.ClockAhead,
	}
	for _, r := range s.renderers {
		out, err := r.Render(in)
		if err != nil {
			return renderer.Output{}, err
		}
		if all.Size += out.Size; all.Size > document.MaxBytes {
			return renderer.Output{}, s.Version.TooLarge()
		}
		all.Manifests = append(all.Manifests, out.Manifests...)
		all.Notes = strings.TrimSpace(all.Notes + "\n\n" + out.Notes)
		maps.Copy(all.Once, out.Once)
		all.Fresh = append(all.Fresh, out.Fresh...)
		all.Images = append(all.Images, out.Images...)
	}
	return all, nil
}
