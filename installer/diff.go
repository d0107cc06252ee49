package installer

import (
	"cmp"
	"fmt"
	"path"

	"github.com/davit/davit/installer/internal/model/linediff"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
)

// bookkeeping are annotations that say nothing about an object. kubectl's holds a Secret's values.
var bookkeeping = append([]string{"deprecated.daemonset.template.generation"}, object.Bookkeeping...)

// Diff is a unified diff of the live object against what a plan would leave, or "" if the plan changes nothing about it.
// That of a StatefulSet includes the claims that grow.
func (o Object) Diff() string {
	diff := o.ownDiff()
	for _, claim := range o.claims {
		diff += claim.ownDiff()
	}
	return diff
}

func (o Object) ownDiff() string {
	if !o.changesItself() {
		return ""
	}
	before, after := withoutNoise(o.before), withoutNoise(o.after)
	if o.secrets.hides {
		before, after = o.secrets.withoutCopies(before), o.secrets.withoutCopies(after)
		before, after = maskAgainst(before, after, "before"), maskAgainst(after, before, "after")
	} else {
		before, after = o.secrets.withoutCopiesAgainst(before, after, "before"), o.secrets.withoutCopiesAgainst(after, before, "after")
	}
	name := path.Join(o.Namespace, o.Kind, o.Name)
	from, to := "live/"+name, fmt.Sprintf("planned/%s (%s)", name, o.Verb)
	return cmp.Or(linediff.Unified(from, to, asText(before), asText(after)), fmt.Sprintf("--- %s\n+++ %s, with the same content\n", from, to))
}

func withoutNoise(o object.Object) object.Object {
	if o == nil {
		return nil
	}
	o = shape.Of(o, nil).Normalize(o)
	for _, key := range bookkeeping {
		o = o.WithAnnotation(key, "")
	}
	return o
}

// maskAgainst hides a Secret's values, and labels those that differ from the other's so that they show as changed.
func maskAgainst(secret, other object.Object, label string) object.Object {
	out := secret
	for _, field := range []string{"data", "stringData"} {
		if secret[field] != nil && secret.Map(field) == nil {
			out = out.With(masked, field)
		}
		for key, value := range secret.Map(field) {
			mask := masked
			if theirs := other.Get(field, key); theirs != nil && !object.Equal(theirs, value) {
				mask += " (" + label + ")"
			}
			out = out.With(mask, field, key)
		}
	}
	return out
}

func asText(o object.Object) string {
	if o == nil {
		return ""
	}
	return document.YAML(o.Get())
}
