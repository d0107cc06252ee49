package plan

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/render"
)

// spareLiveValues sees to it that a newly generated value overwrites no live one. Where the
// value stands alone in a Secret or a ConfigMap, the live one is stored in its place, so that all
// that uses it agrees. Where it is part of a text, that text stays as it is.
func (p *Plan) spareLiveValues(source *render.Source, release *render.Release) (*render.Release, error) {
	if len(release.Fresh) == 0 {
		return release, nil
	}
	liveValues := map[string]string{}
	p.eachLiveKey(func(s *Step, key, rendered, live string) {
		if liveValues[rendered] = live; s.ID.Type() == object.Secret {
			plainRendered, _ := base64.StdEncoding.DecodeString(rendered)
			if plainLive, _ := base64.StdEncoding.DecodeString(live); utf8.Valid(plainLive) {
				liveValues[string(plainRendered)] = string(plainLive)
			}
		}
	})
	if len(liveValues) == 0 {
		return release, nil
	}
	once, recovered := release.Once.Clone(), release.Once.Clone()
	for _, key := range release.Fresh {
		once[key] = object.MapLeaves(once[key], func(v any) any {
			if text, ok := v.(string); ok && text != "" && liveValues[text] != "" {
				return liveValues[text]
			}
			return v
		})
		if recovered[key] = once[key]; object.Equal(once[key], release.Once[key]) {
			delete(recovered, key)
		}
	}
	req := p.renderRequest(p.Revision.Settings)
	req.Once = once
	release, err := source.Render(req)
	if err != nil {
		return nil, err
	}
	for _, o := range release.Objects() {
		if s := p.byID[o.ID()]; s != nil {
			s.Manifest = o
		}
	}
	// Generating the rest once more shows which texts hold them.
	req.Once = recovered
	other, err := source.Render(req)
	if err != nil {
		return nil, err
	}
	again := map[object.ID]object.Object{}
	for _, o := range other.Objects() {
		again[o.ID()] = o
	}
	p.eachLiveKey(func(s *Step, key, rendered, _ string) {
		if twin := again[s.ID]; twin != nil && dataOf(twin).Str(key) != rendered {
			s.held = append(s.held, key)
		}
	})
	return release, nil
}

func dataOf(o object.Object) object.Object { return shape.Of(o, nil).Normalize(o).Map("data") }

// eachLiveKey visits the data keys that have one value in the manifest and another in the cluster.
func (p *Plan) eachLiveKey(visit func(s *Step, key, rendered, live string)) {
	for _, s := range p.Steps {
		if t := s.ID.Type(); s.Live == nil || s.Manifest == nil || t != object.Secret && t != object.ConfigMap {
			continue
		}
		data := dataOf(s.Manifest)
		for _, key := range object.Keys(data) {
			if live := s.Live.Str("data", key); live != "" && live != data.Str(key) {
				visit(s, key, data.Str(key), live)
			}
		}
	}
}

// holdGenerated makes the bundle seem not to have changed the held keys, so that their live values stay.
func holdGenerated(in merge.Input, held []string) merge.Input {
	if len(held) == 0 {
		return in
	}
	next := in.Shape.Normalize(in.New)
	in.Base, in.OldValues = in.Shape.Normalize(in.Base), nil
	for _, key := range held {
		if in.Base == nil || in.Reset {
			next = next.With(in.Live.Get("data", key), "data", key)
		} else {
			in.Base = in.Base.With(next.Get("data", key), "data", key)
		}
	}
	in.New = next
	return in
}
