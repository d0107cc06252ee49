package bundle

import (
	"slices"

	"github.com/Masterminds/semver/v3"
)

// UpgradesFrom reports whether the version may be reached from an older one in one step.
func (v *Version) UpgradesFrom(older *semver.Version) bool {
	return older.LessThan(v.Number) && (v.UpgradeFrom == nil || v.UpgradeFrom.Check(older))
}

// Path lists the versions to go through from an installed one, with the fewest stops and of those the newest. Its last
// is the goal. It is nil if the bundle holds no way there.
func (b *Bundle) Path(from *semver.Version, to *Version) []*Version {
	next := map[*Version]*Version{}
	for reached := []*Version{to}; len(reached) > 0; reached = reached[1:] {
		if reached[0].UpgradesFrom(from) {
			var path []*Version
			for v := reached[0]; v != nil; v = next[v] {
				path = append(path, v)
			}
			return path
		}
		for _, v := range slices.Backward(b.Versions) {
			if next[v] == nil && from.LessThan(v.Number) && reached[0].UpgradesFrom(v.Number) {
				next[v], reached = reached[0], append(reached, v)
			}
		}
	}
	return nil
}
