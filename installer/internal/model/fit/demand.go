package fit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file says what a workload asks of a node.

type demand struct {
	Workload
	requests amounts
	ports    []hostPort
	affinity nodeaffinity.RequiredNodeAffinity
	terms    []*term
}

// term is one of required anti-affinity.
type term struct {
	key        string
	namespaces []string
	selector   labels.Selector
	// shunsItself is set if the workload's pods keep away from each other.
	shunsItself bool
	// occupied holds the pods that it matches, by the value that their nodes have for the key.
	occupied map[string][]tenancy
}

func demandOf(w Workload) *demand {
	w.Pod = w.Pod.DeepCopy()
	// The API server gives a pod these defaults, and not a template.
	for _, containers := range [][]corev1.Container{w.Pod.Spec.InitContainers, w.Pod.Spec.Containers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		w.Pod.Spec.Tolerations = append(w.Pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	}
	d := &demand{Workload: w, requests: requestsOf(w.Pod), ports: hostPortsOf(w.Pod), affinity: nodeaffinity.GetRequiredNodeAffinity(w.Pod)}
	if affinity := w.Pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, required := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			d.addTerm(required)
		}
	}
	return d
}

// addTerm leaves out one that depends on labels which are not known yet.
func (d *demand) addTerm(required corev1.PodAffinityTerm) {
	selector, err := metav1.LabelSelectorAsSelector(required.LabelSelector)
	if err != nil || len(required.MismatchLabelKeys) > 0 || required.NamespaceSelector != nil {
		return
	}
	t := &term{key: required.TopologyKey, namespaces: required.Namespaces, selector: selector, occupied: map[string][]tenancy{}}
	if len(t.namespaces) == 0 {
		t.namespaces = []string{d.ID.Namespace}
	}
	t.shunsItself = slices.Contains(t.namespaces, d.ID.Namespace) && selector.Matches(labels.Set(d.Pod.Labels))
	if len(required.MatchLabelKeys) > 0 {
		t.namespaces = nil // it matches only pods of the same revision
	}
	d.terms = append(d.terms, t)
}

// isStaying reports whether some pods will be in the way.
func (d *demand) isStaying(t tenancy) bool {
	return t.outgoing == object.ID{} && t.priority >= d.Priority
}

// barredFrom is why the pods may never run on a node, or "".
func (d *demand) barredFrom(n *node) string {
	mayGainTolerations := d.Pod.Spec.RuntimeClassName != nil
	isTolerated := func(taint corev1.Taint) bool {
		isAdvice := taint.Effect == corev1.TaintEffectPreferNoSchedule
		return isAdvice || mayGainTolerations || corev1helpers.TolerationsTolerateTaint(logr.Discard(), d.Pod.Spec.Tolerations, &taint, true)
	}
	if n.Spec.Unschedulable && !isTolerated(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
		return "node(s) were unschedulable"
	}
	for _, taint := range n.Spec.Taints {
		if !isTolerated(taint) {
			return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if matches, err := d.affinity.Match(n.Node); err == nil && !matches {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	os, arch := n.Labels[corev1.LabelOSStable], n.Labels[corev1.LabelArchStable]
	for _, platforms := range d.Platforms {
		if os != "" && arch != "" && !slices.Contains(platforms, os+"/"+arch) {
			return fmt.Sprintf("node(s) were %s/%s, for which the installer holds no image", os, arch)
		}
	}
	return ""
}
