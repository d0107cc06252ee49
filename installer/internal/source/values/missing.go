package values

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// Missing collects the required values that a render lacks. It is safe for concurrent use, and a nil one collects nothing.
type Missing struct {
	mu     sync.Mutex
	values []missingValue
	// schemas give the descriptions.
	schemas []placedSchema
}

type missingValue struct {
	// key is nil if a template's message is all that is known.
	key     Key
	message string
}

type placedSchema struct {
	at Key
	*Schema
}

// Add notes a value that a template requires. key is nil if it is not known.
func (m *Missing) Add(key Key, message string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.values, func(v missingValue) bool { return slices.Equal(v.key, key) && (key != nil || v.message == message) })
	if i < 0 {
		m.values = append(m.values, missingValue{key, message})
	} else if m.values[i].message == "" {
		m.values[i].message = message
	}
}

// AddOf notes what a schema finds absent or empty in the values at a key.
func (m *Missing) AddOf(s *Schema, at Key, given object.Object) {
	if m == nil || s == nil {
		return
	}
	m.mu.Lock()
	m.schemas = append(m.schemas, placedSchema{at, s})
	m.mu.Unlock()
	if failure, isFailure := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(given.Get())); isFailure {
		for _, key := range s.lacking(failure, given) {
			m.Add(slices.Concat(at, key), "")
		}
	}
}

func (s *Schema) lacking(e *jsonschema.ValidationError, given object.Object) []Key {
	var keys []Key
	switch k := e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return nil // no one alternative is required
	case *kind.Required:
		for _, name := range k.Missing {
			keys = append(keys, s.requiredBelow(append(slices.Clone(e.InstanceLocation), name))...)
		}
	case *kind.MinLength, *kind.MinItems, *kind.Pattern, *kind.Enum, *kind.Format, *kind.Type:
		value := given.Get(e.InstanceLocation...)
		if list, isList := value.([]any); len(e.InstanceLocation) > 0 && (value == nil || value == "" || isList && len(list) == 0) {
			keys = append(keys, e.InstanceLocation)
		}
	}
	for _, cause := range e.Causes {
		keys = append(keys, s.lacking(cause, given)...)
	}
	// An item of a list has no key.
	return slices.DeleteFunc(keys, func(key Key) bool {
		for i := range key {
			if _, isList := given.Get(key[:i]...).([]any); isList {
				return true
			}
		}
		return false
	})
}

// requiredBelow is what has to be given for a value that is absent as a whole.
func (s *Schema) requiredBelow(key Key) []Key {
	const deepest = 16 // a schema may refer to itself
	var keys []Key
	for _, part := range s.at(key) {
		for _, name := range part.Required {
			if len(key) < deepest {
				keys = append(keys, s.requiredBelow(append(slices.Clone(key), name))...)
			}
		}
	}
	if len(keys) == 0 {
		return []Key{key}
	}
	return keys
}

// at lists the parts of the schema that apply to a key.
func (s *Schema) at(key Key) []*jsonschema.Schema {
	parts := withReferred([]*jsonschema.Schema{s.compiled})
	for _, name := range key {
		var below []*jsonschema.Schema
		for _, part := range parts {
			if property := part.Properties[name]; property != nil {
				below = append(below, property)
			}
		}
		parts = withReferred(below)
	}
	return parts
}

func withReferred(parts []*jsonschema.Schema) []*jsonschema.Schema {
	for i := 0; i < len(parts); i++ {
		for _, referred := range append(slices.Clone(parts[i].AllOf), parts[i].Ref) {
			if referred != nil && !slices.Contains(parts, referred) {
				parts = append(parts, referred)
			}
		}
	}
	return parts
}

// Len is how many values are missing.
func (m *Missing) Len() int { return len(m.values) }

// File is a file of values to fill in, in which each has its description above it.
func (m *Missing) File() string {
	slices.SortStableFunc(m.values, func(a, b missingValue) int { return slices.Compare(a.key, b.key) })
	var text strings.Builder
	var last Key
	var unplaced string
	for _, v := range m.values {
		if v.key == nil {
			unplaced += "# Also, under a key that the templates do not show: " + english.OneLine(v.message) + "\n"
			continue
		}
		shared := 0
		for shared < min(len(last), len(v.key)-1) && last[shared] == v.key[shared] {
			shared++
		}
		if shared > 0 && shared == len(last) {
			continue // it lies below a value that is asked for as a whole
		}
		for depth := shared; depth < len(v.key)-1; depth++ {
			fmt.Fprintf(&text, "%*s%s:\n", 2*depth, "", strings.TrimSpace(document.YAML(v.key[depth])))
		}
		indent := strings.Repeat("  ", max(0, len(v.key)-1))
		description, blank := m.describe(v.key)
		for line := range strings.Lines(strings.TrimSpace(description + "\n" + v.message)) {
			fmt.Fprintf(&text, "%s# %s\n", indent, strings.TrimSpace(line))
		}
		last = v.key
		fmt.Fprintf(&text, "%s%s:%s\n", indent, strings.TrimSpace(document.YAML(v.key[len(v.key)-1])), blank)
	}
	return strings.TrimSuffix(text.String()+unplaced, "\n")
}

// describe is what the schemas say of a key, and an empty value of its type.
func (m *Missing) describe(key Key) (description, blank string) {
	blank = ` ""`
	for _, s := range m.schemas {
		if len(key) <= len(s.at) || !slices.Equal(key[:len(s.at)], s.at) {
			continue
		}
		for _, part := range s.Schema.at(key[len(s.at):]) {
			description = cmp.Or(description, part.Description, part.Title)
			if part.Types != nil && !slices.Contains(part.Types.ToStrings(), "string") {
				blank = " # " + strings.Join(part.Types.ToStrings(), " or ")
			}
		}
	}
	return description, blank
}

const (
	quoted   = `("(?:[^"\\]|\\.)*"|` + "`[^`]*`)"
	valueKey = `\(*\s*((?:index\s+)?\$?\w*(?:\)?\.\w+)+(?:\s+"[^"]+")*)`
)

var (
	requiredCall = regexp.MustCompile(`required\s+` + quoted + `\s+` + valueKey)
	requiredPipe = regexp.MustCompile(valueKey + `\s*\|\s*required\s+` + quoted)
)

// RequiredKeys finds, in a template's text, the fields that it requires with a message, as they are written.
func RequiredKeys(template string) map[string][]Key {
	keys := map[string][]Key{}
	note := func(literal, key string) {
		if message, err := strconv.Unquote(literal); err == nil {
			keys[message] = append(keys[message], strings.FieldsFunc(strings.TrimPrefix(key, "index "), func(r rune) bool { return strings.ContainsRune(`.) "`, r) }))
		}
	}
	for _, parts := range requiredCall.FindAllStringSubmatch(template, -1) {
		note(parts[1], parts[2])
	}
	for _, parts := range requiredPipe.FindAllStringSubmatch(template, -1) {
		note(parts[2], parts[1])
	}
	return keys
}

// AddRequired notes a call of required that has failed. It looks for the key in the templates' texts, which see the given values as those at a key.
func (m *Missing) AddRequired(message string, sources []TemplateSource) {
	isFound := false
	for _, source := range sources {
		for _, written := range source.Required[message] {
			if key := source.emptyKey(written); key != nil {
				isFound = true
				m.Add(slices.Concat(source.At, key), message)
			}
		}
	}
	if !isFound {
		m.Add(nil, message)
	}
}

// TemplateSource is what one template requires of its values, which the operator gives At a key.
type TemplateSource struct {
	At       Key
	Values   object.Object
	Required map[string][]Key
}

// emptyKey is the key of the value that some fields stand for, if that is empty. Below "with" or a variable, they are only its end.
func (s TemplateSource) emptyKey(fields Key) Key {
	isEmpty := func(key Key) bool { return s.Values.Get(key...) == nil || s.Values.Get(key...) == "" }
	if i := slices.Index(fields, "Values"); i >= 0 && i+1 < len(fields) && isEmpty(fields[i+1:]) {
		return fields[i+1:]
	}
	end := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return strings.HasPrefix(field, "$") })
	fitting := slices.DeleteFunc(Leaves(s.Values), func(key Key) bool { return !isEmpty(key) || !slices.Equal(key[max(0, len(key)-len(end)):], end) })
	if len(fitting) != 1 {
		return nil
	}
	return fitting[0]
}
