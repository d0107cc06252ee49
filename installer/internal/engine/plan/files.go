package plan

import (
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// fileFindings lists what the run's files no longer set, and stops it if it leaves out one that still sets something.
func fileFindings(d *draft) []finding.Finding {
	var found []finding.Finding
	for _, removed := range d.Goal.Files.Removed {
		found = append(found, finding.Notice(code.NoLongerSet, object.ID{}, "%s no longer sets %s", removed.File, describeKeys(removed)))
	}
	if d.Request.ReuseValues {
		return found
	}
	for _, left := range d.Goal.Files.LeftOut {
		if slices.ContainsFunc(d.Desired.UnmatchedPatches, func(patch object.Object) bool { return patch.ID() == left.Object }) {
			continue
		}
		f := finding.Stop(code.OnlyRemembered, object.ID{}, "%s has set %s, and this run's files leave that out", left.File, describeKeys(left))
		found = append(found, f.WithRemedy("give it again, or pass %s to keep it, or %s to forget all values and patches that this run is not given", option.ReuseValues, option.ResetValues))
	}
	return found
}

func describeKeys(f request.FileKeys) string {
	keys := english.Some(f.Keys, finding.MaxKeys)
	if f.Object == (object.ID{}) {
		return keys
	}
	return keys + " of " + f.Object.String()
}
