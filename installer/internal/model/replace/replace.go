// Package replace knows which changes a server refuses in place, and what may be done about each.
// Only the table of kinds permits deleting an object to create it again; an error's text never does.
package replace

import (
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

// Change is how an object can get from one state to another, and the field that decides it.
type Change struct {
	Way   object.Way
	Field string
	// Warning is what the operator will notice.
	Warning string
}

// Replaces reports whether the object is deleted and created again.
func (c Change) Replaces() bool { return c.Way != object.InPlace && c.Way != object.Never }

// Of says how an object gets from one normalised state to another on Kubernetes 1.minor.
func Of(from, to object.Object, minor uint64) Change {
	for _, rule := range to.Traits().Immutable {
		applies := rule.When == nil || rule.When(from, to)
		lifted := rule.MutableSince != 0 && minor >= rule.MutableSince
		if !applies || lifted {
			continue
		}
		for _, entry := range rule.Fields {
			field, absent, _ := strings.Cut(entry, "=")
			if spell(from, field, absent) != spell(to, field, absent) {
				return Change{Way: rule.Way, Field: field, Warning: rule.Warning}
			}
		}
	}
	return Change{}
}

func spell(o object.Object, field, absent string) string {
	if v := o.Get(strings.Split(field, ".")...); v != nil {
		return strings.Trim(string(object.JSON(v)), `"`)
	}
	return absent
}

// Successor is what to create in place of old: the intent, with what the cluster gave old and should not take back.
func Successor(intent, old object.Object) object.Object {
	if intent.Get("spec", "replicas") == nil && intent.PodSpecPath() != nil {
		intent = intent.With(old.Get("spec", "replicas"), "spec", "replicas")
	}
	hasNodePorts := intent.Str("spec", "type") == "NodePort" || intent.Str("spec", "type") == "LoadBalancer"
	if !intent.Traits().RoutesToPods || !hasNodePorts {
		return intent
	}
	pinsAddress := intent.Str("spec", "clusterIP") != "" || intent.Get("spec", "clusterIPs") != nil || intent.Get("spec", "ipFamilies") != nil
	if !pinsAddress && old.Str("spec", "clusterIP") != "None" {
		intent = intent.With(old.Get("spec", "clusterIP"), "spec", "clusterIP")
	}
	return intent.WithNodePortsOf(old)
}
