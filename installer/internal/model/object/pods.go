package object

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// PodSpecPath is where the object holds a pod spec, or nil if its kind has none.
func (o Object) PodSpecPath() []string { return slices.Clip(o.Traits().PodSpec) }

// PodLabels is the labels of the pods that the object makes, or nil if it makes none.
func (o Object) PodLabels() labels.Set {
	spec := o.PodSpecPath()
	if spec == nil {
		return nil
	}
	return o.Map(spec[:len(spec)-1]...).Labels()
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
	selectsPods := o.Traits().RoutesToPods || o.PodSpecPath() != nil
	if len(raw) == 0 || !selectsPods {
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
