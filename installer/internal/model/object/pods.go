package object

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// podTemplates says where each kind holds a pod's metadata and spec.
var podTemplates = map[Type][]string{
	Pod:                             {},
	{Kind: "PodTemplate"}:           {"template"},
	{Kind: "ReplicationController"}: {"spec", "template"},
	Deployment:                      {"spec", "template"},
	ReplicaSet:                      {"spec", "template"},
	StatefulSet:                     {"spec", "template"},
	DaemonSet:                       {"spec", "template"},
	Job:                             {"spec", "template"},
	CronJob:                         {"spec", "jobTemplate", "spec", "template"},
}

// PodSpecPath is where the object holds a pod spec, or nil if its kind has none.
func (o Object) PodSpecPath() []string {
	path, ok := podTemplates[o.Type()]
	if !ok {
		return nil
	}
	return slices.Concat(path, []string{"spec"})
}

// PodLabels is the labels of the pods that the object makes, or nil if it makes none.
func (o Object) PodLabels() labels.Set {
	path, ok := podTemplates[o.Type()]
	if !ok {
		return nil
	}
	return o.Map(path...).Labels()
}

// Labels is metadata.labels.
func (o Object) Labels() labels.Set { return o.Map("metadata", "labels").labelSet() }

func (o Object) labelSet() labels.Set {
	set := labels.Set{}
	for key := range o {
		set[key] = o.Str(key)
	}
	return set
}

// Selector is the pod selector of a Service or a workload, or nil if it has none.
func (o Object) Selector() labels.Selector {
	raw := o.Map("spec", "selector")
	if len(raw) == 0 || o.Type() != Service && o.PodSpecPath() == nil {
		return nil
	}
	if o.Type().Group == "" {
		return labels.SelectorFromSet(raw.labelSet())
	}
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &typed) != nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&typed)
	if err != nil || selector.Empty() {
		return nil
	}
	return selector
}

// JobFinished reports whether a Job has ended, well or badly.
func (o Object) JobFinished() bool { return o.Holds("Complete") || o.Holds("Failed") }
