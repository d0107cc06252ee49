package document

import (
	"crypto/rand"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"

	"github.com/davit/davit/installer/internal/model/object"
)

// Manifest is a Kubernetes object and where it was written.
type Manifest struct {
	Object object.Object
	Position
	// Component is the one that it is rendered for, and IsOfTemplate is set if it is from a chart's templates.
	Component    string
	IsOfTemplate bool
}

// Manifests reads the Kubernetes objects in a text, unpacking any List.
func Manifests(file, text string) ([]Manifest, error) { return new(Budget).Manifests(file, text) }

// Manifests is the function of that name, for one of several files that share the limits.
func (b *Budget) Manifests(file, text string) ([]Manifest, error) {
	docs, err := b.parse(file, asKubectlReads(text))
	if err != nil {
		return nil, err
	}
	var found []Manifest
	for _, doc := range docs {
		if found, err = appendManifests(found, doc); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// ManifestsIn is Manifests for a file's bytes.
func ManifestsIn(file string, data []byte) ([]Manifest, error) {
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	return Manifests(file, text)
}

func appendManifests(found []Manifest, doc Document) ([]Manifest, error) {
	o := object.AsMap(doc.Value)
	if o == nil {
		return nil, doc.Errorf("not a Kubernetes object: expected a mapping with apiVersion, kind and metadata")
	}
	if _, hasItems := o["items"]; hasItems && strings.HasSuffix(o.Str("kind"), "List") {
		return appendItems(found, doc)
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if o.Get(path...) == nil || o.Get(path...) == "" {
			return nil, doc.Errorf("the object has no %s", strings.Join(path, "."))
		}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if _, isText := o.Get(path...).(string); !isText && o.Get(path...) != nil {
			return nil, doc.Errorf("%s must be text; quote it", strings.Join(path, "."))
		}
	}
	if o.GVK().Version == "" {
		return nil, doc.Errorf("apiVersion %q is not VERSION or GROUP/VERSION", o.Str("apiVersion"))
	}
	return append(found, Manifest{Object: o, Position: doc.Position}), nil
}

func appendItems(found []Manifest, doc Document) ([]Manifest, error) {
	list := object.AsMap(doc.Value)
	items, isList := list["items"].([]any)
	if !isList && list["items"] != nil {
		return nil, doc.Errorf(`the items of a %s must be a list; begin each with "- "`, list.Str("kind"))
	}
	for i, item := range items {
		// A server leaves the type out of the items of a ConfigMapList and its like.
		if o := object.AsMap(item); o != nil && o["apiVersion"] == nil && o["kind"] == nil {
			item = o.With(list["apiVersion"], "apiVersion").With(strings.TrimSuffix(list.Str("kind"), "List"), "kind").Get()
		}
		inner := Document{Value: item, Position: doc.Position}
		if i < len(doc.ItemLines) {
			inner.Line = doc.ItemLines[i]
		}
		var err error
		if found, err = appendManifests(found, inner); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// YAML writes a value so that this package, kubectl and Helm all read it back unchanged.
func YAML(v any) string {
	text := marshal(v)
	if !strings.Contains(text, "<<:") {
		return text
	}
	// The library leaves the key "<<" unquoted, which would read back as a merge.
	token := "K" + rand.Text()
	return strings.ReplaceAll(marshal(renameKey(v, "<<", token)), token, `"<<"`)
}

func marshal(v any) string {
	text, err := yamlv2.Marshal(v)
	if err != nil {
		panic("not a JSON value: " + err.Error())
	}
	return string(text)
}

func renameKey(v any, from, to string) any {
	if list := slices.Clone(object.AsList(v)); list != nil {
		for i := range list {
			list[i] = renameKey(list[i], from, to)
		}
		return list
	}
	if object.AsMap(v) == nil {
		return v
	}
	renamed := map[string]any{}
	for key, value := range object.AsMap(v) {
		if key == from {
			key = to
		}
		renamed[key] = renameKey(value, from, to)
	}
	return renamed
}

// ManifestsOf is the Kubernetes objects in a document that was parsed elsewhere.
func ManifestsOf(doc Document) ([]Manifest, error) { return appendManifests(nil, doc) }
