package record

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// SecretValues lists the values that no output may show: those of a revision's Secrets, of the edits of them that it has discarded, and its generated ones.
func (c *Content) SecretValues() []string {
	objects := slices.Collect(maps.Values(c.Generated.Retired))
	for _, e := range c.Entries {
		objects = append(objects, e.Manifest, e.AsFound)
	}
	for _, e := range c.Discarded {
		objects = append(objects, e.Patch)
	}
	return append(object.SecretValues(objects...), c.Generated.Secrets()...)
}
