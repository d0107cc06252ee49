package merge_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/davit/davit/installer/internal/model/audit"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/merge/cases"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func parse(t failer, text string) object.Object {
	t.Helper()
	o, err := document.Mapping("case", []byte(text))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return o
}

// patched applies a patch as the server would, with libraries that the merge does not use for it.
func patched(t failer, o object.Object, kind types.PatchType, patch object.Object) object.Object {
	t.Helper()
	var data []byte
	var err error
	if goType := shape.GoType(o.GVK()); goType != nil && kind == types.StrategicMergePatchType {
		data, err = strategicpatch.StrategicMergePatch(object.JSON(o), object.JSON(patch), reflect.New(goType).Interface())
	} else {
		data, err = jsonpatch.MergePatch(object.JSON(o), object.JSON(patch))
	}
	if err != nil {
		t.Fatalf("applying %s: %v", object.JSON(patch), err)
	}
	return parse(t, string(data))
}

func input(t failer, c cases.Case) merge.Input {
	in := merge.Input{Base: parse(t, c.Base), New: parse(t, c.New)}
	in.Shape = shape.Of(in.New, parse(t, c.CRD))
	in.Live = patched(t, in.Shape.Normalize(in.Base), types.StrategicMergePatchType, parse(t, c.Edit))
	return in
}

func paths(edits []merge.Edit) []string {
	var found []string
	for _, e := range edits {
		found = append(found, e.Path)
	}
	return found
}

func losses(in merge.Input, r merge.Result) []audit.Loss {
	return audit.Losses(audit.Input{Base: r.Base, Edited: r.Edited, New: r.New, OldValues: r.OldValues, After: r.Merged, Shape: in.Shape})
}

// audited merges, and fails if an edit is lost although nothing conflicts and no value has changed.
func audited(t failer, in merge.Input) merge.Result {
	t.Helper()
	r := merge.Merge(in)
	mayDiscard := len(r.Conflicts) > 0 || in.OldValues != nil || in.Policy == merge.Overwrite
	if lost := losses(in, r); len(lost) > 0 && !mayDiscard {
		t.Fatalf("lost %+v\nbase   %s\nedited %s\nnew    %s\nmerged %s", lost, object.JSON(r.Base), object.JSON(r.Edited), object.JSON(r.New), object.JSON(r.Merged))
	}
	return r
}

func TestCases(t *testing.T) {
	for _, c := range cases.All() {
		t.Run(c.Name, func(t *testing.T) {
			r := audited(t, input(t, c))
			if got := paths(r.Conflicts); !slices.Equal(got, c.Conflicts) {
				t.Fatalf("conflicts %q, want %q", got, c.Conflicts)
			}
			if c.Conflicts != nil {
				return
			}
			if !cases.Has(r.Merged, parse(t, c.Want)) {
				t.Errorf("got\n%swant\n%s", document.YAML(r.Merged.Get()), c.Want)
			}
			if got := paths(r.Kept); !slices.Equal(got, c.Kept) {
				t.Errorf("kept %q, want %q", got, c.Kept)
			}
		})
	}
}

func TestPoliciesSettleEveryConflict(t *testing.T) {
	for _, c := range cases.All() {
		if c.Conflicts == nil {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			in := input(t, c)
			for policy, want := range map[merge.Policy]object.Object{merge.Keep: in.Live, merge.Overwrite: in.New} {
				in.Policy = policy
				if r := merge.Merge(in); len(r.Conflicts) > 0 || !object.Equal(r.Merged, in.Shape.Normalize(want)) {
					t.Errorf("policy %d: conflicts %q, result\n%s", policy, paths(r.Conflicts), document.YAML(r.Merged.Get()))
				}
			}
			in.Policy = merge.KeepExceptImages
			if stops := len(merge.Merge(in).Conflicts) > 0; stops != strings.HasSuffix(c.Conflicts[0], ".image") {
				t.Errorf("a blanket keep stops: %v", stops)
			}
		})
	}
}

func TestResetDiscardsEveryEdit(t *testing.T) {
	for _, c := range cases.All() {
		in := input(t, c)
		in.Reset = true
		if r := merge.Merge(in); len(r.Kept)+len(r.Conflicts) > 0 || !object.Equal(r.Intent, in.Shape.Normalize(in.New)) {
			t.Errorf("%s: kept %q, conflicts %q, result\n%s", c.Name, paths(r.Kept), paths(r.Conflicts), document.YAML(r.Merged.Get()))
		}
	}
}

func TestAFilledInHostPortDoesNotOutliveItsCause(t *testing.T) {
	workload := func(hostNetwork bool, port string) object.Object {
		return parse(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}, spec: {template: {spec: {
			hostNetwork: %t, containers: [{name: web, ports: [{name: p, %s}]}]}}}}`, hostNetwork, port))
	}
	base, live := workload(true, "containerPort: 80"), workload(true, "containerPort: 80, hostPort: 80")
	for name, test := range map[string]struct {
		next object.Object
		want int64
	}{
		"nothing changes":           {base, 80},
		"the port moves":            {workload(true, "containerPort: 81"), 0},
		"the host network is left":  {workload(false, "containerPort: 80"), 0},
		"another port takes it":     {workload(true, "containerPort: 81}, {name: q, containerPort: 80, hostPort: 80"), 0},
		"its UDP twin names it":     {workload(false, "containerPort: 80}, {name: q, containerPort: 80, hostPort: 80, protocol: UDP"), 0},
		"the manifest now names it": {workload(false, "containerPort: 80, hostPort: 80"), 80},
	} {
		r := merge.Merge(merge.Input{Base: base, New: test.next, Live: live, Served: live, Shape: shape.Of(base, nil)})
		if got := r.Merged.Containers()[0].Maps("ports")[0].Int("hostPort"); got != test.want {
			t.Errorf("%s: host port %d, want %d", name, got, test.want)
		}
	}
}
