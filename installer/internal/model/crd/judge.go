package crd

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/davit/davit/installer/internal/model/object"
)

// Harm is what a schema does to one field of an object.
type Harm struct {
	Field string
	// Lost is set if the field would be pruned; else Problem says why it is invalid.
	Lost    bool
	Problem string
}

func (h Harm) String() string {
	if h.Lost {
		return h.Field + " would be lost"
	}
	return h.Field + " would be invalid (" + h.Problem + ")"
}

// InStatus reports whether the field is one that a controller writes.
func (h Harm) InStatus() bool { return h.Field == "status" || strings.HasPrefix(h.Field, "status.") }

// Judge treats objects as the API server would under one schema.
type Judge struct {
	structure *structural.Structural
	validator validation.SchemaValidator
	rules     *cel.Validator
}

// NewJudge compiles a schema.
func NewJudge(openAPI object.Object) (*Judge, error) {
	var external apiextensionsv1.JSONSchemaProps
	var internal apiextensions.JSONSchemaProps
	if err := json.Unmarshal(object.JSON(openAPI), &external); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil); err != nil {
		return nil, err
	}
	structure, err := structural.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(&internal)
	return &Judge{structure, validator, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
}

// Harms lists what the schema would prune from an object or refuse in it.
func (j *Judge) Harms(ctx context.Context, o object.Object) []Harm {
	content := o.With(nil, "metadata", "managedFields").Clone().Get()
	var harms []Harm
	for _, lost := range pruning.PruneWithOptions(content, j.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		harms = append(harms, Harm{Field: lost, Lost: true})
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(content, j.structure)
	defaulting.Default(content, j.structure)
	problems := validation.ValidateCustomResource(nil, content, j.validator)
	problems = append(problems, listtype.ValidateListSetsAndMaps(nil, j.structure, object.AsMap(content))...)
	// As on the server, rules run only on values of the types that they expect.
	if !slices.ContainsFunc(problems, func(e *field.Error) bool {
		return e.Type == field.ErrorTypeTypeInvalid || e.Type == field.ErrorTypeRequired
	}) {
		broken, _ := j.rules.Validate(ctx, nil, j.structure, content, nil, celconfig.RuntimeCELCostBudget)
		problems = append(problems, broken...)
	}
	for _, e := range problems {
		harms = append(harms, harmOf(e))
	}
	return harms
}

// Transitions lists the rules that a change from old to o breaks, and that o by itself does not.
func (j *Judge) Transitions(ctx context.Context, old, o object.Object) []Harm {
	broken := func(old any) []Harm {
		problems, _ := j.rules.Validate(ctx, nil, j.structure, j.asStored(o), old, celconfig.RuntimeCELCostBudget)
		var harms []Harm
		for _, e := range problems {
			harms = append(harms, harmOf(e))
		}
		return harms
	}
	anyway := broken(nil)
	return slices.DeleteFunc(broken(j.asStored(old)), func(h Harm) bool { return slices.Contains(anyway, h) })
}

func (j *Judge) asStored(o object.Object) any {
	content := o.With(nil, "metadata", "managedFields").Clone().Get()
	pruning.Prune(content, j.structure, true)
	defaulting.Default(content, j.structure)
	return content
}

func harmOf(e *field.Error) Harm {
	return Harm{Field: strings.Replace(e.Field, "<nil>", "the object", 1), Problem: cmp.Or(e.Detail, e.Type.String())}
}

// Trial validates a stored object under the old and the new schema, and reports only new errors.
type Trial struct {
	before func() (*Judge, error)
	after  *Judge
}

// Trial compiles the passage's schemas.
func (p Passage) Trial() (*Trial, error) {
	after, err := NewJudge(p.After)
	return &Trial{sync.OnceValues(func() (*Judge, error) { return NewJudge(p.Before) }), after}, err
}

// NewHarms lists the harm to a stored object that the old schema did not do.
func (t *Trial) NewHarms(ctx context.Context, o object.Object) []Harm {
	harms := t.after.Harms(ctx, o)
	if len(harms) == 0 {
		return nil
	}
	before, err := t.before()
	if err != nil {
		return harms
	}
	old := before.Harms(ctx, o)
	return slices.DeleteFunc(harms, func(h Harm) bool { return slices.Contains(old, h) })
}
