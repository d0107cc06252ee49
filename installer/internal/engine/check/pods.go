package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/memo"
	"github.com/davit/davit/installer/internal/model/object"
)

// pods tries one pod of each new or changed template, since a server accepts a workload whose pods it will refuse.
func (c checker) pods(ctx context.Context) ([]finding.Finding, error) {
	var verdicts memo.Map[string, []kube.Refusal]
	return c.eachStep(func(s *plan.Step) ([]finding.Finding, error) {
		makesPods := s.ID.Traits().PodSpec != nil && s.ID.Type() != object.Pod && !s.ID.Traits().OnlyTemplate
		wakes := s.Live.IsDormant() && !s.Result.Merged.IsDormant()
		if !makesPods || s.IsDropped() || othersToReport(s) || !s.ChangesPods() && !wakes {
			return nil, nil
		}
		pod := c.probeOf(s)
		verdict := verdicts.Value(likenessOf(pod), func() []kube.Refusal {
			return append(c.tryPod(ctx, s, pod), c.tryPlannedLevel(ctx, s, pod)...)
		})
		var found []finding.Finding
		for _, refusal := range slices.Concat(verdict, c.tryClaims(ctx, s)) {
			found = append(found, c.podFinding(s, refusal))
		}
		return found, context.Cause(ctx)
	})
}

// tryPod lists what the server has against a pod. It tries again without each object that the pod names and that is missing.
func (c checker) tryPod(ctx context.Context, s *plan.Step, pod object.Object) []kube.Refusal {
	ctx, _ = kube.Probing(ctx)
	isControllers, err := c.tryAsController(ctx, s, pod)
	if !isControllers {
		err = c.tryCreation(ctx, kube.Pods, pod)
	}
	refusal := kube.RefusalOf(err)
	switch {
	case refusal.Reason == kube.PodSecurity && c.plannedLevel(s) == nil:
		return []kube.Refusal{refusal}
	case kube.Code(err) == 0 || c.namespaceIsNew(s.ID) || refusal.Reason == kube.PodSecurity || c.Webhooks.IsDown(err):
		return nil
	case refusal.Reason == kube.RBAC:
		return c.askForWarning(ctx, s)
	case kube.ExceedsQuota(err) || refusal.Reason == kube.NoDryRun:
		return nil // the probe is one pod more than will run
	case refusal.Reason == kube.LimitRange || refusal.Reason == kube.Policy:
		return []kube.Refusal{refusal}
	case kube.Code(err) == http.StatusUnprocessableEntity && c.dryRun(ctx, s) != nil:
		return nil // the workload itself is invalid, which the admission check reports
	case refusal.Reason != kube.MissingObject || kube.Code(err) != http.StatusForbidden:
		return []kube.Refusal{{Detail: refusal.Detail}}
	}
	for _, ref := range podReferences {
		if pod.Str("spec", ref.field) == refusal.Name {
			return append([]kube.Refusal{refusal}, c.tryPod(ctx, s, withoutReference(pod, ref))...)
		}
	}
	return nil // the namespace's default account is yet to come
}

// tryClaims finds the new claim templates that a LimitRange would refuse, and with them the pods.
func (c checker) tryClaims(ctx context.Context, s *plan.Step) []kube.Refusal {
	if s.Live != nil && s.Action != decide.Replace || c.namespaceIsNew(s.ID) {
		return nil
	}
	ctx, _ = kube.Probing(ctx)
	var refusals []kube.Refusal
	for _, template := range s.Result.Merged.Maps("spec", "volumeClaimTemplates") {
		first := fmt.Sprintf("%s-%s-0", template.Name(), s.ID.Name)
		claim := object.Object{"apiVersion": "v1", "kind": object.Claim.Kind, "spec": template["spec"]}.With(first, "metadata", "name")
		_, err := c.client.Create(ctx, kube.Claims.In(s.ID.Namespace), claim, kube.WriteOptions{DryRun: true, Discard: true})
		if !kube.RefusedBy(err, kube.LimitRange) {
			continue
		}
		if existing, _ := c.client.Get(ctx, kube.Claims.At(s.ID.Namespace, first)); existing == nil {
			refusals = append(refusals, kube.Refusal{Reason: kube.LimitRange, Detail: kube.Message(err)})
		}
	}
	return refusals
}

func (c checker) podFinding(s *plan.Step, refusal kube.Refusal) finding.Finding {
	f := finding.Finding{Code: code.PodsRefused, Object: s.ID, Cause: "its pods would be refused: " + refusal.Detail}
	var cure *plan.Step
	switch refusal.Reason {
	case kube.PodSecurity:
		f.Remedy = "change the pod with " + valuesOrPatch + ", or have the Pod Security level of namespace " + s.ID.Namespace + " lowered"
	case kube.LimitRange:
		f.Cause = "its pods would be refused by a LimitRange: " + refusal.Detail
		f.Remedy = "set its resources with " + valuesOrPatch + ", or have the LimitRange of namespace " + s.ID.Namespace + " changed"
		for _, other := range c.Steps {
			// One more LimitRange lifts no bound, though its defaults may supply what a pod leaves out.
			mayCure := other.Live != nil || refusal.LacksDefault()
			if other.ID.Type() == object.LimitRange && other.ID.Namespace == s.ID.Namespace && other.Writes() && mayCure {
				cure = other
			}
		}
	case kube.MissingObject:
		f.Warning, f.IsMisfit, f.Remedy = true, true, "create it, or name another with "+valuesOrPatch
	default:
		// A policy may judge by who asks, and by the rights that the run has yet to grant the pod's account.
		grants := slices.ContainsFunc(c.Steps, func(other *plan.Step) bool { return other.ID.Traits().Binding && other.Writes() })
		f.Warning, f.IsMisfit, f.Cause = true, !grants, "its pods may be refused: "+refusal.Detail
		f.Remedy = "change the pod with " + valuesOrPatch + ", or ask the cluster's administrators for an exemption"
	}
	if cure != nil {
		f.Warning, f.Remedy = true, ""
		f.Cause += "; this run changes " + cure.ID.String() + ", which may allow them"
	}
	if s.Result.Merged.IsDormant() {
		f.Warning, f.IsMisfit = true, false
	}
	return f
}
