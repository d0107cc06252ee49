package object

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	if selector := raw.AsSelector(); selector != nil && !selector.Empty() {
		return selector
	}
	return nil
}

// AsSelector reads a mapping of matchLabels and matchExpressions. It returns nil for one that is not valid.
func (o Object) AsSelector() labels.Selector {
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o, &typed) != nil {
		return nil
	}
	selector, _ := metav1.LabelSelectorAsSelector(&typed)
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

// KeepsPodsRunning reports whether a workload has, or is to have, pods that do not end by themselves.
func (o Object) KeepsPodsRunning() bool {
	traits := o.Traits()
	runsOn := traits.PodSpec != nil && traits.Readiness != NotAwaited && !traits.RunsToCompletion && !traits.OnlyTemplate
	hasNoPods := o.PodFinished() || traits.Replicated && o.WantedPods() == 0
	return runsOn && !hasNoPods
}

// HasReadyPods reports whether a workload's status counts any.
func (o Object) HasReadyPods() bool {
	return o.Int("status", "readyReplicas")+o.Int("status", "numberReady") > 0
}

// IsPartitioned reports whether a StatefulSet rolls only some of its pods.
func (o Object) IsPartitioned() bool {
	return o.Int("spec", "updateStrategy", "rollingUpdate", "partition") > 0
}

// IsDormant reports whether a workload is scaled to zero, paused or suspended, so that it starts no pods.
func (o Object) IsDormant() bool {
	isScaledToZero := o.Traits().Replicated && o.WantedPods() == 0
	return isScaledToZero || o.Get("spec", "paused") == true || o.Get("spec", "suspend") == true
}

// Hold says why a workload does not replace its pods when its template changes, or is "".
func (o Object) Hold() string {
	switch {
	case o.Get("spec", "paused") == true:
		return "is paused"
	case o.Str("spec", "updateStrategy", "type") == "OnDelete":
		return "has the update strategy OnDelete"
	}
	return ""
}

// Containers lists the containers of the pods that the object makes, the init containers first.
func (o Object) Containers() []Object {
	spec := o.PodTemplate().Map("spec")
	return slices.Concat(spec.Maps("initContainers"), spec.Maps("containers"))
}

// RewriteContainers is Rewrite for a path inside each container of a pod spec, init containers included.
func (o Object) RewriteContainers(path []string, change func(any) any) Object {
	for _, list := range []string{"initContainers", "containers"} {
		o = o.Rewrite(append([]string{list, Each}, path...), change)
	}
	return o
}

// PodFinished reports whether a pod's containers have all ended for good.
func (o Object) PodFinished() bool {
	phase := o.Str("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

// Makers lists a pod and the workloads that it comes from. It goes by the names that their controllers
// give, and so still knows them when they have been deleted.
func (o Object) Makers() []ID {
	makers := []ID{o.ID()}
	controller := o.Controller()
	if controller == nil {
		return makers
	}
	owner := NewID(controller.Type(), o.Namespace(), controller.Str("name"))
	makers = append(makers, owner)
	switch owner.Type() {
	case ReplicaSet:
		if name, found := strings.CutSuffix(owner.Name, "-"+o.Labels()["pod-template-hash"]); found {
			makers = append(makers, NewID(Deployment, owner.Namespace, name))
		}
	case Job:
		if name, found := strings.CutSuffix(strings.TrimRight(owner.Name, "0123456789"), "-"); found {
			makers = append(makers, NewID(CronJob, owner.Namespace, name))
		}
	}
	return makers
}

// OnHostNetwork reports whether the pods that the object makes use their node's network.
func (o Object) OnHostNetwork() bool { return o.PodTemplate().Get("spec", "hostNetwork") == true }

// Protocol is the protocol of a container's or a Service's port.
func (o Object) Protocol() string { return cmp.Or(o.Str("protocol"), "TCP") }

// HostPorts lists the ports of their nodes that a workload's pods take, as "80/TCP".
func (o Object) HostPorts() []string {
	field := "hostPort"
	if o.OnHostNetwork() {
		field = "containerPort"
	}
	var taken []string
	for _, container := range o.Containers() {
		for _, port := range container.Maps("ports") {
			if number := port.Int(field); number != 0 {
				taken = append(taken, fmt.Sprintf("%d/%s", number, port.Protocol()))
			}
		}
	}
	return taken
}

// SamplePod is a pod as the workload's controller would make it, for a dry run.
func (o Object) SamplePod() Object {
	template := o.PodTemplate()
	prefix := strings.TrimRight(fmt.Sprintf("%.40s", o.Name()), ".") + "-"
	pod := Object{"apiVersion": "v1", "kind": "Pod", "spec": template["spec"]}.
		With(template.Get("metadata", "labels"), "metadata", "labels").With(template.Get("metadata", "annotations"), "metadata", "annotations").
		With(o.Namespace(), "metadata", "namespace").With(prefix, "metadata", "generateName")
	volumes := slices.DeleteFunc(slices.Clone(pod.List("spec", "volumes")), func(v any) bool {
		return slices.Contains(o.ClaimTemplates(), AsMap(v).Str("name"))
	})
	for _, name := range o.ClaimTemplates() {
		volumes = append(volumes, Object{"name": name}.With(name, "persistentVolumeClaim", "claimName").Get())
	}
	if len(volumes) > 0 {
		pod = pod.With(volumes, "spec", "volumes")
	}
	if pod.Str("spec", "serviceAccountName") == "" {
		pod = pod.With(pod.Get("spec", "serviceAccount"), "spec", "serviceAccountName") // its old name
	}
	return pod
}

// SendsTo reports whether a Service selects the pods of a workload.
func (o Object) SendsTo(workload Object) bool {
	selector := o.Selector()
	makesPodsThere := workload.PodSpecPath() != nil && workload.Namespace() == o.Namespace()
	return selector != nil && makesPodsThere && selector.Matches(workload.PodLabels())
}

// TemplateDigest changes whenever the workload's pod template does.
func (o Object) TemplateDigest() string { return Digest(o.PodTemplate())[:16] }
