package check

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file judges a pod by Pod Security where a dry run of it cannot.

// securityLevels are those of Pod Security, the laxest first.
var securityLevels = []string{"privileged", "baseline", "restricted"}

var securityWarning = regexp.MustCompile(`would violate PodSecurity "(\w+):([^"]+)"`)

func enforcedLevel(namespace object.Object) string { return namespace.Labels()[psa.EnforceLevelLabel] }

// askForWarning is for a user who may not create pods. The server warns of the workload, at a level that may not be enforced.
func (c checker) askForWarning(ctx context.Context, s *plan.Step) []kube.Refusal {
	namespace := c.NamespaceOf(s.ID)
	if namespace == nil || enforcedLevel(namespace.Live) == "" || c.plannedLevel(s) != nil {
		return nil
	}
	ctx, warnings := kube.Probing(ctx)
	_ = c.dryRun(ctx, s) // a refusal is the admission check's to report
	pinned := namespace.Live.Labels()[psa.EnforceVersionLabel]
	for _, w := range warnings.All() {
		level := securityWarning.FindStringSubmatch(w.Text)
		if level == nil || pinned != "" && pinned != level[2] {
			continue
		}
		if slices.Index(securityLevels, level[1]) <= slices.Index(securityLevels, enforcedLevel(namespace.Live)) {
			return []kube.Refusal{{Reason: kube.PodSecurity, Detail: w.Text}}
		}
	}
	return nil
}

// plannedLevel is the level that the run gives a step's namespace, or nil if it leaves that as it is.
func (c checker) plannedLevel(s *plan.Step) *psa.LevelVersion {
	const enforcedSince = 23
	namespace, server := c.NamespaceOf(s.ID), int(c.API.Number().Minor())
	if namespace == nil || !namespace.Writes() || enforcedLevel(namespace.Result.Merged) == enforcedLevel(namespace.Live) || server < enforcedSince {
		return nil
	}
	open := psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()}
	planned, _ := psa.PolicyToEvaluate(namespace.Result.Merged.Labels(), psa.Policy{Enforce: open, Audit: open, Warn: open})
	if planned.Enforce.Latest() {
		planned.Enforce.Version = psa.MajorMinorVersion(1, server)
	}
	return &planned.Enforce
}

// tryPlannedLevel judges a pod with the API server's own code, by a level that is not in force yet.
func (c checker) tryPlannedLevel(ctx context.Context, s *plan.Step, pod object.Object) []kube.Refusal {
	level := c.plannedLevel(s)
	if level == nil {
		return nil
	}
	if c.namespaceIsNew(s.ID) {
		pod = pod.With("default", "metadata", "namespace")
	}
	// A webhook may fill in what the level asks for.
	ctx, _ = kube.Probing(ctx)
	if admitted, err := c.client.Create(ctx, kube.Pods.Of(pod), pod, kube.WriteOptions{DryRun: true}); err == nil {
		pod = admitted
	}
	var typed corev1.Pod
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(pod, &typed) != nil {
		return nil // a pod that cannot be read is the admission check's to report
	}
	if verdict := policy.AggregateCheckResults(evaluator.EvaluatePod(*level, &typed.ObjectMeta, &typed.Spec)); !verdict.Allowed {
		return []kube.Refusal{{Reason: kube.PodSecurity, Detail: fmt.Sprintf("violates PodSecurity %q, which this run sets: %s", level, verdict.ForbiddenDetail())}}
	}
	return nil
}
