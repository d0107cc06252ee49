// Package cases holds merge cases, which tests run both on the pure merge and through a real API server.
//
// A case is a txtar file of: base and new, the two manifests; edit, the operator's patch, if any;
// want, the fields that the result must have, with null for one that it must lack; kept and
// conflicts, the paths that are reported; and crd, for a custom resource.
package cases

import (
	"embed"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/davit/davit/installer/internal/model/object"
)

//go:embed *.txtar
var files embed.FS

// Case is one merge.
type Case struct {
	Name                       string
	CRD, Base, Edit, New, Want string
	Kept, Conflicts            []string
}

// All reads the cases.
func All() []Case {
	entries, _ := files.ReadDir(".")
	var all []Case
	for _, entry := range entries {
		data, _ := files.ReadFile(entry.Name())
		parts := map[string]string{}
		for _, f := range txtar.Parse(data).Files {
			parts[f.Name] = string(f.Data)
		}
		all = append(all, Case{
			strings.TrimSuffix(entry.Name(), ".txtar"), parts["crd"], parts["base"], parts["edit"], parts["new"], parts["want"],
			paths(parts["kept"]), paths(parts["conflicts"]),
		})
	}
	return all
}

func paths(text string) []string {
	var found []string
	for line := range strings.Lines(text) {
		found = append(found, strings.TrimPrefix(strings.TrimSpace(line), "(the object)"))
	}
	return found
}

// Has reports whether got has every field of want. Lists must be of the same length, and a nil must be absent.
func Has(got, want any) bool {
	switch w := want.(type) {
	case object.Object:
		return Has(got, w.Get())
	case map[string]any:
		return object.AsMap(got) != nil && !slices.ContainsFunc(object.Keys(w), func(key string) bool { return !Has(object.AsMap(got)[key], w[key]) })
	case []any:
		return slices.EqualFunc(object.AsList(got), w, Has)
	}
	return object.Equal(got, want)
}
