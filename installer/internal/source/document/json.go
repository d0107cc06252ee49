package document

import (
	"encoding/json"
	"errors"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/davit/davit/installer/internal/model/object"
)

const jsonSpace = " \t\r\n"

// splitJSON cuts a text into the JSON objects that follow one another in it. It returns none if the text is YAML.
func splitJSON(file, text string) ([]chunk, error) {
	var chunks []chunk
	lines := 0
	for {
		rest := strings.TrimLeft(text, jsonSpace)
		lines += strings.Count(text[:len(text)-len(rest)], "\n")
		switch {
		case rest == "":
			return chunks, nil
		case rest[0] != '{' && len(chunks) < 2:
			return nil, nil // YAML may begin with one JSON object, but not with two
		case len(chunks) > MaxObjects:
			return nil, tooManyObjects(file)
		}
		var raw json.RawMessage
		if err := json.NewDecoder(strings.NewReader(rest)).Decode(&raw); err != nil {
			if len(chunks) == 0 {
				return nil, nil // a YAML mapping in braces
			}
			return nil, Position{file, lines + 1}.Errorf("the object that starts here is not valid JSON: %v", err)
		}
		chunks = append(chunks, chunk{rest[:len(raw)], lines})
		lines += strings.Count(rest[:len(raw)], "\n")
		text = rest[len(raw):]
	}
}

// parseJSON exists because JSON may escape a character as a surrogate pair, and YAML may not.
func (c chunk) parseJSON(file string, budget *fileBudget) ([]Document, error) {
	if err := c.checkDensity(file); err != nil {
		return nil, err
	}
	at := Position{file, c.linesBefore + 1}
	var value any
	duplicates, err := kjson.UnmarshalStrict([]byte(c.text), &value, kjson.DisallowDuplicateFields)
	if err = errors.Join(append(duplicates, err)...); err != nil {
		if _, located := c.parse(file, new(Budget).forText("")); located != nil && strings.Contains(located.Error(), "duplicate key") {
			return nil, located
		}
		return nil, at.Errorf("%v", err)
	}
	if object.NestsPast(value, MaxDepth) {
		return nil, tooDeep(at)
	}
	value = object.MapLeaves(value, func(v any) any {
		if f, ok := v.(float64); ok {
			return object.Number(f)
		}
		return v
	})
	return []Document{{Position: at, Value: value}}, budget.spend(file, count(value))
}

func count(v any) int64 {
	n := int64(1)
	for _, child := range object.AsMap(v) {
		n += count(child)
	}
	for _, child := range object.AsList(v) {
		n += count(child)
	}
	return n
}
