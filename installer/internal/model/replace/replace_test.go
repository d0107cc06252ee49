package replace_test

import (
	"slices"
	"testing"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
)

func service(t *testing.T, ports string) object.Object {
	o, err := document.InlineMapping("case", "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: ["+ports+"]}}")
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestNodePortsFollowTheirPorts(t *testing.T) {
	const twins = "{name: t, port: 53, nodePort: 1}, {name: u, port: 53, protocol: UDP, nodePort: 1}"
	const pair = "{name: a, port: 80, nodePort: 1}, {name: b, port: 81, nodePort: 2}"
	for name, c := range map[string]struct {
		live, next string
		want       []int64
	}{
		"a twin is renumbered":     {twins, "{name: t, port: 54}, {name: u, port: 53, protocol: UDP}", []int64{0, 1}},
		"both are renumbered":      {twins, "{name: t, port: 54}, {name: u, port: 54, protocol: UDP}", []int64{1, 1}},
		"the twins part":           {twins, "{name: t, port: 54}, {name: u, port: 55, protocol: UDP}", []int64{1, 0}},
		"numbers are swapped":      {pair, "{name: a, port: 81}, {name: b, port: 80}", []int64{1, 2}},
		"ports are renamed":        {pair, "{name: d, port: 81}, {name: c, port: 80}", []int64{2, 1}},
		"another port pins it":     {pair, "{name: a, port: 80}, {name: b, port: 81, nodePort: 1}", []int64{0, 1}},
		"the only one is changed":  {"{port: 80, nodePort: 1}", "{port: 81}", []int64{1}},
		"the only one gets a twin": {"{port: 53, nodePort: 1}", "{name: u, port: 53, protocol: UDP}, {name: t, port: 53}", []int64{0, 1}},
		"one is left, unnamed":     {pair, "{port: 81}", []int64{2}},
	} {
		live, next := service(t, c.live), service(t, c.next)
		base := live.Rewrite([]string{"spec", "ports", object.Each, "nodePort"}, func(any) any { return nil })
		merged := merge.Merge(merge.Input{Base: base, New: next, Live: live, Shape: shape.Of(next, nil)}).Merged
		for way, result := range map[string]object.Object{"in place": merged, "replaced": replace.Successor(next, live)} {
			var got []int64
			for _, port := range result.Maps("spec", "ports") {
				got = append(got, port.Int("nodePort"))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%s, %s: node ports %v, want %v", name, way, got, c.want)
			}
		}
	}
}
