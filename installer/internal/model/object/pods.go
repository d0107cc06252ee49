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
	if o.PodSpecPath() == nil {
		return nil
	}
	return o.PodTemplate().Labels()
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

// PodTemplate is the metadata and the spec of the pods that the object makes, or nil.
func (o Object) PodTemplate() Object {
	spec := o.PodSpecPath()
	if spec == nil {
		return nil
	}
	return o.Map(spec[:len(spec)-1]...)
}

// WantedPods is how many pods the object is meant to run now, as far as it tells. It is 0 for a DaemonSet or a CronJob.
func (o Object) WantedPods() int64 {
	countOr1 := func(field string) int64 {
		if o.Get("spec", field) == nil {
			return 1
		}
		return o.Int("spec", field)
	}
	switch traits := o.Traits(); {
	case traits.Replicated:
		return countOr1("replicas")
	case traits.RunsToCompletion && !o.JobFinished() && o.Get("spec", "suspend") != true:
		return countOr1("parallelism")
	case o.Type() == Pod:
		return 1
	}
	return 0
}

// IsDormant reports whether a workload is scaled to zero, paused or suspended, so that it starts no pods.
func (o Object) IsDormant() bool {
	return o.Traits().Replicated && o.WantedPods() == 0 || o.Get("spec", "paused") == true || o.Get("spec", "suspend") == true
}
