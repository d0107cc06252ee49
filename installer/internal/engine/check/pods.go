package check

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// pods tries one pod of each new or changed template, since a server accepts a workload whose pods it will refuse.
func (c checker) pods(ctx context.Context) ([]plan.Finding, error) {
	var verdicts sync.Map
	return c.eachStep(func(s *plan.Step) ([]plan.Finding, error) {
		makesPods := s.ID.Traits().PodSpec != nil && s.ID.Type() != object.Pod && !s.ID.Traits().OnlyTemplate
		wakes := s.Live.IsDormant() && !s.Result.Merged.IsDormant()
		if !makesPods || s.Manifest == nil || othersToReport(s) || !s.ChangesPods() && !wakes {
			return nil, nil
		}
		pod := c.probeOf(s)
		verdict, _ := verdicts.LoadOrStore(likenessOf(pod), sync.OnceValue(func() []podRefusal {
			return append(c.tryPod(ctx, s, pod), c.tryPlannedLevel(ctx, s, pod)...)
		}))
		var found []plan.Finding
		for _, refusal := range slices.Concat(verdict.(func() []podRefusal)(), c.tryClaims(ctx, s)) {
			found = append(found, c.podFinding(s, refusal))
		}
		return found, context.Cause(ctx)
	})
}

// podRule is what has refused a pod.
type podRule int

const (
	otherRule podRule = iota
	podSecurity
	limitRange
	missingObject
)

type podRefusal struct {
	rule    podRule
	message string
}

var (
	limitRangeRefusal = regexp.MustCompile(`usage per (Container|Pod|PersistentVolumeClaim) is|limit to request ratio|must be less than or equal to \S+ limit`)
	refusalPrefix     = regexp.MustCompile(`^(pods "[^"]*" is forbidden|Pod "[^"]*" is invalid): `)
)

// tryPod lists what the server has against a pod. It tries again without each object that the pod names and that is missing.
func (c checker) tryPod(ctx context.Context, s *plan.Step, pod object.Object) []podRefusal {
	ctx, _ = kube.Probing(ctx)
	err := c.tryCreation(ctx, kube.Pods, pod)
	message := refusalPrefix.ReplaceAllString(kube.Message(err), "")
	inStandIn := c.namespaceIsNew(s.ID)
	switch {
	case strings.Contains(message, "violates PodSecurity") && c.plannedLevel(s) == nil:
		return []podRefusal{{podSecurity, message}}
	case message == "" || inStandIn || strings.Contains(message, "violates PodSecurity") || c.OwnWebhookDown(err):
		return nil
	case kube.DeniedByRBAC(err):
		return c.askForWarning(ctx, s)
	case kube.ExceedsQuota(err) || strings.Contains(message, "does not support dry run"):
		return nil // the probe is one pod more than will run
	case limitRangeRefusal.MatchString(message):
		return []podRefusal{{limitRange, message}}
	case kube.Code(err) == http.StatusUnprocessableEntity && !kube.DeniedByPolicy(err) && c.dryRun(ctx, s) != nil:
		return nil // the workload itself is invalid, which the admission check reports
	}
	missing := lacking.FindStringSubmatch(message)
	if missing == nil || kube.DeniedByPolicy(err) || kube.Code(err) != http.StatusForbidden {
		return []podRefusal{{otherRule, message}}
	}
	for _, ref := range podReferences {
		if pod.Str("spec", ref.field) == missing[1]+missing[2] {
			return append([]podRefusal{{missingObject, message}}, c.tryPod(ctx, s, withoutReference(pod, ref))...)
		}
	}
	return nil // the namespace's default account is yet to come
}

// tryClaims finds the new claim templates that a LimitRange would refuse, and with them the pods.
func (c checker) tryClaims(ctx context.Context, s *plan.Step) []podRefusal {
	if s.Live != nil && s.Verb != plan.Replaced || c.namespaceIsNew(s.ID) {
		return nil
	}
	ctx, _ = kube.Probing(ctx)
	var refusals []podRefusal
	for _, template := range s.Result.Merged.Maps("spec", "volumeClaimTemplates") {
		first := fmt.Sprintf("%s-%s-0", template.Name(), s.ID.Name)
		claim := object.Object{"apiVersion": "v1", "kind": object.Claim.Kind, "spec": template["spec"]}.With(first, "metadata", "name")
		_, err := c.client.Create(ctx, kube.Claims.In(s.ID.Namespace), claim, kube.WriteOptions{DryRun: true, Discard: true})
		if !limitRangeRefusal.MatchString(kube.Message(err)) {
			continue
		}
		if existing, _ := c.client.Get(ctx, kube.Claims.At(s.ID.Namespace, first)); existing == nil {
			refusals = append(refusals, podRefusal{limitRange, kube.Message(err)})
		}
	}
	return refusals
}

func (c checker) podFinding(s *plan.Step, refusal podRefusal) plan.Finding {
	f := plan.Finding{Code: code.PodsRefused, Object: s.ID, Cause: "its pods would be refused: " + refusal.message}
	var cure *plan.Step
	switch refusal.rule {
	case podSecurity:
		f.Remedy = "change the pod with values or --patch, or have the Pod Security level of namespace " + s.ID.Namespace + " lowered"
	case limitRange:
		f.Cause = "its pods would be refused by a LimitRange: " + refusal.message
		f.Remedy = "set its resources with values or --patch, or have the LimitRange of namespace " + s.ID.Namespace + " changed"
		for i, other := range c.Steps {
			// One more LimitRange lifts no bound, though its defaults may supply what a pod leaves out.
			mayCure := other.Live != nil || strings.Contains(refusal.message, "is specified")
			if other.ID.Type() == object.LimitRange && other.ID.Namespace == s.ID.Namespace && other.Writes() && mayCure {
				cure = &c.Steps[i]
			}
		}
	case missingObject:
		f.Warning, f.Remedy = true, "create it, or name another with values or --patch"
	default:
		// A policy may judge by who asks, and it is a controller that will.
		f.Warning, f.Cause = true, "its pods may be refused: "+refusal.message
		f.Remedy = "change the pod with values or --patch, or ask the cluster's administrators for an exemption"
	}
	if cure != nil {
		f.Warning, f.Remedy = true, ""
		f.Cause += "; this run changes " + cure.ID.String() + ", which may allow them"
	}
	if s.Result.Merged.IsDormant() {
		f.Warning = true
	}
	return f
}
