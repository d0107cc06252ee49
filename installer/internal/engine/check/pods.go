package check

import (
	"context"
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
		if !makesPods || s.Manifest == nil || othersToReport(s) || !s.ChangesPods() {
			return nil, nil
		}
		pod := c.probeOf(s)
		verdict, _ := verdicts.LoadOrStore(likenessOf(pod), sync.OnceValue(func() []podRefusal { return c.tryPod(ctx, s, pod) }))
		var found []plan.Finding
		for _, refusal := range verdict.(func() []podRefusal)() {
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
	limitRangeRefusal = regexp.MustCompile(`usage per (Container|Pod) is|limit to request ratio|must be less than or equal to \S+ limit`)
	refusalPrefix     = regexp.MustCompile(`^(pods "[^"]*" is forbidden|Pod "[^"]*" is invalid): `)
)

// tryPod lists what the server has against a pod. It tries again without each object that the pod names and that is missing.
func (c checker) tryPod(ctx context.Context, s *plan.Step, pod object.Object) []podRefusal {
	ctx, _ = kube.Probing(ctx)
	err := c.tryCreation(ctx, kube.Pods, pod)
	message := refusalPrefix.ReplaceAllString(kube.Message(err), "")
	inStandIn := c.namespaceIsNew(s.ID)
	switch {
	case strings.Contains(message, "violates PodSecurity") && !(inStandIn && enforcedLevel(c.NamespaceOf(s.ID).Manifest) != ""):
		return []podRefusal{{podSecurity, message}}
	case message == "" || inStandIn || c.OwnWebhookDown(err):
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

// securityLevels are those of Pod Security, the laxest first.
var securityLevels = []string{"privileged", "baseline", "restricted"}

var securityWarning = regexp.MustCompile(`would violate PodSecurity "(\w+):([^"]+)"`)

func enforcedLevel(namespace object.Object) string {
	return namespace.Labels()["pod-security.kubernetes.io/enforce"]
}

// askForWarning is for a user who may not create pods. The server warns of the workload, at a level that may not be enforced.
func (c checker) askForWarning(ctx context.Context, s *plan.Step) []podRefusal {
	namespace := c.NamespaceOf(s.ID)
	if namespace == nil || enforcedLevel(namespace.Live) == "" {
		return nil
	}
	ctx, warnings := kube.Probing(ctx)
	_ = c.dryRun(ctx, s) // a refusal is the admission check's to report
	pinned := namespace.Live.Labels()["pod-security.kubernetes.io/enforce-version"]
	for _, w := range warnings.All() {
		level := securityWarning.FindStringSubmatch(w.Text)
		if level == nil || pinned != "" && pinned != level[2] {
			continue
		}
		if slices.Index(securityLevels, level[1]) <= slices.Index(securityLevels, enforcedLevel(namespace.Live)) {
			return []podRefusal{{podSecurity, w.Text}}
		}
	}
	return nil
}

func (c checker) podFinding(s *plan.Step, refusal podRefusal) plan.Finding {
	f := plan.Finding{Code: code.PodsRefused, Object: s.ID, Cause: "its pods would be refused: " + refusal.message}
	var cure *plan.Step
	switch refusal.rule {
	case podSecurity:
		f.Remedy = "change the pod with values or --patch, or have the Pod Security level of namespace " + s.ID.Namespace + " lowered"
		if namespace := c.NamespaceOf(s.ID); namespace != nil && namespace.Verb == plan.Updated && enforcedLevel(namespace.Live) != enforcedLevel(namespace.Result.Merged) {
			cure = namespace
		}
	case limitRange:
		f.Cause = "its pods would be refused by a LimitRange: " + refusal.message
		f.Remedy = "set its resources with values or --patch, or have the LimitRange of namespace " + s.ID.Namespace + " changed"
		for i, other := range c.Steps {
			if other.ID.Type() == object.LimitRange && other.ID.Namespace == s.ID.Namespace && other.Writes() {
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
