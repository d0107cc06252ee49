package check

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"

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
		if owner := s.Live.Mark().Install; c.looksRestored(s.ID, record.Named(owner)) {
			f.Code, f.Cause = code.RecordDisagrees, "bears the mark of installation "+owner+", as a copy that was restored from that namespace does"
			f.Remedy = "if it is one, run 'install --upgrade --take-ownership'"
		} else if owner == c.Target().ClusterHalf().String() {
			f.Cause, f.Remedy = "belongs to the cluster half, whose note is gone", "run 'install --upgrade --scope cluster', which writes it again"
		} else if owner != "" {
			f.Cause = "belongs to installation " + owner
			f.Remedy = "uninstall that one and pass --take-ownership, or leave the object out with a --patch that deletes it"
		} else if release := adopt.ReleaseOf(s.Live).Name; release != "" {
			f.Cause = fmt.Sprintf("belongs to Helm release '%s'", release)
		}
		found = append(found, f)
	}
	return found, nil
}

// looksRestored reports whether an object in our namespace is marked by the same bundle in another.
func (c checker) looksRestored(id object.ID, owner record.Installation) bool {
	return owner.Name == c.Installation.Name && id.Namespace == c.Installation.Namespace
}
