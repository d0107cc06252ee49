package merge_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // -rapid.seed and -rapid.checks on the command line explore further
	_ = flag.Set("rapid.checks", "400")
	m.Run()
}

// knob is one independent part of an object, which is in one of three states.
type knob func(state int) string

func oneOf(texts ...string) knob { return func(state int) string { return texts[state] } }

// kind builds objects from a text with a %s for each knob.
type kind struct {
	text  string
	knobs []knob
	crd   string
}

func (k kind) build(t failer, states []int) object.Object {
	parts := make([]any, len(states))
	for i, state := range states {
		parts[i] = k.knobs[i](state)
	}
	return parse(t, fmt.Sprintf(k.text, parts...))
}

func variable(name string) knob {
	return oneOf("", "{name: "+name+", value: a},", "{name: "+name+", valueFrom: {secretKeyRef: {name: s, key: k}}},")
}

func flagOf(name string) knob { return oneOf("", "--"+name+"=1,", "--"+name+"=2,") }

func port(name, number, protocol string) knob {
	entry := "{name: " + name + ", port: " + number + ", protocol: " + protocol + ", targetPort: %d},"
	return oneOf("", fmt.Sprintf(entry, 8000), fmt.Sprintf(entry, 9000))
}

func part(id string) knob { return oneOf("", "{id: "+id+", size: 1},", "{id: "+id+", size: 2},") }

var kinds = map[string]kind{
	"Deployment": {
		text: `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {%s}}, spec: {replicas: %s, %s template: {spec: {
			%s containers: [{name: web, image: %s, args: [serve, %s --x, %s --y], env: [%s %s %s], %s %s}, %s]}}}}`,
		knobs: []knob{
			oneOf("", "a: b", "a: c"), oneOf("1", "2", "3"),
			oneOf("", "strategy: {type: Recreate},", "strategy: {rollingUpdate: {maxSurge: 2}},"),
			oneOf("", "tolerations: [{key: a}],", "tolerations: [{key: a}, {key: b}],"), oneOf("web:1", "web:2", "web:3"),
			flagOf("a"), flagOf("b"), variable("A"), variable("B"), variable("C"),
			oneOf("", `resources: {limits: {cpu: "0.5"}},`, "resources: {limits: {cpu: 2}},"),
			oneOf("", "livenessProbe: {httpGet: {port: 80}},", "livenessProbe: {tcpSocket: {port: 80}},"),
			oneOf("", "{name: side, image: a}", "{name: side, image: b}"),
		},
	},
	"Service": {
		text: `{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {%s}}, spec: {%s selector: {app: %s}, ports: [{name: main, port: 1}, %s %s %s]}}`,
		knobs: []knob{
			oneOf("", "a: b", "a: c"), oneOf("", "type: NodePort,", "type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8],"), oneOf("a", "b", "c"),
			port("tcp", "53", "TCP"), port("udp", "53", "UDP"), port("http", "80", "TCP"),
		},
	},
	"ConfigMap": {
		text:  `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {%s %s file: "%s1\n2\n%s3\n4\n%s"}}`,
		knobs: []knob{oneOf("", "a: b,", "a: c,"), oneOf("", "d: e,", "d: f,"), oneOf("", `g\n`, `h\n`), oneOf("", `i\n`, `j\nk\n`), oneOf("", `l\n`, `m\n`)},
	},
	"custom resource with no keys": {
		text:  `{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {rules: [{alert: A, expr: %s, for: %s}, {record: r, expr: %s}, %s]}}`,
		knobs: []knob{oneOf("a", "b", "c"), oneOf("1m", "2m", "3m"), oneOf("a", "b", "c"), oneOf("", "{alert: B, expr: x}", "{alert: B, expr: z}")},
	},
	"custom resource": {
		text:  `{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {%s free: {k: v, %s}, parts: [{id: z}, %s %s %s]}}`,
		knobs: []knob{oneOf("", "enabled: false,", "enabled: true,"), oneOf("", "list: []", "list: [1, 2]"), part("a"), part("b"), part("c")},
		crd: `{spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {
			parts: {x-kubernetes-list-map-keys: [id], items: {properties: {id: {}, size: {}}}}}}}}}}]}}`,
	},
}

// forAll runs a property for every kind. It is given the states of base, new and live.
func forAll(t *testing.T, property func(t *rapid.T, k kind, base, next, live []int)) {
	for name, k := range kinds {
		states := rapid.SliceOfN(rapid.IntRange(0, 2), len(k.knobs), len(k.knobs))
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			property(t, k, states.Draw(t, "base"), states.Draw(t, "new"), states.Draw(t, "live"))
		}))
	}
}

func (k kind) input(t failer, base, next, live []int) merge.Input {
	in := merge.Input{Base: k.build(t, base), New: k.build(t, next)}
	in.Shape = shape.Of(in.New, parse(t, k.crd))
	in.Live = in.Shape.Normalize(k.build(t, live))
	return in
}

func expect(t failer, r merge.Result, got, want object.Object) {
	t.Helper()
	if len(r.Conflicts) > 0 || !object.Equal(got, want) {
		t.Fatalf("conflicts %q; difference (-want +got):\n%s", paths(r.Conflicts), gocmp.Diff(want, got))
	}
}

func TestWithNoEditTheResultIsTheNewRender(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, next, _ []int) {
		in := k.input(t, base, next, base)
		r := audited(t, in)
		expect(t, r, r.Merged, in.Shape.Normalize(in.New))
	})
}

func TestWithNoBundleChangeTheResultIsLive(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, _, live []int) {
		in := k.input(t, base, base, live)
		r := audited(t, in)
		expect(t, r, r.Merged, in.Live)
	})
}

// unordered sorts lists, since two additions at one place may stand in either order.
func unordered(v any) any {
	if list := object.AsList(v); list != nil {
		sorted := make([]any, len(list))
		for i, element := range list {
			sorted[i] = unordered(element)
		}
		slices.SortFunc(sorted, func(a, b any) int { return bytes.Compare(object.JSON(a), object.JSON(b)) })
		return sorted
	}
	if m := maps.Clone(object.AsMap(v)); m != nil {
		for key := range m {
			m[key] = unordered(m[key])
		}
		return m.Get()
	}
	return v
}

func TestDisjointChangesBothSurvive(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, next, live []int) {
		both := slices.Clone(next)
		for i := range base {
			if rapid.Bool().Draw(t, "the operator's") {
				next[i], both[i] = base[i], live[i]
			} else {
				live[i] = base[i]
			}
		}
		in := k.input(t, base, next, live)
		r := audited(t, in)
		expect(t, r, object.AsMap(unordered(r.Merged)), object.AsMap(unordered(in.Shape.Normalize(k.build(t, both)))))
	})
}

func TestTheAuditFindsNoLossUnlessOneWasAskedFor(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, next, live []int) {
		in := k.input(t, base, next, live)
		in.Policy = rapid.SampledFrom([]merge.Policy{merge.Stop, merge.Keep}).Draw(t, "policy")
		audited(t, in)
	})
}

func TestMergingAgainChangesNothing(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, next, live []int) {
		in := k.input(t, base, next, live)
		in.Policy = rapid.SampledFrom([]merge.Policy{merge.Keep, merge.Overwrite}).Draw(t, "policy")
		first := audited(t, in).Merged
		again := audited(t, merge.Input{Base: in.New, New: in.New, Live: first, Shape: in.Shape})
		expect(t, again, again.Merged, first)
	})
}

func TestThePatchGivesExactlyTheMergedObject(t *testing.T) {
	forAll(t, func(t *rapid.T, k kind, base, next, live []int) {
		in := k.input(t, base, next, live)
		in.Policy = merge.Overwrite
		r := audited(t, in)
		patch := merge.NewPatch(r.Live, r.Merged, "")
		expect(t, r, patched(t, r.Live, patch.Type, patch.Body), r.Merged)
	})
}
