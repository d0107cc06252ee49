package check

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// cured recognises the refusals that are no fault: those that an earlier step of the plan ends,
// and those that only a dry run meets.
func (c checker) cured(s *plan.Step, refusal error) bool {
	// Validation comes first, so a name that is taken means a valid object.
	nameIsTaken := kube.Code(refusal) == http.StatusConflict
	if nameIsTaken || c.OwnWebhookDown(refusal) {
		return true
	}
	isVacated := kube.RefusedBy(refusal, kube.Allocated) && len(c.Predecessors(s)) > 0
	return isVacated || c.lacksPlannedObject(s, refusal) || c.quotaMakesRoom(s, refusal)
}

var lacking = regexp.MustCompile(`"([^"]+)" (?:was )?not found|with name (\S+) was found`)

// lacksPlannedObject matches a missing role, account or class that the plan creates first.
func (c checker) lacksPlannedObject(s *plan.Step, refusal error) bool {
	m := lacking.FindStringSubmatch(kube.Message(refusal))
	return m != nil && slices.ContainsFunc(c.Steps, func(other plan.Step) bool {
		comesFirst := other.Verb == plan.Created && other.Precedes(s)
		return comesFirst && other.ID.Name == m[1]+m[2] && !other.ID.Traits().HoldsOthers
	})
}

// quotaMakesRoom matches a full quota that the old object or old revisions still count against, or that the plan changes.
func (c checker) quotaMakesRoom(s *plan.Step, refusal error) bool {
	if !kube.ExceedsQuota(refusal) {
		return false
	}
	historyYields := s.ID.Traits().HoldsSecrets && s.ID.Namespace == c.Installation.Namespace && len(c.Expendable) > 0
	notYetCounted := strings.Contains(kube.Message(refusal), "status unknown")
	return s.Verb == plan.Replaced || historyYields || notYetCounted || slices.ContainsFunc(c.Steps, func(other plan.Step) bool {
		isChanged := other.Live != nil && other.Writes() && other.Manifest != nil
		return isChanged && other.ID.Type() == object.ResourceQuota && other.ID.Namespace == s.ID.Namespace
	})
}
