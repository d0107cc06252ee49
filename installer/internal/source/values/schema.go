package values

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/document"
)

// Schema is a compiled values.schema.json. A nil Schema accepts anything.
type Schema struct {
	file     string
	compiled *jsonschema.Schema
}

// NewSchema compiles a schema. It can refer to itself and the JSON Schema drafts, and nothing else.
func NewSchema(file, text string) (*Schema, error) {
	doc, err := document.Mapping(file, []byte(text))
	if err != nil {
		return nil, err
	}
	return compileSchema(file, doc.Get())
}

// NewChartSchema compiles a chart's schema, less its references to other documents, which Helm would fetch.
func NewChartSchema(file, text string) (*Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		at := document.Position{File: file}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at.Line = 1 + strings.Count(text[:syntax.Offset], "\n")
		}
		return nil, at.Errorf("the schema is invalid JSON: %v", err)
	}
	dropOutsideReferences(doc)
	return compileSchema(file, doc)
}

func compileSchema(file string, doc any) (_ *Schema, err error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	s := &Schema{file: file}
	if err = compiler.AddResource(schemaLocation, doc); err == nil {
		s.compiled, err = compiler.Compile(schemaLocation)
	}
	at := document.Position{File: file, Line: 1}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, at.Errorf("the schema refers to %s; it may refer only to itself", outside.URL)
	} else if err != nil {
		return nil, at.Errorf("invalid schema: %v", err)
	}
	return s, nil
}

// Check lists every way in which the values break the schema.
func (s *Schema) Check(values object.Object) error {
	if s == nil {
		return nil
	}
	err := s.compiled.Validate(values.Get())
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	problems := describe(failure)
	slices.Sort(problems)
	return settings.Unfit(document.Position{File: s.file}.Errorf("the values break the schema: %s", strings.Join(slices.Compact(problems), "; ")))
}

func describe(e *jsonschema.ValidationError) []string {
	var problems []string
	for _, cause := range e.Causes {
		problems = append(problems, describe(cause)...)
	}
	if len(problems) > 0 {
		return problems
	}
	what := e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	// The library's own words for these two quote the value, which may be a password.
	switch k := e.ErrorKind.(type) {
	case *kind.Pattern:
		what = fmt.Sprintf("does not match the pattern %s", k.Want)
	case *kind.MinLength:
		what = fmt.Sprintf("needs at least %d characters", k.Want)
		if k.Got == 0 {
			what = "is required, and is empty"
		}
	case *kind.MinItems:
		what = "needs at least " + english.Count(k.Want, "item")
	case *kind.Format:
		what = fmt.Sprintf("is not a valid %s", k.Want)
	}
	return []string{cmp.Or(strings.Join(e.InstanceLocation, "."), "top level") + ": " + what}
}
