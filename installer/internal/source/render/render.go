// Package render turns one version of a bundle into the objects to install. It runs the version's
// renderers, then takes every object through one pass: namespace, patches, images and validation.
package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/templates"
	"github.com/davit/davit/installer/internal/source/values"
)

// Request is one rendering.
type Request struct {
	// Name is the installation's. The default is the bundle's.
	Name      string
	Namespace string
	settings.Settings
	// RunInfo is what a chart is told of the run. The default is that of a first install.
	RunInfo *settings.RunInfo
	// Generated holds the values of earlier runs.
	Generated generated.Store
	// Cluster and Lookup are nil when there is no cluster to ask.
	Cluster *Cluster
	Lookup  renderer.Lookup
	// Provided are the components that someone else provides. FormerComponents are those that only an earlier run has had.
	Provided, FormerComponents map[string]bool
	// Lenient renders values that the schema, required or fail would refuse, as far as that goes.
	Lenient bool
	// Now is the time that a version's own templates see. The default is this machine's.
	Now time.Time
	// ClockAhead moves the time that templates see, to show what depends on it.
	ClockAhead time.Duration

	missing *values.Missing
	// isSketch is set if only the images are wanted.
	isSketch bool
}

// Cluster is what rendering needs to know of the target.
type Cluster = renderer.Cluster

// Release is a rendered version.
type Release struct {
	Manifests []document.Manifest
	Notes     string
	// Parts are those that are switched on.
	Parts []Part
	// Images are named as they were before any move to a mirror.
	Images []imageref.Ref
	// NotImages are the manifests that have, in an image's place, text that is no reference.
	NotImages []document.Manifest
	// Generated is the request's, with the values generated now.
	Generated generated.Store
	// Outdated are the certificates that were made for other names, or with another key, than the version now asks for.
	Outdated []generated.Key
	// Unmatched are the patches that name no object.
	Unmatched []object.Object

	mirror imageref.Mirror
	// notImages are the words that bundle.yaml says only look like images.
	notImages []string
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
	// Chart is nil if the version has none.
	Chart *chart.Chart

	renderers []renderer.Renderer
	defaults  object.Object
	schema    *values.Schema
	// components are those of the version, and switches what its values.yaml says of them.
	components map[string]*Source
	switches   any
	// declaredNamespace is, for a component, the one that its manifests are written for, or "".
	declaredNamespace string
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
		s.loadChart,
		func() error { return s.loadComponents(Compile) },
	)
	if err != nil {
		return nil, err
	}
	s.renderers = []renderer.Renderer{plain, templated}
	if s.Chart == nil {
		return s, nil
	}
	s.renderers = append(s.renderers, s.Chart)
	if v.KubeVersion == nil {
		constrained := *v
		constrained.KubeVersion, s.Version = s.Chart.KubeVersion, &constrained
	}
	return s, nil
}

func (s *Source) loadComponents(load func(*bundle.Version) (*Source, error)) error {
	declared := s.Version.Components
	loaded := make([]*Source, len(declared))
	err := parallel.Each(len(declared), runtime.GOMAXPROCS(0), func(i int) (err error) {
		loaded[i], err = load(declared[i].Files)
		return err
	})
	if err != nil {
		return err
	}
	s.components = map[string]*Source{}
	for i, c := range declared {
		s.components[c.Name] = loaded[i]
		if c.Namespace != s.Version.Bundle.Namespace {
			loaded[i].declaredNamespace = c.Namespace
		}
	}
	return nil
}

// Folders lists the version's own source, and then those of its components.
func (s *Source) Folders() []*Source {
	all := []*Source{s}
	for _, c := range s.Version.Components {
		all = append(all, s.components[c.Name])
	}
	return all
}

// HasChart reports whether the version, or any of its components, has one.
func (s *Source) HasChart() bool {
	return slices.ContainsFunc(s.Folders(), func(one *Source) bool { return one.Chart != nil })
}

func (s *Source) loadChart() (err error) {
	s.Chart, err = s.Version.LoadChart()
	return err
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
	if len(s.Version.Components) > 0 {
		s.switches, s.defaults = s.defaults[product.Key], s.WithoutSwitches(s.defaults)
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
func (s *Source) Render(ctx context.Context, req Request) (*Release, error) {
	if req.Flatten && req.Registry == "" {
		return nil, fmt.Errorf("%s needs %s", option.Flatten, option.Registry)
	}
	if b := s.Version.Bundle; b.FixedNamespace && req.Namespace != b.Namespace {
		return nil, fmt.Errorf("%s works only in namespace %s; leave out %s", b.Name, b.Namespace, option.Namespace)
	}
	parts, err := s.Parts(req)
	if err != nil {
		return nil, err
	}
	out, err := s.runParts(ctx, parts, req)
	if transferred, hasAny := req.Generated.Transferred(out.Generated); err == nil && hasAny {
		req.Generated = transferred
		out, err = s.runParts(ctx, parts, req)
	}
	if err != nil {
		err = s.withAllMissing(ctx, parts, req, err)
		// A template's error may quote a value.
		mask := object.Mask{}.WithValues(slices.Concat(object.Credentials(req.Values), req.Generated.Secrets())...)
		return nil, english.Reworded(err, mask.Sparing([]string{req.Name, req.Namespace, s.Version.Bundle.Name}).Hide(err.Error()))
	}
	r := &Release{Parts: parts, Manifests: withNamespaces(out.Manifests, parts, req.Namespace), Notes: out.Notes, Generated: out.Generated, Outdated: out.Outdated}
	for _, p := range parts {
		r.notImages = append(r.notImages, p.Version.NotImages...)
	}
	if err := r.place(req); err != nil {
		return nil, err
	}
	r.hold()
	r.rollReaders()
	// A patch is about one object, and so goes over what all of them get.
	if err := r.addMetadata(req.Metadata); err != nil {
		return nil, err
	}
	if err := r.patch(req.Patches, s.Version.Bundle.Namespace, req.Namespace); err != nil {
		return nil, err
	}
	for i, m := range r.Manifests {
		r.Manifests[i].Object = m.Object.AsManifest()
	}
	declared := out.Images
	if s.HasChart() {
		declared = append(declared, r.imagesOfChart(req.Mirror())...)
	}
	if err := r.relocateImages(req.Settings, declared); err != nil {
		return nil, err
	}
	if req.isSketch {
		return r, nil
	}
	return r, s.validate(r.Manifests)
}

// Digest identifies what the version renders from, which its name does not: a chart that is used in one house seldom raises it.
func (s *Source) Digest() (string, error) {
	own := s.Files
	own.Chart = nil
	var parts []string
	for _, name := range own.All() {
		text, err := s.Version.Bundle.ReadText(name)
		if err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprintf("%s %x", strings.TrimPrefix(name, s.Version.Dir), sha256.Sum256([]byte(text))))
	}
	if s.Chart != nil {
		parts = append(parts, s.Chart.Digest())
	}
	for _, c := range s.Version.Components {
		digest, err := s.components[c.Name].Digest()
		if err != nil {
			return "", err
		}
		parts = append(parts, object.Digest(c.Name, c.Namespace, c.Needs, c.Enabled, digest))
	}
	return object.Digest(parts)[:32], nil
}
