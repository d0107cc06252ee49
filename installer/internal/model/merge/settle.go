package merge

import (
	"bytes"
	"encoding/base64"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// settlers repair what a field-by-field merge cannot see, because it spans an object.
var settlers = map[object.Type]func(r *Result, next object.Object){
	object.Service:                  settleService,
	object.Job:                      settleJob,
	{Kind: "ReplicationController"}: dropTemplateLabels,
	object.MutatingWebhooks:         inheritCABundles,
	object.ValidatingWebhooks:       inheritCABundles,
}

func (r *Result) settle(next object.Object) {
	if settle, ok := settlers[next.Type()]; ok {
		settle(r, next)
	}
	if r.Live.OnHostNetwork() {
		r.dropStaleHostPorts()
	}
}

// dropStaleHostPorts removes the host ports that the server filled in for hostNetwork, once that is off or
// the container's port has moved. Servers before Kubernetes 1.28 fill them in for templates too, not only for pods.
func (r *Result) dropStaleHostPorts() {
	onHostNetwork := r.Merged.OnHostNetwork()
	pinned := map[portMapping]bool{}
	for _, container := range r.Intent.Containers() {
		for _, port := range container.Maps("ports") {
			pinned[mappingOf(container, port)] = true
		}
	}
	withoutStale := func(v any) any {
		container := object.AsMap(v)
		return container.Rewrite([]string{"ports", object.Each}, func(v any) any {
			port := object.AsMap(v)
			stillHolds := onHostNetwork && port.Int("hostPort") == port.Int("containerPort")
			if stillHolds || pinned[mappingOf(container, port)] {
				return v
			}
			return port.With(nil, "hostPort").Get()
		}).Get()
	}
	r.Merged = r.Merged.Rewrite(r.Merged.PodSpecPath(), func(spec any) any {
		return object.AsMap(spec).RewriteContainers(nil, withoutStale).Get()
	})
}

// portMapping leads from a port of the node to a port of a container.
type portMapping struct {
	container, protocol     string
	hostPort, containerPort int64
}

func mappingOf(container, port object.Object) portMapping {
	return portMapping{container.Str("name"), port.Protocol(), port.Int("hostPort"), port.Int("containerPort")}
}

// serviceFields lists the fields that only some Service types may have.
var serviceFields = []struct {
	path  []string
	types []string
}{
	{[]string{"spec", "ports", object.Each, "nodePort"}, []string{"NodePort", "LoadBalancer"}},
	{[]string{"spec", "loadBalancerIP"}, []string{"LoadBalancer"}},
	{[]string{"spec", "loadBalancerClass"}, []string{"LoadBalancer"}},
	{[]string{"spec", "loadBalancerSourceRanges"}, []string{"LoadBalancer"}},
	{[]string{"spec", "allocateLoadBalancerNodePorts"}, []string{"LoadBalancer"}},
	{[]string{"spec", "healthCheckNodePort"}, []string{"LoadBalancer"}},
	{[]string{"metadata", "annotations", sourceRangesAnnotation}, []string{"LoadBalancer"}},
	{[]string{"spec", "externalTrafficPolicy"}, []string{"NodePort", "LoadBalancer", withExternalIPs}},
	{[]string{"spec", "externalName"}, []string{"ExternalName"}},
	{[]string{"spec", "clusterIP"}, withAddress},
	{[]string{"spec", "clusterIPs"}, withAddress},
	{[]string{"spec", "ipFamilies"}, withAddress},
	{[]string{"spec", "ipFamilyPolicy"}, withAddress},
	{[]string{"spec", "internalTrafficPolicy"}, withAddress},
}

// withExternalIPs stands among the types for a ClusterIP Service that has externalIPs.
const withExternalIPs = "ClusterIP with externalIPs"

var withAddress = []string{"ClusterIP", "NodePort", "LoadBalancer"}

func serviceType(service object.Object) string { return exposure.choice(service.Map("spec")) }

func settleService(r *Result, next object.Object) {
	// The source ranges annotation belongs to the exposure, though it stands outside the spec.
	if ranges := r.Intent.Annotation(sourceRangesAnnotation); ranges != next.Annotation(sourceRangesAnnotation) && ranges != "" {
		r.keepExposure()
	}
	if !r.Changed() && object.Equal(r.Intent, next) {
		return
	}
	// A headless Service cannot be exposed, so the operator's exposure keeps its address.
	if t := serviceType(r.Merged); (t == "NodePort" || t == "LoadBalancer") && t != serviceType(next) && r.Merged.Str("spec", "clusterIP") == "None" {
		r.Merged, r.Intent = r.Merged.With(nil, "spec", "clusterIP"), r.Intent.With(nil, "spec", "clusterIP")
	}
	r.Merged = keepAllocations(r.Merged, r.Intent, r.Live)
	if t := serviceType(r.Merged); t != serviceType(r.Live) || t != serviceType(next) {
		r.Merged, r.Intent = fitType(r.Merged), fitType(r.Intent)
	}
	if r.Merged.Str("spec", "externalTrafficPolicy") != "Local" {
		r.Merged = r.Merged.With(nil, "spec", "healthCheckNodePort")
	}
	if r.Merged.Str("spec", "sessionAffinity") != "ClientIP" {
		r.Merged = r.Merged.With(nil, "spec", "sessionAffinityConfig")
	}
}

// keepExposure gives the result the live Service's type, and all that depends on it.
func (r *Result) keepExposure() {
	if serviceType(r.Live) != "LoadBalancer" || serviceType(r.Merged) == "LoadBalancer" {
		return
	}
	for _, member := range exposure.members {
		r.Merged = r.Merged.With(r.Live.Get("spec", member), "spec", member)
	}
	r.Intent = r.Intent.With("LoadBalancer", "spec", "type")
}

// keepAllocations leaves a Service its addresses and node ports when the bundle stops pinning them.
func keepAllocations(merged, intent, live object.Object) object.Object {
	if merged.Str("spec", "clusterIP") == "" && live.Str("spec", "clusterIP") != "None" {
		for _, name := range []string{"clusterIP", "clusterIPs"} {
			merged = merged.With(live.Get("spec", name), "spec", name)
		}
	}
	pinned := map[string]bool{}
	for _, port := range intent.Maps("spec", "ports") {
		if port["nodePort"] != nil {
			pinned[port.Str("name")] = true
		}
	}
	// An allocated node port is handed out afresh, since the port that now has it may have left its twin.
	return merged.Rewrite([]string{"spec", "ports", object.Each}, func(v any) any {
		if port := object.AsMap(v); port != nil && !pinned[port.Str("name")] {
			return port.With(nil, "nodePort").Get()
		}
		return v
	}).WithNodePortsOf(live)
}

// fitType drops the fields that the Service's type may not have.
func fitType(service object.Object) object.Object {
	hasExternalIPs := serviceType(service) == "ClusterIP" && len(service.List("spec", "externalIPs")) > 0
	for _, f := range serviceFields {
		allowed := slices.Contains(f.types, serviceType(service)) || hasExternalIPs && slices.Contains(f.types, withExternalIPs)
		if !allowed {
			service = service.Rewrite(f.path, func(any) any { return nil })
		}
	}
	return service
}

// settleJob also revises the default of completions, which only a Job without parallelism gets.
func settleJob(r *Result, next object.Object) {
	dropTemplateLabels(r, next)
	completions := func(job object.Object) any {
		if job.Get("spec", "parallelism") == nil {
			return firstSet(job.Get("spec", "completions"), int64(1))
		}
		return job.Get("spec", "completions")
	}
	if r.Intent.Get("spec", "completions") == nil && !object.Equal(completions(r.Base), completions(next)) {
		r.Merged = r.Merged.With(completions(next), "spec", "completions")
	}
}

// dropTemplateLabels removes the pod labels that the server copied to an object that had none, once they are stale.
func dropTemplateLabels(r *Result, _ object.Object) {
	podLabels := func(o object.Object) object.Object { return o.Map("spec", "template", "metadata", "labels") }
	own := r.Intent.Map("metadata", "labels")
	wereCopied := r.Edited.Map("metadata", "labels") == nil
	stale := own != nil || !object.Equal(podLabels(r.Edited), podLabels(r.Intent))
	if !wereCopied || !stale {
		return
	}
	for key, value := range podLabels(r.Live) {
		if own[key] == nil && r.Live.Get("metadata", "labels", key) == value {
			r.Merged = r.Merged.With(nil, "metadata", "labels", key)
		}
	}
}

// inheritCABundles spares a renamed webhook the wait for its injector, which may never run again.
func inheritCABundles(r *Result, _ object.Object) {
	old := r.Live.Maps("webhooks")
	r.Merged = r.Merged.Rewrite([]string{"webhooks", object.Each}, func(v any) any {
		hook := object.AsMap(v)
		existed := slices.ContainsFunc(old, func(o object.Object) bool { return o["name"] == hook["name"] })
		for _, o := range old {
			ca := o.Get("clientConfig", "caBundle")
			awaitsBundle := !existed && isPlaceholder(hook.Get("clientConfig", "caBundle"))
			hasLongerBundle := len(o.Str("clientConfig", "caBundle")) > len(hook.Str("clientConfig", "caBundle"))
			if awaitsBundle && sameService(o, hook) && hasLongerBundle {
				return hook.With(ca, "clientConfig", "caBundle").Get()
			}
		}
		return v
	})
}

func sameService(a, b object.Object) bool {
	x, y := a.Map("clientConfig", "service"), b.Map("clientConfig", "service")
	return x != nil && x["name"] == y["name"] && x["namespace"] == y["namespace"]
}

// isPlaceholder reports whether a CA bundle holds no certificate.
func isPlaceholder(caBundle any) bool {
	encoded, _ := caBundle.(string)
	pem, _ := base64.StdEncoding.DecodeString(encoded)
	return !bytes.Contains(pem, []byte("-----BEGIN"))
}

// resetCount undoes the scaling of a workload whose manifest sets no count, which a merge leaves alone.
// An autoscaler's count stays, and so does one that claims would be deleted with.
func (r *Result) resetCount(root place, base, theirs object.Object, editors map[string]string) {
	count, was := root.child("spec").child("replicas"), base.Get("spec", "replicas")
	switch {
	case !stickyFields[count.field], r.Intent.Get("spec", "replicas") != nil, object.Equal(was, theirs.Get("spec", "replicas")):
	case slices.Contains(controllers, editors[count.path]):
	case r.Merged.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete":
	default:
		r.Merged = r.Merged.With(firstSet(was, int64(1)), "spec", "replicas")
	}
}
