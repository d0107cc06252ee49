package shape

import (
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit/davit/installer/internal/model/object"
)

// Fault is a field of a built-in object that the server cannot decode.
type Fault struct {
	Path string
	// Want says what the value should be. It is empty if the kind has no such field.
	Want string
}

// Faults lists the fields of a built-in object that its kind does not have, or has of another type.
func (s *Shape) Faults(o object.Object) []Fault { return s.faults("", o.Get()) }

func (s *Shape) faults(path string, v any) []Fault {
	if want, ok := s.takes(v); !ok && v != nil {
		return []Fault{{path, want}}
	}
	var found []Fault
	for i, element := range object.AsList(v) {
		found = append(found, s.Elem().faults(fmt.Sprintf("%s[%d]", path, i), element)...)
	}
	m := object.AsMap(v)
	for _, key := range object.Keys(m) {
		child := strings.TrimPrefix(path+"."+key, ".")
		if s.Name != "" && s.fields[key] == nil {
			found = append(found, Fault{Path: child})
		} else if s.Form != Unknown {
			found = append(found, s.Field(key).faults(child, m[key])...)
		}
	}
	return found
}

// takes names what the shape holds, and reports whether v is that.
func (s *Shape) takes(v any) (string, bool) {
	_, isText := v.(string)
	_, isList := v.([]any)
	_, isMap := v.(map[string]any)
	switch s.Form {
	case Struct, Map:
		return "a mapping", isMap || s.Name == "JSONSchemaProps" // which also stands for a boolean or a list of them
	case List:
		return "a list", isList
	case Text:
		return "text in quotes", isText
	case Bytes:
		_, err := base64.StdEncoding.DecodeString(fmt.Sprint(v))
		return "text in base64", isText && err == nil
	case Scalar:
		return "a number or boolean without quotes", !isText && !isList && !isMap
	case NumberOrText:
		return "a number or text", !isList && !isMap
	case Quantity:
		_, err := resource.ParseQuantity(strings.TrimSpace(fmt.Sprint(v)))
		return "a quantity such as 500m or 128Mi", err == nil
	default:
		return "", true
	}
}
