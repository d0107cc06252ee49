package crd

import (
	"fmt"
	"testing"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{items: {properties: {a: {}}}}`, `{items: {properties: {a: {}, b: {type: string}}}, description: new}`, ``},
		{`{enum: [a], maximum: 1, required: [a]}`, `{enum: [a, b], maximum: 2}`, ``},
		{`{type: integer, pattern: a}`, `{type: number}`, ``},
		{`{}`, `{required: [a], properties: {a: {default: 1}}}`, ``},
		{`{items: {properties: {a: {}, b: {}}}}`, `{items: {properties: {a: {}}}}`, `spec[].b is removed`},
		{`{maxProperties: 1, properties: {a: {}}}`, `{maxProperties: 1, properties: {a: {default: 1}}}`, `spec.a ` + newDefault},
		{`{}`, `{required: [a]}`, `spec.a is now required`},
		{`{enum: [a, b]}`, `{enum: [a]}`, `spec has a stricter or different enum`},
		{`{}`, `{oneOf: [{required: [a]}]}`, `spec has a stricter or different oneOf`},
		{`{x-kubernetes-preserve-unknown-fields: true}`, `{}`, `spec no longer has x-kubernetes-preserve-unknown-fields`},
		{`{additionalProperties: {type: string}}`, `{additionalProperties: {type: integer}}`, `spec.* has a stricter or different type`},
	} {
		before, errBefore := document.Mapping("before", []byte("properties: {spec: "+c.before+"}"))
		after, errAfter := document.Mapping("after", []byte("properties: {spec: "+c.after+"}"))
		if got := fmt.Sprint(Compare(before, after)); got != "["+c.want+"]" || errBefore != nil || errAfter != nil {
			t.Errorf("%s to %s: got %s, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestAnExcerptHoldsAllThatAChangeTouches(t *testing.T) {
	const before = `{type: object, required: [key], properties: {key: {type: string}, same: {type: string}}}`
	for after, want := range map[string]string{
		`{type: object, required: [key], properties: {key: {type: string}, same: {type: string}, added: {}}}`:                `[added key]`,
		`{type: object, required: [key], properties: {key: {type: string}, same: {type: string}}, additionalProperties: {}}`: `[key same]`,
		`{type: object, required: [key], properties: {key: {type: string}, same: {type: string}}, default: {same: a}}`:       `[key same]`,
	} {
		from, _ := document.Mapping("before", []byte(before))
		to, _ := document.Mapping("after", []byte(after))
		if got := fmt.Sprint(object.Keys(changedPart(from, to).Map("properties"))); got != want {
			t.Errorf("%s: kept %s, want %s", after, got, want)
		}
	}
}

func TestAnExcerptHoldsOneOfEachRepeatedPart(t *testing.T) {
	const part = `{type: object, properties: {size: {type: integer}}}`
	for second, isCut := range map[string]bool{
		`{type: object, properties: {part: ` + part + `}}`:                                       true,
		`{type: object, properties: {part: {type: object, properties: {size: {type: text}}}}}`:   false,
		`{type: object, default: {part: {size: a}}, properties: {part: ` + part + `}}`:           false,
		`{type: object, x-kubernetes-embedded-resource: true, properties: {part: ` + part + `}}`: false,
	} {
		schema, _ := document.Mapping("schema", []byte(`{properties: {a: {properties: {part: `+part+`}}, b: `+second+`}}`))
		excerpt := repeats{}.without(schema, false)
		size := func(name string) any {
			return excerpt.Get("properties", name, "properties", "part", "properties", "size")
		}
		if size("a") == nil || (size("b") == nil) != isCut {
			t.Errorf("%s: got %v", second, excerpt)
		}
	}
}
