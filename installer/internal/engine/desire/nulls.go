package desire

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds out whether a Helm release depends on how Helm 3 reads a null among the values. In a file that a template
// makes with toYaml, a key with no value may switch something on. As an edit of that file, it would conflict with the next version.

// withNullsOfHelm3 has each part that is taken over read nulls as Helm 3 does, if it then prints more nearly those that its release has.
// It marks the stored values alike.
func (d *Desirer) withNullsOfHelm3(ctx context.Context, draft Desired, stored generated.Store) (Desired, generated.Store) {
	for _, component := range slices.Sorted(maps.Keys(d.Goal.Imports)) {
		release := d.Goal.Imports[component]
		mismatches := release.nullMismatches(draft, component)
		if mismatches == 0 {
			continue
		}
		trial, refusal := d.rendering().with(draft.Generated.KeepingNulls(component)).run(ctx)
		if refusal == nil && release.nullMismatches(trial, component) < mismatches {
			draft, stored = trial, stored.KeepingNulls(component)
		}
	}
	return draft, stored
}

// nullMismatches counts the nulls that the release has printed and its part does not. At the release's own version the reverse counts too.
func (release Import) nullMismatches(desired Desired, component string) int {
	part := slices.DeleteFunc(slices.Clone(desired.Objects), func(o object.Object) bool { return desired.ComponentOf[o.ID()] != component })
	ours, helms := printedNulls(part), printedNulls(release.Manifests)
	if release.IsOwnVersion {
		return helms.SymmetricDifference(ours).Len()
	}
	return helms.Difference(ours).Len()
}

// printedNull is a key with no value, in some text of an object.
type printedNull struct {
	in  object.ID
	key string
}

// nullKey matches such a key in YAML or JSON.
var nullKey = regexp.MustCompile(`([\w./-]+)"?: ?null\b`)

func printedNulls(objects []object.Object) sets.Set[printedNull] {
	found := sets.New[printedNull]()
	for at, text := range generated.Fields(objects...) {
		if at.Object.Traits().HoldsSecrets {
			text = object.Unbase64(text)
		}
		for _, match := range nullKey.FindAllStringSubmatch(text, -1) {
			found.Insert(printedNull{at.Object, match[1]})
		}
	}
	return found
}
