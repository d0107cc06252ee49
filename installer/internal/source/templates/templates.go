// Package templates runs a version's Go templates: its *.tmpl files, its helpers and its notes.
package templates

import (
	"context"
	"errors"
	"slices"
	"text/template"

	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

// Set is a version's templates, parsed and ready to run any number of times.
type Set struct {
	version *bundle.Version
	files   bundle.Files
	parsed  *template.Template
}

// Parse reads the templates among a version's files.
func Parse(v *bundle.Version, files bundle.Files) (*Set, error) {
	names := slices.Concat(files.Helpers, files.Templated)
	if files.Notes != "" {
		names = append(names, files.Notes)
	}
	parsed := template.New("").Option("missingkey=zero").Funcs((&execution{}).functions())
	for _, name := range names {
		text, err := v.Bundle.ReadText(name)
		if err != nil {
			return nil, err
		}
		if err := parseInto(parsed.New(name), text); err != nil {
			return nil, templateError(name, err)
		}
	}
	countTemplateCalls(parsed)
	return &Set{version: v, files: files, parsed: parsed}, nil
}

// Render runs the templates, and parses what they write.
func (s *Set) Render(ctx context.Context, in renderer.Input) (renderer.Output, error) {
	run := newExecution(s, in, values.Resolve(in.Defaults, in.Values))
	texts, notes, err := run.all(ctx)
	if err != nil {
		return renderer.Output{}, err
	}
	manifests, err := document.ParseFiles(s.files.Templated, texts)
	if err != nil {
		return renderer.Output{}, inRenderedText(err)
	}
	return renderer.Output{Manifests: manifests, Size: run.size, Notes: notes, Generated: in.Generated.With(run.drawn), Outdated: run.outdated, Images: run.images}, nil
}

// inRenderedText points out that an error's line is one of a template's output.
func inRenderedText(err error) error {
	if e, ok := errors.AsType[*document.Error](err); ok && e.Line > 0 {
		return e.Errorf("%s (the line is that of the rendered text)", e.Message)
	}
	return err
}

// sources says what each template requires.
func (s *Set) sources(in renderer.Input) []values.TemplateSource {
	var all []values.TemplateSource
	given := values.Resolve(in.Defaults, in.Values)
	for _, name := range slices.Concat(s.files.Helpers, s.files.Templated) {
		text, _ := s.version.Bundle.ReadText(name) // it has been parsed
		all = append(all, values.TemplateSource{At: in.ValuesKey(), Values: given, Required: values.RequiredKeys(text)})
	}
	return all
}
