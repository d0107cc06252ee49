package chart

import (
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*`)

// Manifests reads what Helm has printed or stored as leniently as Helm does: any line that begins
// with "---" starts a document, and of two equal keys the later one wins.
func Manifests(file, text string) ([]document.Manifest, error) { return split(file, text, "") }

// output is Manifests for a template's output. Helm adds a line end to each document, which a block scalar at its end takes up.
func output(file, text string) ([]document.Manifest, error) { return split(file, text, "\n") }

func split(file, text, ending string) ([]document.Manifest, error) {
	var all []document.Manifest
	for _, part := range documentStart.Split(text, -1) {
		if part = strings.TrimLeft(part, " \t\r\n"); part == "" {
			continue
		}
		found, err := read(document.Position{File: file}, part+ending)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func read(at document.Position, text string) ([]document.Manifest, error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, at.Errorf("the rendered text is invalid YAML: %s", document.WithoutAlias(strings.TrimPrefix(err.Error(), "yaml: ")))
	}
	o, err := object.Decode(data)
	if err != nil {
		return nil, at.Errorf("not a Kubernetes object: expected a mapping with apiVersion, kind and metadata")
	}
	if len(o) == 0 {
		return nil, nil
	}
	// An object is found again by its name, so a hook that leaves its name to the server gets a fixed one.
	if prefix := o.Str("metadata", "generateName"); o.Name() == "" && prefix != "" && o.IsHelmHook() {
		o = o.With(prefix+object.Digest(at.File)[:5], "metadata", "name").With(nil, "metadata", "generateName")
	}
	return document.ManifestsOf(document.Document{Value: o.Get(), Position: at})
}
