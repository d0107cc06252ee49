package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// scopeCase is one value in each version. Prior is "" if no value has changed, and want is "" for a conflict.
type scopeCase struct {
	name                          string
	base, live, prior, next, want string
	policy                        merge.Policy
}

func (c scopeCase) run(t *testing.T, build func(string) object.Object) {
	in := merge.Input{Base: build(c.base), Live: build(c.live), New: build(c.next), Policy: c.policy}
	in.Shape = shape.Of(in.New, nil)
	if c.prior != "" {
		in.OldValues = build(c.prior)
	}
	r := audited(t, in)
	if conflicts := len(r.Conflicts) > 0; conflicts != (c.want == "") {
		t.Errorf("%s: conflicts %q, result %s", c.name, paths(r.Conflicts), object.JSON(r.Merged))
	} else if !conflicts && !object.Equal(r.Merged, build(c.want)) {
		t.Errorf("%s: got %s, want %s", c.name, object.JSON(r.Merged), c.want)
	}
}

func TestValuesAndPoliciesSettleOnlyTheirOwnLines(t *testing.T) {
	for _, c := range []scopeCase{
		{"edits below", "h=a t=1 d=1", "h=a t=2 d=2 x=1", "h=a t=1 d=1", "h=b t=1 d=1", "h=b t=2 d=2 x=1", merge.Stop},
		{"its own line among edits", "t=1 h=a d=1", "x=1 t=2 h=z d=2", "t=1 h=a d=1", "t=1 h=b d=1", "x=1 t=2 h=b d=2", merge.Stop},
		{"its own line among removals", "t=1 h=a d=1 e", "e", "t=1 h=a d=1 e", "t=1 h=b d=1 e", "h=b e", merge.Stop},
		{"a line past recognition", "a e", "z x e", "a e", "b e", "b x e", merge.Stop},
		{"additions at one place", "e", "e h=z x=1", "e", "e h=b", "e h=b x=1", merge.Stop},
		{"the version changes its line too", "h=a t=1", "h=z t=2", "h=c t=1", "h=b t=1", "h=b t=2", merge.Stop},
		{"a conflict elsewhere", "h=a e t=1", "h=a e t=2", "h=a e t=3", "h=b e t=3", "", merge.Stop},
		{"a conflict elsewhere, kept", "h=a e t=1", "h=a e t=2", "h=a e t=3", "h=b e t=3", "h=b e t=2", merge.Keep},
		{"keep within a block", "a=1 b=1 c=1", "a=1 b=9 c=1", "", "a=2 b=2 c=2 d=2", "a=2 b=9 c=2 d=2", merge.Keep},
		{"overwrite within a block", "a=1 b=1 c=1", "a=9 b=9 c=9", "", "a=1 b=2 c=1", "a=9 b=2 c=9", merge.Overwrite},
		{"keep beside a block", "a=1 b=1 c=1", "a=1 b=1 c=9", "", "a=2 b=2 c=1", "a=2 b=1 c=9", merge.Keep},
	} {
		c.run(t, func(lines string) object.Object {
			return parse(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {f: %q}}", strings.ReplaceAll(lines+" ", " ", "\n")))
		})
	}
}

func TestValuesAndPoliciesSettleOnlyTheirOwnFields(t *testing.T) {
	for _, c := range []scopeCase{
		{"a sibling", "a: 1, b: 1", "a: 1, b: 9", "a: 1, b: 1", "a: 2, b: 1", "a: 2, b: 9", merge.Stop},
		{"its own field and a sibling", "a: 1, b: 1", "a: 9, b: 9", "a: 1, b: 1", "a: 2, b: 1", "a: 2, b: 9", merge.Stop},
		{"its own field in a new version", "a: 1, b: 1", "a: 9, b: 1", "a: 1, b: 2", "a: 2, b: 2", "a: 2, b: 2", merge.Stop},
		{"a conflict in a sibling", "a: 1, b: 1", "a: 1, b: 9", "a: 1, b: 2", "a: 2, b: 2", "", merge.Stop},
		{"the name", "host: a, b: 1", "host: a, b: 9", "host: a, b: 1", "host: b, b: 1", "host: b, b: 9", merge.Stop},
		{"keep", "id: x, a: 1, b: 1", "id: x, a: 9, b: 1", "", "id: x, a: 2, b: 2", "id: x, a: 9, b: 2", merge.Keep},
		{"overwrite", "id: x, a: 1, b: 1", "id: x, a: 9, b: 9", "", "id: x, a: 2, b: 1", "id: x, a: 2, b: 9", merge.Overwrite},
	} {
		c.run(t, func(fields string) object.Object {
			return parse(t, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {list: [{"+fields+"}]}}")
		})
	}
}
