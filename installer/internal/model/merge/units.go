package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// unit is a group of sibling fields that are valid only in certain combinations. While both
// sides agree on the combination, its fields merge one by one; else it changes as a whole.
type unit struct {
	// members are the unit's fields; nil means every field but "name".
	members []string
	// choice says which combination a mapping holds.
	choice func(members object.Object) string
	// byBundle makes it a whole only when the bundle changes the combination.
	byBundle bool
	// alsoEdited finds edits that belong to the unit but lie outside its members.
	alsoEdited func(base, theirs object.Object) bool
}

// units are listed by the type that holds them.
var units = map[string]unit{
	"Probe":                     oneOf("exec", "httpGet", "tcpSocket", "grpc"),
	"LifecycleHandler":          oneOf("exec", "httpGet", "tcpSocket", "sleep"),
	"EnvVar":                    oneOf("value", "valueFrom"),
	"EnvVarSource":              oneOf(),
	"Volume":                    oneOf(),
	"IngressBackend":            oneOf("service", "resource"),
	"ServiceBackendPort":        oneOf("name", "number"),
	"WebhookClientConfig":       oneOf("url", "service"),
	"PodDisruptionBudgetSpec":   oneOf("minAvailable", "maxUnavailable"),
	"DeploymentStrategy":        byField("type", "RollingUpdate"),
	"StatefulSetUpdateStrategy": byField("type", "RollingUpdate"),
	"DaemonSetUpdateStrategy":   byField("type", "RollingUpdate"),
	"SeccompProfile":            byField("type", ""),
	"AppArmorProfile":           byField("type", ""),
	"CustomResourceConversion":  byField("strategy", "None"),
	"Container":                 {members: []string{"command", "args"}, choice: present, byBundle: true},
	"RoleBinding":               binding,
	"ClusterRoleBinding":        binding,
	"ServiceSpec":               exposure,
}

var binding = unit{
	members: []string{"roleRef", "subjects"},
	choice:  func(m object.Object) string { return m.Str("roleRef", "kind") + "/" + m.Str("roleRef", "name") },
}

var exposure = unit{
	members: []string{
		"type", "externalName", "externalIPs", "loadBalancerIP", "loadBalancerClass", "loadBalancerSourceRanges",
		"externalTrafficPolicy", "healthCheckNodePort", "allocateLoadBalancerNodePorts",
	},
	choice: func(m object.Object) string { return cmp.Or(m.Str("type"), "ClusterIP") },
	alsoEdited: func(base, theirs object.Object) bool {
		return slices.ContainsFunc(theirs.Maps("ports"), func(port object.Object) bool {
			return port["nodePort"] != nil && !slices.ContainsFunc(base.Maps("ports"), func(was object.Object) bool {
				return was["nodePort"] == port["nodePort"]
			})
		})
	},
}

func oneOf(members ...string) unit { return unit{members: members, choice: present} }

func present(members object.Object) string { return strings.Join(object.Keys(members), ",") }

func byField(name, fallback string) unit {
	return unit{choice: func(m object.Object) string { return cmp.Or(m.Str(name), fallback) }}
}

func (u unit) has(key string) bool {
	return slices.Contains(u.members, key) || u.members == nil && key != "name"
}

// of is the part of a mapping that belongs to the unit.
func (u unit) of(v any) object.Object {
	part := object.Object{}
	for key, value := range object.AsMap(v) {
		if u.has(key) {
			part[key] = value
		}
	}
	return part
}

// mergeUnit returns the members of the unit at this place, if it changes as a whole.
func (m *merger) mergeUnit(at place, u unit, s sides) (members object.Object, whole bool) {
	if u.choice == nil {
		return nil, false
	}
	base, next, theirs := u.of(s.base), u.of(s.next), u.of(s.theirs)
	rival := theirs
	if u.byBundle {
		rival = base
	}
	edited := !object.Equal(base, theirs) || u.alsoEdited != nil && u.alsoEdited(object.AsMap(s.base), object.AsMap(s.theirs))
	part := sides{base: base.Get(), next: next.Get(), theirs: theirs.Get(), prior: u.of(s.prior).Get()}
	bundleIsUnchanged := object.Equal(base, next) && !part.forced()
	sidesAgree := u.choice(next) == u.choice(rival) || object.Equal(next, theirs)
	if sidesAgree || !edited || bundleIsUnchanged {
		return nil, false
	}
	if m.overlay && u.byBundle {
		return nil, false // what a webhook has added stays
	}
	if u.members != nil {
		at.site = at.child(u.members[0]).site
	}
	return object.AsMap(m.resolve(at, part)), true
}
