package shape

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit/davit/installer/internal/model/object"
)

// Normalize returns the object as the server would store it, less its status and bookkeeping:
// without nulls and the empty values that are dropped, and with quantities and Secret data in
// their one spelling. Unknown fields stay, for the server to refuse.
func (s *Shape) Normalize(o object.Object) object.Object {
	if o == nil {
		return nil
	}
	meta := maps.Clone(o.Map("metadata"))
	for _, key := range object.ServerMetadata {
		delete(meta, key)
	}
	o = o.With(meta, "metadata")
	delete(o, "status")
	if o.Traits().HoldsSecrets {
		o = encodeStringData(o)
	}
	normal, _ := s.normalize(o.Get())
	return object.AsMap(normal)
}

func encodeStringData(secret object.Object) object.Object {
	for key, value := range secret.Map("stringData") {
		if text, ok := value.(string); ok || value == nil {
			secret = secret.With(base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
			rest := maps.Clone(secret.Map("stringData"))
			delete(rest, key)
			secret = secret.With(rest, "stringData")
		}
	}
	return secret
}

// normalize copies only what it changes.
func (s *Shape) normalize(v any) (normal any, changed bool) {
	switch x := v.(type) {
	case map[string]any:
		return s.normalizeMap(x)
	case []any:
		out := x
		for i, element := range x {
			if n, ok := s.Elem().normalize(element); ok {
				if !changed {
					out, changed = slices.Clone(x), true
				}
				out[i] = n
			}
		}
		return out, changed
	}
	normal = s.normalizeScalar(v)
	return normal, normal != v
}

func (s *Shape) normalizeMap(m map[string]any) (map[string]any, bool) {
	out, changed := m, false
	if account := m["serviceAccount"]; s.Name == "PodSpec" && account != nil && m["serviceAccountName"] == nil {
		// The server takes the old spelling only where the new one is absent, which it never is in a live object.
		out, changed = object.Object(m).With(account, "serviceAccountName"), true
	}
	for key, value := range m {
		field := s.Field(key)
		normal, differs := field.normalize(value)
		if normal == nil && s.Form == Map && (field.Form == Text || field.Form == Bytes) {
			normal, differs = "", true // "key:" with nothing after it
		}
		drop := normal == nil || field.OmitsZero && isZero(normal)
		if (drop || differs) && !changed {
			out, changed = maps.Clone(m), true
		}
		if drop {
			delete(out, key)
		} else if differs {
			out[key] = normal
		}
	}
	return out, changed
}

func (s *Shape) normalizeScalar(v any) any {
	switch s.Form {
	case Quantity:
		if q, err := resource.ParseQuantity(fmt.Sprint(v)); err == nil {
			return q.String()
		}
	case Bytes:
		// The decoder skips line breaks, and the server does not store them.
		if text, ok := v.(string); ok && strings.ContainsAny(text, "\r\n") {
			return strings.NewReplacer("\r", "", "\n", "").Replace(text)
		}
	}
	return v
}

func isZero(v any) bool {
	switch x := v.(type) {
	case map[string]any:
		return len(x) == 0
	case []any:
		return len(x) == 0
	}
	return v == "" || v == false || v == int64(0)
}
