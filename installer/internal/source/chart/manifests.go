package chart

import (
	"maps"
	"slices"
	"sort"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// Manifests reads a template's output, or what Helm has stored, as Helm does. It leaves out a hook of an event that Helm does not know.
func Manifests(file, text string) ([]document.Manifest, error) {
	var all []document.Manifest
	documents := releaseutil.SplitManifests(text)
	order := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))
	for _, key := range order {
		// Helm sends each document with one line end, which a block scalar at its end takes up.
		found, err := read(document.Position{File: file}, strings.TrimSpace(documents[key])+"\n")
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
	whole, err := object.Decode(data)
	if err != nil {
		return nil, at.Errorf("not a Kubernetes object: expected a mapping with apiVersion, kind and metadata")
	}
	if len(whole) == 0 || isSkippedByHelm(whole, text) {
		return nil, nil
	}
	// An object is found again by its name, so a hook that leaves its name to the server gets a fixed one.
	if prefix := whole.Str("metadata", "generateName"); whole.Name() == "" && prefix != "" && whole.IsHelmHook() {
		whole = whole.With(prefix+object.Digest(at.File)[:5], "metadata", "name").With(nil, "metadata", "generateName")
	}
	found, err := document.ManifestsOf(document.Document{Value: whole.Get(), Position: at})
	if whole["items"] == nil {
		return found, err
	}
	// Helm reads what makes a hook from the document, and so from a List and not from its items.
	for i := range found {
		for _, key := range []string{object.HelmHookAnnotation, "helm.sh/hook-weight", "helm.sh/hook-delete-policy"} {
			found[i].Object = found[i].Object.WithAnnotation(key, whole.Annotation(key))
		}
	}
	return found, err
}

func isSkippedByHelm(whole object.Object, text string) bool {
	if _, namesEvents := whole.Map("metadata", "annotations")[object.HelmHookAnnotation]; !namesEvents {
		return false
	}
	hooks, others, err := releaseutil.SortManifests(map[string]string{"document": text}, nil, releaseutil.InstallOrder)
	return err == nil && len(hooks)+len(others) == 0
}
