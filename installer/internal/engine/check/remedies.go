package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

const (
	vendorRemedy = "correct it with values or --patch, or ask the vendor for a version that this cluster accepts"
	roleRemedy   = "ask for a role that grants it"
)

// refused is the finding for a dry run that the server has refused.
func (c checker) refused(s *plan.Step, refusal error) plan.Finding {
	f := causeOf(refusal)
	switch f.Object = s.ID; {
	case s.Implicit:
		f.Remedy = "create it yourself, or choose another with --namespace"
	case f.Remedy == "":
		f.Remedy = c.remedy(s, refusal)
	}
	return f
}

// causeOf is a finding without its object. It has a remedy if that does not depend on the object.
func causeOf(refusal error) plan.Finding {
	f := plan.Finding{Code: code.Refused, Cause: refusal.Error()}
	_, webhookDown := kube.FailedWebhook(refusal)
	switch {
	case webhookDown:
		f.Remedy = "repair or remove that webhook, which is not part of this installation"
	case kube.RefusedBy(refusal, kube.Escalation):
		f.Remedy = "ask for those rights, or for the verbs escalate and bind on roles; or have an administrator run this"
	case kube.DeniedByRBAC(refusal):
		f.Code, f.Remedy = code.MissingRight, roleRemedy
	case kube.ExceedsQuota(refusal):
		f.Code, f.Remedy = code.QuotaExceeded, "have the quota raised, or delete what you no longer need in that namespace"
	}
	return f
}

// outgoingRival is an object of the same kind that the plan prunes, and that a refusal names.
func (c checker) outgoingRival(s *plan.Step, refusal error) *plan.Step {
	words := strings.FieldsFunc(kube.Message(refusal), func(r rune) bool { return strings.ContainsRune(` "'/,:;()[]`, r) })
	for i, other := range c.Steps {
		isNamed := slices.Contains(words, other.ID.Name) || slices.Contains(words, other.ID.Name+".")
		if other.Verb == plan.Deleted && other.ID.Type() == s.ID.Type() && isNamed {
			return &c.Steps[i]
		}
	}
	return nil
}

// remedy looks for the cause of a refusal in the plan's other steps, then in the operator's edits.
func (c checker) remedy(s *plan.Step, refusal error) string {
	if rival := c.outgoingRival(s, refusal); rival != nil && s.Manifest != nil {
		return fmt.Sprintf("%s, which this version drops, has to go first: delete it, and run this again", rival.ID)
	}
	for i := range c.Steps {
		other := &c.Steps[i]
		if other == s || other.Live == nil || !other.Writes() {
			continue
		}
		if governs(other, s, refusal) {
			return fmt.Sprintf("this version also changes %s; if that allows it, pass --skip-check admission", other.ID)
		}
		if kube.RefusedBy(refusal, kube.Allocated) && sharesNodePort(other.Live, s.Result.Merged) {
			return fmt.Sprintf("%s holds the port until it is %s; delete it first", other.ID, other.Verb)
		}
	}
	if len(s.Result.Kept) > 0 {
		var paths []string
		for _, edit := range s.Result.Kept {
			paths = append(paths, edit.Path)
		}
		return fmt.Sprintf("if the cause is your edit of %s, change that or discard it with --reset-edits=%s; else %s", english.Some(paths, namesShown), s.Name, vendorRemedy)
	}
	if s.Manifest == nil {
		return "ask the cluster's administrators to allow its deletion, or keep it with the annotation " + object.KeepAnnotation + "=true"
	}
	if kube.DeniedByPolicy(refusal) || kube.Code(refusal) == http.StatusForbidden && !s.ID.Traits().HoldsData {
		return "correct it with values or --patch, or ask the cluster's administrators for an exemption"
	}
	if s.ID.Traits().HoldsData && s.Live != nil {
		return vendorRemedy + "; it holds data, so it is never replaced"
	}
	return vendorRemedy
}

// governs reports whether a refusal may come from the rules that an object holds.
func governs(rules, s *plan.Step, refusal error) bool {
	if rules.ID.Type() == object.LimitRange {
		return rules.ID.Namespace == s.ID.Namespace && kube.Code(refusal) == http.StatusForbidden
	}
	message := kube.Message(refusal)
	return rules.ID.Traits().Admission && slices.ContainsFunc(append(rules.Webhooks(), rules.ID.Name), func(name string) bool {
		return strings.Contains(message, "'"+name+"'") || strings.Contains(message, `webhook "`+name+`"`)
	})
}
