package document

import (
	"math"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/davit/davit/installer/internal/model/object"
)

// converter turns YAML nodes into JSON values.
type converter struct {
	file        string
	linesBefore int
	budget      *fileBudget
	// start is the line of the document in hand, and values counts its values.
	start   int
	values  *int64
	inAlias bool
}

func (c converter) at(n *yaml.Node) Position { return Position{c.file, c.linesBefore + n.Line} }

func (c converter) document(n *yaml.Node) (Document, error) {
	root := n.Content[0]
	c.start, c.values = n.Line, new(int64)
	value, err := c.value(root, 0)
	if value != nil && err == nil {
		err = c.budget.spend(c.file, *c.values)
	}
	doc := Document{Value: value, Position: c.at(root)}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "items" {
			for _, item := range root.Content[i+1].Content {
				doc.ItemLines = append(doc.ItemLines, c.at(item).Line)
			}
		}
	}
	return doc, err
}

func (c converter) value(n *yaml.Node, depth int) (any, error) {
	if depth > MaxDepth {
		return nil, tooDeep(c.at(n))
	}
	if *c.values++; c.inAlias && !c.budget.copyValue(n.Value) {
		return nil, c.at(n).Errorf("aliases expand past the limit (200 times the file's size, %d MiB in a version)", MaxBytes>>20)
	}
	switch n.Kind {
	case yaml.AliasNode:
		if n.Alias.Line < c.start { // which the library allows, and neither YAML nor kubectl does
			return nil, c.at(n).Errorf("invalid YAML: %s", noAnchor)
		}
		c.inAlias = true
		return c.value(n.Alias, depth)
	case yaml.MappingNode:
		return c.mapping(n, depth)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, element := range n.Content {
			var err error
			if list[i], err = c.value(element, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		return c.scalar(n)
	}
}

func (c converter) mapping(n *yaml.Node, depth int) (any, error) {
	m := make(map[string]any, len(n.Content)/2)
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, c.at(key).Errorf("a key must be text; if this is a template, name the file *.yaml.tmpl")
		}
		value, err := c.value(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			if list, ok := value.([]any); ok {
				merged = append(merged, list...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		if _, twice := m[key.Value]; twice {
			return nil, c.at(n.Content[i]).Errorf("duplicate key %q", key.Value)
		}
		m[key.Value] = value
	}
	for _, source := range merged {
		if object.AsMap(source) == nil {
			return nil, c.at(n).Errorf("<< takes a mapping or a list of mappings")
		}
		for key, value := range object.AsMap(source) {
			if _, set := m[key]; !set {
				m[key] = value
			}
		}
	}
	return m, nil
}

// oldBooleans are the YAML 1.1 spellings, which kubectl and Helm read as booleans.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (c converter) scalar(n *yaml.Node) (any, error) {
	switch n.Tag {
	case "!!str":
		if b, ok := oldBooleans[n.Value]; ok && n.Style == 0 {
			return b, nil
		}
		return n.Value, nil
	case "!!int":
		if strings.LastIndexAny(n.Value, "+-") > 0 && strings.Contains(n.Value, "o") {
			return n.Value, nil // the library alone takes 0o-7 for a number
		}
	case "!!binary", "!!null", "!!bool", "!!float":
	default:
		return n.Value, nil // a date stays as it was written
	}
	var v any
	if err := n.Decode(&v); err != nil {
		return nil, c.at(n).Errorf("the value does not fit its tag %s", n.Tag)
	}
	if text, ok := v.(string); ok && !utf8.ValidString(text) {
		return nil, c.at(n).Errorf("the !!binary value is not text; remove the tag to keep it as base64")
	}
	switch number := v.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, c.at(n).Errorf("%s is not a number that JSON can hold; quote it", n.Value)
		}
		return object.Number(number), nil
	}
	return v, nil
}
