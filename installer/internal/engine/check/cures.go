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

// cures recognise the refusals that are no fault: those that an earlier step of the plan ends,
// and those that only a dry run meets.
var cures = []func(p *plan.Plan, s *plan.Step, refusal error) bool{
	// Validation comes first, so a name that is taken means a valid object.
	func(_ *plan.Plan, _ *plan.Step, refusal error) bool { return kube.Code(refusal) == http.StatusConflict },
	func(p *plan.Plan, _ *plan.Step, refusal error) bool { return p.OwnWebhookDown(refusal) },

	lacksPlannedObject,
	quotaMakesRoom,
}

func cured(p *plan.Plan, s *plan.Step, refusal error) bool {
	return slices.ContainsFunc(cures, func(cure func(*plan.Plan, *plan.Step, error) bool) bool { return cure(p, s, refusal) })
}

var lacking = regexp.MustCompile(`"([^"]+)" (?:was )?not found|with name (\S+) was found`)

// lacksPlannedObject matches a missing role, account or class that the plan creates first.
func lacksPlannedObject(p *plan.Plan, s *plan.Step, refusal error) bool {
	m := lacking.FindStringSubmatch(refusal.Error())
	return m != nil && slices.ContainsFunc(p.Steps, func(other *plan.Step) bool {
		return other.Verb == plan.Created && other.Stage < s.Stage && other.ID.Name == m[1]+m[2] && other.ID.Type() != object.Namespace
	})
}

// quotaMakesRoom matches a full quota that the old object still counts against, or that the plan changes.
func quotaMakesRoom(p *plan.Plan, s *plan.Step, refusal error) bool {
	return strings.Contains(refusal.Error(), "exceeded quota") && (s.Verb == plan.Replaced || slices.ContainsFunc(p.Steps, func(other *plan.Step) bool {
		return other.ID.Kind == "ResourceQuota" && other.Verb == plan.Updated && other.ID.Namespace == s.ID.Namespace
	}))
}
