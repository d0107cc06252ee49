package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/code"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/engine/plan"
)

// ownership stops at an object that exists and is not ours.
func (c checker) ownership(context.Context) ([]plan.Finding, error) {
	var found []plan.Finding
	for _, s := range c.Steps {
		if !s.Foreign || s.Manifest == nil {
			continue
		}
		f := plan.Finding{Code: code.NotOurs, Object: s.ID, Cause: "exists and is not part of this installation", Remedy: "pass --take-ownership to adopt it, or remove it"}
		if owner := s.Live.Mark().Install; owner != "" {
			f.Cause = "belongs to installation " + owner
			f.Remedy = "uninstall that one and pass --take-ownership, or leave the object out with a --patch that deletes it"
		} else if release := adopt.ReleaseOf(s.Live).Name; release != "" {
			f.Cause = fmt.Sprintf("belongs to Helm release '%s'", release)
		}
		found = append(found, f)
	}
	return found, nil
}
