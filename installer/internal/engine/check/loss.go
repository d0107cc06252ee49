package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
)

// losses stops at each loss that an operation declares and the operator has not asked for.
func (c checker) losses(context.Context) ([]plan.Finding, error) {
	var found []plan.Finding
	for _, op := range c.Operations() {
		var edits, claims []string
		for _, loss := range op.Losses {
			switch {
			case loss.Asked:
			case loss.Kind == plan.ScaledAwayClaim:
				claims = append(claims, loss.Path)
			default:
				edits = append(edits, loss.Path)
			}
		}
		if len(edits) > 0 {
			s := c.Steps[op.Steps[0]]
			found = append(found, plan.Finding{
				Code: code.EditLost, Object: s.ID, Cause: "would lose your edit of " + english.Some(edits, namesShown),
				Remedy: fmt.Sprintf("make the edit a value or a --patch, or give it up with --on-conflict %s=overwrite", s.Name),
			})
		}
		if len(claims) > 0 {
			found = append(found, plan.Finding{
				Code: code.ClaimsLost, Object: c.Steps[op.Steps[0]].ID,
				Cause:  "would be scaled down, and its policy whenScaled: Delete would delete the claims " + english.Some(claims, namesShown),
				Remedy: "set whenScaled to Retain first, or scale it down yourself; or pass --skip-check loss to let the claims go",
			})
		}
	}
	return found, nil
}
