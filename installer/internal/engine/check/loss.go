package check

import (
	"context"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/option"
)

// losses stops at each loss that an operation declares and the operator has not asked for.
func (c checker) losses(context.Context) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, o := range c.Operations() {
		var edits, claims []string
		for _, loss := range o.Losses() {
			switch {
			case loss.Asked:
			case loss.Kind == finding.ScaledAwayClaim:
				claims = append(claims, loss.Path)
			default:
				edits = append(edits, loss.Path)
			}
		}
		if len(edits) > 0 {
			s := o.Changes()[0]
			f := finding.Stop(code.EditLost, s.ID, "would lose your edit of %s", english.Some(edits, namesShown))
			found = append(found, f.WithRemedy("make the edit a value or a %s, or give it up with %s", option.Patches, option.OnConflict.Is(s.Name+"=overwrite")))
		}
		if len(claims) > 0 {
			f := finding.Stop(code.ClaimsLost, o.Changes()[0].ID, "would be scaled down, and its policy whenScaled: Delete would delete the claims %s", english.Some(claims, namesShown))
			found = append(found, f.WithRemedy("set whenScaled to Retain first, or scale it down yourself; or pass %s to let the claims go", option.SkipCheck.Is(lossCheck)))
		}
	}
	return found, nil
}
