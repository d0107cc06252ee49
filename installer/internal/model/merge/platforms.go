package merge

import (
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file lists what Kubernetes distributions add to objects. An addition is known by its content
// where it can be, because a list has one owner and a restore from backup changes every owner.

// platformControllers are field managers whose additions are no edits. Rancher's are not among
// them, since they also write what an operator changes in its console.
var platformControllers = []string{
	"k3s", // one program holds all of its controllers
	"cluster-policy-controller", "openshift-controller-manager", "service-ca-operator",
	"pod-security-admission-label-synchronization-controller",
}

// platformPrefixes are families of keys.
var platformPrefixes = []field{
	// OpenShift.
	{"annotations", "openshift.io/sa.scc."},
	{"annotations", "openshift.io/internal-registry-pull-secret-ref"},
	{"annotations", "openshift.io/owning-component"},
	{"annotations", "security.openshift.io/MinimallySufficientPodSecurityStandard"},
	{"annotations", "service.alpha.openshift.io/serving-cert-signed-by"},
	{"annotations", "service.beta.openshift.io/serving-cert-signed-by"},
	{"labels", "olm.operatorgroup.uid/"},
	// Rancher.
	{"annotations", "cattle.io/"},
	{"annotations", "field.cattle.io/"},
	{"annotations", "lifecycle.cattle.io/"},
	{"annotations", "management.cattle.io/"},
	{"labels", "field.cattle.io/"},
}

// requestedKeys are what OpenShift puts into a ConfigMap that has one of these annotations or labels.
var requestedKeys = map[field][]string{
	{"data", "service-ca.crt"}: {"service.beta.openshift.io/inject-cabundle", "service.alpha.openshift.io/inject-cabundle"},
	{"data", "ca-bundle.crt"}:  {"config.openshift.io/inject-trusted-cabundle"},
}

// platformElements recognise the elements that are added to a list.
var platformElements = map[field]func(list place, element object.Object) bool{
	{"LabelSelector", "matchExpressions"}:  isAKSExclusion,
	{"Container", "env"}:                   isAKSServerAddress,
	{"ServiceAccount", "imagePullSecrets"}: isOpenShiftPullSecret,
}

// aksExclusions are the terms with which AKS keeps webhooks away from its own namespaces.
var aksExclusions = []object.Object{
	{"key": "control-plane", "operator": "DoesNotExist"},
	{"key": "control-plane", "operator": "NotIn", "values": []any{"true"}},
	{"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": []any{"aks"}},
}

func isAKSExclusion(list place, term object.Object) bool {
	ofWebhook := within(list.path, "webhooks") && strings.HasSuffix(list.path, ".namespaceSelector.matchExpressions")
	return ofWebhook && slices.ContainsFunc(aksExclusions, func(known object.Object) bool { return object.Equal(known, term) })
}

var aksVariables = []string{"KUBERNETES_SERVICE_HOST", "KUBERNETES_PORT", "KUBERNETES_PORT_443_TCP", "KUBERNETES_PORT_443_TCP_ADDR"}

// isAKSServerAddress looks at the value too, because operators elsewhere set these variables themselves.
func isAKSServerAddress(_ place, variable object.Object) bool {
	return slices.Contains(aksVariables, variable.Str("name")) && strings.Contains(variable.Str("value"), ".azmk8s.io")
}

var openShiftPullSecret = regexp.MustCompile(`-dockercfg-[a-z0-9]{5}$`)

func isOpenShiftPullSecret(_ place, secret object.Object) bool {
	return openShiftPullSecret.MatchString(secret.Str("name"))
}

// addedByPlatform reports whether a field of this live object is one that a distribution adds.
func (at place) addedByPlatform(live object.Object) bool {
	requested := slices.ContainsFunc(requestedKeys[at.field], func(mark string) bool {
		return live.Annotation(mark) == "true" || live.Str("metadata", "labels", mark) == "true"
	})
	return requested || at.hasPrefixIn(platformPrefixes)
}

func (at place) hasPrefixIn(prefixes []field) bool {
	return slices.ContainsFunc(prefixes, func(f field) bool {
		return f.owner == at.field.owner && strings.HasPrefix(at.field.name, f.name)
	})
}

// withoutPlatformElements drops from a live list what a distribution has added to the base.
func (at place) withoutPlatformElements(base, live []any) []any {
	isPlatforms := platformElements[at.field]
	if isPlatforms == nil {
		return live
	}
	return slices.DeleteFunc(slices.Clone(live), func(item any) bool {
		element := object.AsMap(item)
		return isPlatforms(at, element) && !slices.ContainsFunc(base, func(shipped any) bool {
			sameName := element["name"] != nil && element["name"] == object.AsMap(shipped)["name"]
			return sameName || object.Equal(shipped, item)
		})
	})
}
