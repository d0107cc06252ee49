package values

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file takes out of a chart's schema what Helm would fetch from the network or from files.

// schemaLocation is where a schema is taken to be, for the references in it.
const schemaLocation = "bundle:///values.schema.json"

// dropOutsideReferences leaves those to the schema itself, and to the parts that it bundles under an $id.
func dropOutsideReferences(doc any) {
	root, _ := url.Parse(schemaLocation)
	bundled := sets.New(schemaLocation)
	eachSchema(doc, root, func(_ object.Object, base *url.URL, _ bool) bool {
		bundled.Insert(base.String())
		return false
	})
	eachSchema(doc, root, func(schema object.Object, base *url.URL, isLoosenedBelow bool) bool {
		// A part that accepts any value must not make its neighbours wrong.
		if isLoosenedBelow && schema["oneOf"] != nil && schema["anyOf"] == nil {
			schema["anyOf"] = schema["oneOf"]
			delete(schema, "oneOf")
		}
		if isLoosenedBelow && object.AsMap(schema["not"]) != nil && len(schema.Map("not")) == 0 {
			delete(schema, "not")
		}
		target := schema.Str("$ref")
		isOutside := target != "" && !bundled.Has(resolved(base, target).String())
		if isOutside {
			delete(schema, "$ref")
		}
		return isOutside || isLoosenedBelow
	})
}

// eachSchema visits each mapping with its base, the innermost first. visit is told whether it has returned true for any below.
func eachSchema(v any, base *url.URL, visit func(schema object.Object, base *url.URL, below bool) bool) bool {
	schema, below := object.AsMap(v), false
	if id := schema.Str("$id"); id != "" {
		base = resolved(base, id)
	}
	for _, part := range slices.Concat(slices.Collect(maps.Values(schema)), object.AsList(v)) {
		below = eachSchema(part, base, visit) || below
	}
	if schema == nil {
		return below
	}
	return visit(schema, base, below)
}

// resolved is the document that a reference leads to.
func resolved(base *url.URL, reference string) *url.URL {
	document, _, _ := strings.Cut(reference, "#")
	target, err := base.Parse(document)
	if err != nil || document == "" {
		return base
	}
	return target
}
