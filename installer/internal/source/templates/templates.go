// Package templates runs a version's Go templates: its *.tmpl files, its helpers and its notes.
package templates

import (
	"slices"
	"text/template"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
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

// Result is what the templates wrote, generated and declared.
type Result struct {
	Texts, Fresh, Images []string
	Notes                string
	Once                 object.Object
}

// Execute runs the templates. size is the bytes that the version's other files take.
func (s *Set) Execute(in renderer.Input, size int) (Result, error) {
	run := newExecution(s, in, values.Resolve(in.Defaults, in.Values))
	texts, notes, err := run.all(size)
	if err != nil {
		return Result{}, err
	}
	return Result{Texts: texts, Notes: notes, Once: run.once, Fresh: run.fresh, Images: run.images}, nil
}
