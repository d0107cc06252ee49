package lint

import (
	"reflect"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file holds the checks that look at one object by itself.

// retired is a built-in type that knows which Kubernetes stops serving it.
type retired interface{ APILifecycleRemoved() (major, minor int) }

func (l *linter) checkKind(v *bundle.Version, m document.Manifest) {
	gvk := m.Object.GVK()
	goType := shape.GoType(gvk)
	if goType == nil {
		// A CRD's group has a dot.
		if !object.TraitsOf(gvk.GroupKind()).Custom || !strings.Contains(gvk.Group, ".") {
			l.add(Warning, l.field(m, "kind"), "%s: Kubernetes has no kind %s in %s", m.Object.ID(), gvk.Kind, gvk.GroupVersion())
		}
		return
	}
	old, ok := reflect.New(goType).Interface().(retired)
	if !ok {
		return
	}
	if _, minor := old.APILifecycleRemoved(); minor <= newestMinor && runsOnOrAfter(v, minor) {
		l.add(Warning, l.field(m, "apiVersion"), "%s: Kubernetes 1.%d and later do not serve this kind in %s", m.Object.ID(), minor, gvk.GroupVersion())
	}
}

// runsOnOrAfter reports whether the version's kubeVersion allows Kubernetes 1.minor, or any later one.
func runsOnOrAfter(v *bundle.Version, minor int) bool {
	const farAhead = 100
	for ; minor < farAhead; minor++ {
		if v.KubeVersion == nil || v.KubeVersion.Check(semver.New(1, uint64(minor), 0, "", "")) {
			return true
		}
	}
	return false
}

func (l *linter) checkFields(r *release, m document.Manifest) {
	if shape.GoType(m.Object.GVK()) == nil {
		return
	}
	for _, fault := range shape.Of(m.Object, nil).Faults(m.Object) {
		if at := l.field(m, fault.Path); fault.Want == "" && r.source.HasChart() {
			l.add(Warning, at, "%s: unknown field %q, which a cluster will drop", m.Object.ID(), fault.Path)
		} else if fault.Want == "" {
			l.add(Warning, at, "%s: unknown field %q, which a cluster will refuse", m.Object.ID(), fault.Path)
		} else if !r.lacksValues() {
			l.add(Warning, at, "%s: a cluster will refuse field %q unless it is %s", m.Object.ID(), fault.Path, fault.Want)
		}
	}
}

// checkLeftovers finds what had a meaning in a chart, or in the cluster that the object was saved from.
func (l *linter) checkLeftovers(m document.Manifest) {
	o := m.Object
	if hooks := o.HelmHooks(); len(hooks) > 0 && len(o.Hooks()) == 0 {
		l.add(Warning, l.find(m.Position, object.HelmHookAnnotation), "%s is a Helm hook (%s), and would be installed like any other object; write %s",
			o.ID(), strings.Join(hooks, ", "), object.HookAnnotation)
	}
	if len(o.List("metadata", "ownerReferences")) > 0 {
		l.add(Warning, l.field(m, "metadata.ownerReferences"), "%s names its owner by a UID that no other cluster has, so Kubernetes will delete it", o.ID())
	}
	if !o.Traits().RoutesToPods {
		return
	}
	const fixed = "%s has the fixed cluster IP %v, which another cluster may refuse; remove clusterIP and clusterIPs"
	if ip, ips := o.Str("spec", "clusterIP"), o.List("spec", "clusterIPs"); ip != "" && ip != "None" {
		l.add(Warning, l.field(m, "spec.clusterIP"), fixed, o.ID(), ip)
	} else if ip == "" && len(ips) > 0 {
		l.add(Warning, l.field(m, "spec.clusterIPs"), fixed, o.ID(), ips[0])
	}
}
