// Package render turns one version of a bundle into the objects to install. It runs the version's
// renderers, then takes every object through one pass: namespace, patches, images and validation.
package render

import (
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/templates"
	"github.com/davit/davit/installer/internal/source/values"
)

// Request is one rendering.
type Request struct {
	Namespace string
	settings.Settings
	// Once holds the values generated on earlier runs.
	Once object.Object
	// Cluster is nil when there is none to ask.
	Cluster *Cluster
	// Lenient renders values that the schema, required or fail would refuse, as far as that goes.
	Lenient bool
	// ClockAhead moves the time that templates see, to show what depends on it.
	ClockAhead time.Duration
}

// Cluster is what rendering needs to know of the target.
type Cluster = renderer.Cluster

// Release is a rendered version.
type Release struct {
	Manifests []document.Manifest
	Notes     string
	// Images are named as they were before any move to a mirror.
	Images []imageref.Ref
	// Declared are those among them that bundle.yaml or the image function names.
	Declared []imageref.Ref
	// NotImages are the manifests that have, in an image's place, text that is no reference.
	NotImages []document.Manifest
	// Once is the request's, with the values generated now, whose keys are in Fresh.
	Once  object.Object
	Fresh []string
	// Unmatched are the patches that name no object.
	Unmatched []object.Object
}

// Objects is the release's objects, in file order.
func (r *Release) Objects() []object.Object {
	objects := make([]object.Object, len(r.Manifests))
	for i, m := range r.Manifests {
		objects[i] = m.Object
	}
	return objects
}

// Source is a version, parsed and ready to render any number of times.
type Source struct {
	Version *bundle.Version
	Files   bundle.Files

	renderers []renderer.Renderer
	defaults  object.Object
	schema    *values.Schema
}

// Compile reads and parses a version. It needs no cluster.
func Compile(v *bundle.Version) (*Source, error) {
	files, err := v.Files()
	if err != nil {
		return nil, err
	}
	s := &Source{Version: v, Files: files}
	var plain, templated renderer.Renderer
	err = parallel.All(
		func() (err error) {
			plain, err = parsePlainFiles(v.Bundle, files.Literal)
			return err
		},
		func() (err error) {
			templated, err = templates.Parse(v, files)
			return err
		},
		s.parseValues,
	)
	if err != nil {
		return nil, err
	}
	s.renderers = []renderer.Renderer{plain, templated}
	return s, nil
}

func (s *Source) parseValues() error {
	b := s.Version.Bundle
	if s.Files.Values != "" {
		text, err := b.ReadText(s.Files.Values)
		if err != nil {
			return err
		}
		if s.defaults, err = document.Mapping(s.Files.Values, []byte(text)); err != nil {
			return err
		}
	}
	if s.Files.Schema == "" {
		return nil
	}
	text, err := b.ReadText(s.Files.Schema)
	if err == nil {
		s.schema, err = values.NewSchema(s.Files.Schema, text)
	}
	return err
}

// Render makes the release.
func (s *Source) Render(req Request) (*Release, error) {
	resolved := values.Resolve(s.defaults, req.Values)
	if err := s.schema.Check(resolved); err != nil && !req.Lenient {
		return nil, err
	}
	out, err := s.runRenderers(req)
	if err != nil {
		return nil, err
	}
	r := &Release{Manifests: out.Manifests, Notes: out.Notes, Once: out.Once, Fresh: out.Fresh}
	if err := s.place(r, req); err != nil {
		return nil, err
	}
	if err := r.patch(req.Patches, s.Version.Bundle.Namespace, req.Namespace); err != nil {
		return nil, err
	}
	for i, m := range r.Manifests {
		r.Manifests[i].Object = m.Object.AsManifest()
	}
	if err := r.relocateImages(req.Settings, slices.Concat(s.Version.Images, out.Images)); err != nil {
		return nil, err
	}
	return r, s.validate(r.Manifests)
}

func (s *Source) validate(manifests []document.Manifest) error {
	switch {
	case len(manifests) == 0:
		return document.Position{File: s.Version.Dir}.Errorf("the version is empty: it has no objects")
	case len(manifests) > document.MaxObjects:
		return document.Position{File: s.Version.Dir}.Errorf("the version exceeds the limit of %d objects", document.MaxObjects)
	}
	seen := map[object.ID]document.Position{}
	for _, m := range manifests {
		id := m.Object.ID()
		if first, twice := seen[id]; twice {
			return m.Errorf("duplicate object: %s is also defined at %s", id, first)
		}
		seen[id] = m.Position
		for _, event := range m.Object.Hooks() {
			if !event.Known() || id.Type() != object.Job {
				return m.Errorf("%s: %s %q: a hook is a Job with any of pre-install, post-install, pre-upgrade, post-upgrade, pre-uninstall",
					id, object.HookAnnotation, event)
			}
		}
		if keep := m.Object.Get("metadata", "annotations", object.KeepAnnotation); keep != nil && keep != "true" && keep != "false" {
			return m.Errorf(`%s: %s must be "true" or "false", in quotes`, id, object.KeepAnnotation)
		}
	}
	return nil
}
