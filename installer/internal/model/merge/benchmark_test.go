package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

const (
	podWith    = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, %s}]}}"
	widgetWith = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {%s}}"
	widgetCRD  = `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
		keyed: {x-kubernetes-list-map-keys: [id], items: {}}, set: {x-kubernetes-list-type: set, items: {}}}}}}}}]}}`
)

// longList is a sort of list. In its element, INDEX is the element's number, BEFORE the previous one's, and STATE what a change alters.
type longList struct{ name, object, field, element string }

var longLists = []longList{
	{"env", podWith, "env", "{name: VINDEX, value: vSTATE}"},
	{"env with references", podWith, "env", "{name: VINDEX, value: '$(VBEFORE)STATE'}"},
	{"args", podWith, "args", "--flagINDEX=STATE"},
	{"args of one flag", podWith, "args", "--flag=INDEX-STATE"},
	{"ports", "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {%s}}", "ports", "{name: pINDEX, port: 1INDEX, targetPort: 8STATE}"},
	{"keyed", widgetWith, "keyed", "{id: pINDEX, size: STATE}"},
	{"named", widgetWith, "rules", "{alert: AINDEX, expr: eSTATE}"},
	{"unkeyed", widgetWith, "things", "{what: tINDEX, size: STATE}"},
	{"RBAC rules", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, %s}", "rules", "{apiGroups: [g], resources: [rINDEX], verbs: [get, vSTATE]}"},
	{"set", widgetWith, "set", "sINDEX-STATE"},
}

// build gives a state to every second element from the first given, and adds one element of its own.
func (l longList) build(b *testing.B, first, state int) object.Object {
	const size = 5000
	var elements []string
	add := func(i, state int) {
		elements = append(elements, strings.NewReplacer("INDEX", fmt.Sprint(i), "BEFORE", fmt.Sprint(i-1), "STATE", fmt.Sprint(state)).Replace(l.element))
	}
	for i := range size {
		if i%2 == first {
			add(i, state)
		} else {
			add(i, 0)
		}
	}
	add(size+state, state)
	return parse(b, fmt.Sprintf(l.object, l.field+": ["+strings.Join(elements, ",\n")+"]"))
}

// Each side changes 2,500 of 5,000 elements.
func BenchmarkLongLists(b *testing.B) {
	for _, l := range longLists {
		in := merge.Input{Base: l.build(b, 0, 0), New: l.build(b, 0, 1), Live: l.build(b, 1, 2), Policy: merge.Keep}
		in.Shape = shape.Of(in.New, parse(b, widgetCRD))
		r := merge.Merge(in)
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"merge", func() { merge.Merge(in) }},
			{"audit", func() { losses(in, r) }},
			{"patch", func() { merge.NewPatch(r.Live, r.Merged, "") }},
		} {
			b.Run(l.name+"/"+step.name, func(b *testing.B) {
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
