package check

import (
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// cured recognises the refusals that are no fault: those that an earlier step of the plan ends,
// and those that only a dry run meets.
func (c checker) cured(s *plan.Step, refusal error) bool {
	// Validation comes first, so a name that is taken means a valid object.
	nameIsTaken := kube.Code(refusal) == http.StatusConflict
	if nameIsTaken || c.Webhooks.IsDown(refusal) {
		return true
	}
	isVacated := kube.RefusedBy(refusal, kube.Allocated) && len(c.Predecessors(s)) > 0
	return isVacated || c.lacksPlannedObject(s, refusal) || c.quotaMakesRoom(s, refusal)
}

// lacksPlannedObject matches a missing role, account or class that the plan creates first.
func (c checker) lacksPlannedObject(s *plan.Step, refusal error) bool {
	missing := kube.RefusalOf(refusal)
	return missing.Reason == kube.MissingObject && slices.ContainsFunc(c.Steps, func(other *plan.Step) bool {
		comesFirst := other.Action == decide.Create && other.Precedes(s)
		return comesFirst && other.ID.Name == missing.Name && !other.ID.Traits().HoldsOthers
	})
}

// quotaMakesRoom matches a full quota that the old object or old revisions still count against, or that the plan changes.
func (c checker) quotaMakesRoom(s *plan.Step, refusal error) bool {
	if !kube.ExceedsQuota(refusal) {
		return false
	}
	historyYields := s.ID.Traits().HoldsSecrets && s.ID.Namespace == c.Installation.Namespace && len(c.Expendable) > 0
	notYetCounted := kube.RefusedBy(refusal, kube.QuotaUncounted)
	return s.Action == decide.Replace || historyYields || notYetCounted || slices.ContainsFunc(c.Steps, func(other *plan.Step) bool {
		isChanged := other.Live != nil && other.Writes() && !other.IsDropped()
		return isChanged && other.ID.Type() == object.ResourceQuota && other.ID.Namespace == s.ID.Namespace
	})
}
