// Package quota counts objects as a ResourceQuota does.
package quota

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/davit/davit/installer/internal/model/object"
)

// Usage is an amount of each resource, in thousandths, by the name that a quota gives it.
type Usage map[string]int64

// One is a count of one.
const One = 1000

// boundless stands for an amount too large to count in thousandths, such as a quota that is meant to be none.
const boundless = 1 << 62

// Parse reads a quota's list of limits, or of what is used.
func Parse(list object.Object) Usage {
	u := Usage{}
	for name, amount := range list {
		u[name] = milli(amount)
	}
	return u
}

func milli(amount any) int64 {
	q, _ := resource.ParseQuantity(fmt.Sprint(amount)) // the server refuses what is no quantity
	if q.CmpInt64(boundless/One) > 0 {
		return boundless
	}
	return q.MilliValue()
}

// Add adds a multiple of another usage.
func (u Usage) Add(other Usage, times int64) {
	for name, amount := range other {
		u[name] += amount * times
	}
}

// Spell writes an amount of a resource as Kubernetes does.
func Spell(name string, amount int64) string {
	if strings.Contains(name, "storage") && !strings.HasSuffix(name, "claims") || strings.HasSuffix(name, "memory") {
		return resource.NewQuantity(amount/One, resource.BinarySI).String()
	}
	return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
}

// IsCompute reports whether a resource is one that containers ask for.
func IsCompute(name string) bool {
	asked := strings.HasPrefix(name, "requests.") || strings.HasPrefix(name, "limits.") || slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name)
	return asked && name != "requests.storage"
}

const classSuffix = ".storageclass.storage.k8s.io/"

// IsOfClass reports whether a resource is that of one StorageClass.
func IsOfClass(name string) bool { return strings.Contains(name, classSuffix) }

// Counting is the usage of one object of a resource. A quota may name those of the core group without "count/".
func Counting(group, plural string) Usage {
	if group == "" {
		return Usage{"count/" + plural: One, plural: One}
	}
	return Usage{"count/" + plural + "." + group: One}
}

// Of is what an object uses by itself. It is empty for nil, and for a pod, which counts as a workload.
func Of(o object.Object, plural string) Usage {
	if o == nil || o.Type() == object.Pod {
		return Usage{}
	}
	u := Counting(o.Type().Group, plural)
	switch o.Type() {
	case object.Claim:
		return OfClaim(o)
	case object.Service:
		u.Add(ofService(o), 1)
	}
	return u
}

// OfClaim also takes a StatefulSet's claim template.
func OfClaim(claim object.Object) Usage {
	u, size := Counting("", "persistentvolumeclaims"), milli(claim.Get("spec", "resources", "requests", "storage"))
	u["requests.storage"] = size
	if class := claim.Str("spec", "storageClassName"); class != "" {
		prefix := class + classSuffix
		u[prefix+"requests.storage"], u[prefix+"persistentvolumeclaims"] = size, One
	}
	return u
}

func ofService(service object.Object) Usage {
	u, kind := Usage{}, service.Str("spec", "type")
	if kind == "LoadBalancer" {
		u["services.loadbalancers"] = One
	}
	allocates := kind == "NodePort" || kind == "LoadBalancer" && service.Get("spec", "allocateLoadBalancerNodePorts") != false
	for _, port := range service.Maps("spec", "ports") {
		if allocates || kind == "LoadBalancer" && port.Int("nodePort") != 0 {
			u["services.nodeports"] += One
		}
	}
	return u
}

// OfPod is what one pod of a workload uses, without the defaults of a LimitRange.
func OfPod(workload object.Object) Usage {
	spec := workload.Map(workload.PodSpecPath()...)
	u := Counting("", "pods")
	for _, container := range spec.Maps("containers") {
		u.Add(ofContainer(container), 1)
	}
	for _, container := range spec.Maps("initContainers") {
		if isSidecar := container["restartPolicy"] == "Always"; isSidecar {
			u.Add(ofContainer(container), 1)
			continue
		}
		for name, amount := range ofContainer(container) {
			u[name] = max(u[name], amount)
		}
	}
	return u
}

func ofContainer(container object.Object) Usage {
	u := Usage{}
	for name, limit := range Parse(container.Map("resources", "limits")) {
		u["limits."+name], u["requests."+name], u[name] = limit, limit, limit // a request defaults to its limit
	}
	for name, request := range Parse(container.Map("resources", "requests")) {
		u["requests."+name], u[name] = request, request
	}
	return u
}
