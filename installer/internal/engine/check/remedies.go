package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

const vendorRemedy = "correct it with values or --patch, or ask the vendor for a version that this cluster accepts"

// remedy says what to do about a dry run that was refused.
func remedy(p *plan.Plan, s *plan.Step, refusal error) string {
	if _, down := kube.FailedWebhook(refusal); down {
		return "repair or remove that webhook, which is not part of this installation"
	}
	if kube.DeniedByRBAC(refusal) {
		return roleRemedy
	}
	for _, other := range p.Steps {
		if other == s || other.Live == nil || !other.Writes() {
			continue
		}
		if governs(other, s, refusal) {
			return fmt.Sprintf("this version also changes %s; if that allows it, pass --skip-check admission", other.ID)
		}
		if strings.Contains(refusal.Error(), "already allocated") && sharesNodePort(other.Live, s.Result.Merged) {
			return fmt.Sprintf("%s holds the port until it is %s; delete it first", other.ID, other.Verb)
		}
	}
	if len(s.Result.Kept) > 0 {
		var paths []string
		for _, edit := range s.Result.Kept {
			paths = append(paths, edit.Path)
		}
		return fmt.Sprintf("if the cause is your edit of %s, change that or discard it with --reset-edits=%s; else %s", some(paths, len(paths)), s.ID.Ref(), vendorRemedy)
	}
	if object.TraitsOf(s.ID.Type()).HoldsData && s.Live != nil {
		return vendorRemedy + "; it holds data, so it is never replaced"
	}
	return vendorRemedy
}

// governs reports whether a refusal may come from the rules that an object holds.
func governs(rules, s *plan.Step, refusal error) bool {
	if rules.ID.Kind == "LimitRange" {
		return rules.ID.Namespace == s.ID.Namespace && kube.Code(refusal) == http.StatusForbidden
	}
	return rules.ID.Group == object.ValidatingWebhooks.Group && slices.ContainsFunc(append(rules.Webhooks(), rules.ID.Name), func(name string) bool {
		return strings.Contains(refusal.Error(), "'"+name+"'") || strings.Contains(refusal.Error(), `webhook "`+name+`"`)
	})
}

func sharesNodePort(a, b object.Object) bool {
	return slices.ContainsFunc(a.Maps("spec", "ports"), func(x object.Object) bool {
		return x["nodePort"] != nil && slices.ContainsFunc(b.Maps("spec", "ports"), func(y object.Object) bool { return x["nodePort"] == y["nodePort"] })
	})
}
