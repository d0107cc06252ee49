package audit_test

import (
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/davit/davit/installer/internal/model/audit"
	"github.com/davit/davit/installer/internal/model/object"
)

func parse(t *testing.T, text string) object.Object {
	t.Helper()
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestLossesInLists(t *testing.T) {
	for _, c := range []struct {
		name, base, edited, after string
		want                      []string
	}{
		{
			"an added element is one loss",
			`env: [{name: A, value: a}]`, `env: [{name: A, value: a}, {name: MINE, value: x}]`, `env: [{name: A, value: a}]`,
			[]string{`env[MINE] {"name":"MINE","value":"x"}`},
		},
		{
			"so is one without a name",
			`{}`, `tolerations: [{key: k, operator: Exists}]`, `{}`,
			[]string{`tolerations {"key":"k","operator":"Exists"}`},
		},
		{
			"an element keeps the value that it shares with a removed one",
			`env: [{name: A, value: x}]`, `env: [{name: MINE, value: x}]`, `{}`,
			[]string{`env[MINE] {"name":"MINE","value":"x"}`},
		},
		{
			"an added element that is still there loses only a field",
			`{}`, `env: [{name: MINE, value: x}]`, `env: [{name: MINE, value: z}]`,
			[]string{`env[MINE].value "x"`},
		},
		{
			"so does an element of the bundle",
			`env: [{name: A, value: a}]`, `env: [{name: A, value: x}]`, `{}`,
			[]string{`env[A].value "x"`},
		},
		{
			"a removed mount returns beside another of its volume",
			`mounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`, `mounts: [{name: v, mountPath: /a}]`,
			`mounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`,
			[]string{`mounts[/b] null`},
		},
		{
			"an added mount is lost beside another of its volume",
			`mounts: [{name: v, mountPath: /a}]`, `mounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]`,
			`mounts: [{name: v, mountPath: /a}]`,
			[]string{`mounts[/b] {"mountPath":"/b","name":"v"}`},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			after := parse(t, c.after)
			var got []string
			for _, l := range audit.Losses(audit.Input{Base: parse(t, c.base), Edited: parse(t, c.edited), New: after, OldValues: after, After: after}) {
				got = append(got, l.Path+" "+string(object.JSON(l.Value)))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("lost %q, want %q", got, c.want)
			}
		})
	}
}
