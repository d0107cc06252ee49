package fit

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file keeps account of what is taken on a node.

// amounts holds CPU in thousandths, and all else in whole units.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	all := amounts{}
	for name, quantity := range list {
		if name == corev1.ResourceCPU {
			all[name] = quantity.MilliValue()
		} else {
			all[name] = quantity.Value()
		}
	}
	maps.DeleteFunc(all, func(_ corev1.ResourceName, amount int64) bool { return amount <= 0 })
	return all
}

func (a amounts) add(more amounts, times int64) {
	for name, amount := range more {
		a[name] += amount * times
	}
}

func format(name corev1.ResourceName, amount int64) string {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}

// requestsOf counts the pod itself too.
func requestsOf(pod *corev1.Pod) amounts {
	requests := amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests[corev1.ResourcePods] = 1
	return requests
}

// hostPort is a port of a node. An empty address is all of them.
type hostPort struct {
	address  string
	protocol corev1.Protocol
	number   int32
}

func (p hostPort) collides(other hostPort) bool {
	return p.number == other.number && p.protocol == other.protocol && (p.address == "" || other.address == "" || p.address == other.address)
}

func hostPortsOf(pod *corev1.Pod) []hostPort {
	var ports []hostPort
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if pod.Spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, hostPort{port.HostIP, cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
			}
		}
	}
	return ports
}

// tenancy is what decides whether a pod that runs now will still be in a new one's way.
type tenancy struct {
	priority int32
	// outgoing is its workload, if the run ends it.
	outgoing object.ID
}

// tenants are the pods of one tenancy on one node.
type tenants struct {
	tenancy
	requests amounts
	ports    []hostPort
}

type node struct {
	*corev1.Node
	allocatable amounts
	tenants     []*tenants
}

func (n *node) add(group tenancy, pod *corev1.Pod) {
	i := slices.IndexFunc(n.tenants, func(t *tenants) bool { return t.tenancy == group })
	if i < 0 {
		i, n.tenants = len(n.tenants), append(n.tenants, &tenants{tenancy: group, requests: amounts{}})
	}
	n.tenants[i].requests.add(requestsOf(pod), 1)
	n.tenants[i].ports = append(n.tenants[i].ports, hostPortsOf(pod)...)
}

func (n *node) free(name corev1.ResourceName, counts func(tenancy) bool) int64 {
	free := n.allocatable[name]
	for _, t := range n.tenants {
		if counts(t.tenancy) {
			free -= t.requests[name]
		}
	}
	return max(0, free)
}

func (n *node) hasTaken(ports []hostPort, counts func(tenancy) bool) bool {
	return slices.ContainsFunc(n.tenants, func(t *tenants) bool {
		return counts(t.tenancy) && slices.ContainsFunc(ports, func(port hostPort) bool { return slices.ContainsFunc(t.ports, port.collides) })
	})
}
