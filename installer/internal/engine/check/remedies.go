package check

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

const roleRemedy = "ask for a role that grants it"

var (
	valuesOrPatch = "values or " + option.Patches.String()
	vendorRemedy  = "correct it with " + valuesOrPatch + ", or ask the vendor for a version that this cluster accepts"
)

// refused is the finding for a dry run that the server has refused.
func (c checker) refused(s *plan.Step, refusal error) finding.Finding {
	f := causeOf(refusal)
	f.Object = s.ID
	switch {
	case s.IsImplicit():
		f.Remedy = "create it yourself, or choose another with " + option.Namespace.String()
	case f.Remedy == "":
		f.Remedy = c.remedy(s, refusal)
	}
	return f
}

// causeOf is a finding without its object. It has a remedy if that does not depend on the object.
func causeOf(refusal error) finding.Finding {
	f := finding.Finding{Code: code.Refused, Cause: refusal.Error()}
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

// outgoingRival is an object of the same kind that the bundle has dropped, and that may be why a new one is refused:
// the refusal names it, or a policy allows only one such custom resource.
func (c checker) outgoingRival(s *plan.Step, refusal error) (rival *plan.Step, isNamed bool) {
	for _, other := range c.Steps {
		if !other.IsDropped() || other.Live == nil || other.ID.Type() != s.ID.Type() {
			continue
		}
		if kube.RefusalOf(refusal).Mentions(other.ID.Name) {
			return other, true
		}
		if s.Action == decide.Create && s.ID.Traits().Custom && kube.DeniedByPolicy(refusal) {
			rival = other
		}
	}
	return rival, false
}

// remedy looks for the cause of a refusal in the plan's other steps, then in the operator's edits.
func (c checker) remedy(s *plan.Step, refusal error) string {
	switch rival, isNamed := c.outgoingRival(s, refusal); {
	case rival == nil || s.IsDropped():
	case isNamed:
		return fmt.Sprintf("%s, which this version drops, has to go first: kubectl delete %s; then run this again", rival.ID, rival.ID.ForKubectl())
	default:
		return fmt.Sprintf("if it is refused beside %s, which this version drops, that has to go first: kubectl delete %s; else %s", rival.ID, rival.ID.ForKubectl(), vendorRemedy)
	}
	for _, other := range c.Steps {
		if other == s || other.Live == nil || !other.Writes() {
			continue
		}
		if governs(other, s, refusal) {
			return fmt.Sprintf("this version also changes %s; if that allows it, pass %s", other.ID, option.SkipCheck.Is(admissionCheck))
		}
		if kube.RefusedBy(refusal, kube.Allocated) && sharesNodePort(other.Live, s.Result.Merged) {
			return fmt.Sprintf("%s holds the port until it is %s; delete it first", other.ID, other.Verb())
		}
	}
	if len(s.Result.Kept) > 0 {
		var paths []string
		for _, edit := range s.Result.Kept {
			paths = append(paths, edit.Path)
		}
		return fmt.Sprintf("if the cause is your edit of %s, change that or discard it with %s; else %s", english.Some(paths, namesShown), option.ResetEdits.Is(s.Name), vendorRemedy)
	}
	if s.IsDropped() {
		return "ask the cluster's administrators to allow its deletion, or keep it with the annotation " + object.KeepAnnotation + "=true"
	}
	if kube.DeniedByPolicy(refusal) || kube.Code(refusal) == http.StatusForbidden && !s.ID.Traits().HoldsData {
		return "correct it with " + valuesOrPatch + ", or ask the cluster's administrators for an exemption"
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
	by := kube.RefusalOf(refusal)
	holdsWebhook := slices.ContainsFunc(slices.Concat(rules.Manifest.Webhooks(), rules.Live.Webhooks()), func(hook object.Webhook) bool { return hook.Name() == by.Name })
	return rules.ID.Traits().Admission && by.Reason == kube.Policy && (holdsWebhook || by.Mentions(rules.ID.Name))
}
