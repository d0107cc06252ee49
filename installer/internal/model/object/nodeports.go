package object

import "slices"

// portMatches are the ways to recognise a Service's port in an older list, best first.
var portMatches = []func(port, old Object) bool{
	func(port, old Object) bool { return port["name"] == old["name"] && sameAddress(port, old) },
	func(port, old Object) bool { return port["name"] != nil && port["name"] == old["name"] },
	sameAddress,
	// A port with no name is the only one of its Service.
	func(port, old Object) bool {
		return (port["name"] == nil || old["name"] == nil) && sameProtocol(port, old)
	},
}

func sameAddress(a, b Object) bool { return Equal(a["port"], b["port"]) && sameProtocol(a, b) }

func sameProtocol(a, b Object) bool { return a.Protocol() == b.Protocol() }

// WithNodePortsOf gives each port of a Service that names no node port the one that it had in old.
// A port whose node port now serves another is left for the server to allocate.
func (o Object) WithNodePortsOf(old Object) Object {
	ports, oldPorts := slices.Clone(o.List("spec", "ports")), old.Maps("spec", "ports")
	if len(ports) == 0 {
		return o
	}
	matched := make([]bool, len(ports))
	for _, matches := range portMatches {
		for i := range ports {
			port := AsMap(ports[i])
			at := slices.IndexFunc(oldPorts, func(was Object) bool { return matches(port, was) })
			if port == nil || matched[i] || at < 0 {
				continue
			}
			was := oldPorts[at]
			matched[i], oldPorts = true, slices.Delete(oldPorts, at, at+1)
			if port["nodePort"] == nil && !nodePortIsTaken(ports, port, was) {
				ports[i] = port.With(was["nodePort"], "nodePort").Get()
			}
		}
	}
	return o.With(ports, "spec", "ports")
}

// nodePortIsTaken reports whether another port holds the node port that this one had. Twins such as
// 53/TCP and 53/UDP share one, until one of them is renumbered.
func nodePortIsTaken(ports []any, port, was Object) bool {
	renumbered := !Equal(port["port"], was["port"])
	return slices.ContainsFunc(ports, func(v any) bool {
		other := AsMap(v)
		leftItsTwin := renumbered && !Equal(other["port"], port["port"])
		return Equal(other["nodePort"], was["nodePort"]) && (sameProtocol(other, port) || leftItsTwin)
	})
}

// NodePorts lists the node ports that a Service holds or asks for.
func (o Object) NodePorts() []int64 {
	if !o.Traits().RoutesToPods {
		return nil
	}
	var numbers []int64
	for _, port := range o.Maps("spec", "ports") {
		if number := port.Int("nodePort"); number != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
