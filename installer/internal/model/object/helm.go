package object

import "strings"

// Helm's annotations.
const (
	HelmHookAnnotation   = "helm.sh/hook"
	HelmPolicyAnnotation = "helm.sh/resource-policy"
)

// HelmHooks is the events at which Helm would create the object. Like Helm, it ignores case.
func (o Object) HelmHooks() []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(o.Annotation(HelmHookAnnotation), ",", " ")))
}

// HelmKeeps reports whether Helm would leave the object in place.
func (o Object) HelmKeeps() bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation(HelmPolicyAnnotation)), "keep")
}

// MarkedKeep reports whether the object has a keep mark, ours or Helm's.
func (o Object) MarkedKeep() bool { return o.Annotation(KeepAnnotation) == "true" || o.HelmKeeps() }
