package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

func TestAddConvertsHelmHooks(t *testing.T) {
	weight := func(w string) string { return fmt.Sprintf("helm.sh/hook-weight: %q", w) }
	for name, c := range map[string]struct {
		input          string
		want, warnings []string
	}{
		"weights": {
			input: hook("Job", "a", "pre-install", weight("2")) + hook("Job", "b", "Pre-Install", weight("-5")) + hook("Job", "c", "pre-install", weight("soon")),
			want:  []string{"Job/a hook=pre-install hook-weight=2", "Job/b hook=pre-install hook-weight=-5", "Job/c hook=pre-install"},
		},
		"ties go by name, then kind": {
			input: hook("Job", "b", "pre-install") + hook("ServiceAccount", "b", "pre-install") + hook("Job", "a", "pre-install") + hook("Job", "z", "pre-install", weight("-1")),
			want: []string{
				"Job/b hook=pre-install hook-weight=4", "ServiceAccount/b hook=pre-install hook-weight=3",
				"Job/a hook=pre-install hook-weight=2", "Job/z hook=pre-install hook-weight=1",
			},
		},
		"post hooks and tests": {
			input: hook("Job", "a", "post-install, post-upgrade", "helm.sh/hook-delete-policy: hook-succeeded") + hook("Pod", "t", "test-success"),
			want:  []string{"Job/a hook=post-install,post-upgrade hook-when=ready", "Pod/t hook=test"},
		},
		"events that we lack": {
			input:    hook("Job", "a", "pre-delete,pre-rollback") + hook("Job", "b", "post-delete"),
			want:     []string{"Job/a hook=pre-uninstall"},
			warnings: []string{"will not run at pre-rollback", "change pre-uninstall to pre-purge", "'b' is a Helm hook (post-delete) that has no equivalent"},
		},
		"a binding that Helm would delete": {
			input: hook("RoleBinding", "a", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded"),
			want:  []string{"RoleBinding/a hook=pre-install"}, warnings: []string{"now grants its role"},
		},
		"a namespace": {input: hook("Namespace", "a", "pre-install"), want: []string{"Namespace/a"}},
		"a stand-in before its object": {
			input: hook("ConfigMap", "a", "pre-install") + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n",
			want:  []string{"ConfigMap/a"}, warnings: []string{"only that one is kept"},
		},
		"an account, written with a weight for each event": {
			input: hook("ServiceAccount", "a", "pre-install", weight("5")) + hook("ServiceAccount", "a", "pre-upgrade", weight("-5")) +
				hook("Job", "b", "pre-upgrade") + hook("Job", "c", "pre-upgrade"),
			want: []string{
				"ServiceAccount/a hook=pre-install,pre-upgrade hook-weight=1",
				"Job/b hook=pre-upgrade hook-weight=2", "Job/c hook=pre-upgrade hook-weight=3",
			},
			warnings: []string{"for the events of both"},
		},
		"a Job, written with a weight for each event": {
			input: hook("Job", "a", "pre-install", weight("5")) + hook("Job", "a", "pre-upgrade", weight("-5")),
			want:  []string{"Job/a hook=pre-install,pre-upgrade hook-weight=5"}, warnings: []string{"for the events of both", "had the weight -5"},
		},
		"one hook, written for each event": {
			input: hook("Job", "a", "pre-install") + hook("Job", "a", "post-upgrade"),
			want:  []string{"Job/a hook=pre-install,post-upgrade hook-when=ready"}, warnings: []string{"for the events of both"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			added, err := Add(newBundle(t), "v1.0.0", Component{}, []string{"-"}, nil, pipe(strings.ReplaceAll(plain+c.input, "\n", "\r\n")))
			if err != nil {
				t.Fatal(err)
			}
			written, _ := os.ReadFile(filepath.Join(added.Dir, "manifests.yaml"))
			converted, untouched := strings.CutPrefix(string(written), plain)
			if !untouched {
				t.Fatalf("the document that is no hook was rewritten:\n%s", written)
			}
			if diff := gocmp.Diff(c.want, annotationsIn(t, converted)); diff != "" {
				t.Error(diff)
			}
			all, want := strings.Join(added.Warnings, "\n"), append(c.warnings, "same token to every customer")
			for _, warning := range want {
				if !strings.Contains(all, warning) || len(added.Warnings) != len(want) || strings.Contains(all, "abc") {
					t.Fatalf("want %q, got:\n%s", want, all)
				}
			}
		})
	}
}

func annotationsIn(t *testing.T, text string) (all []string) {
	manifests, err := document.Manifests("converted", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range manifests {
		line := m.Object.Str("kind") + "/" + m.Object.Name()
		for _, key := range object.Keys(m.Object.Map("metadata", "annotations")) {
			line += " " + strings.TrimPrefix(key, "davit/") + "=" + m.Object.Annotation(key)
		}
		all = append(all, line)
	}
	return all
}

func TestTwoHooksOfOneNameThatDifferAreRefused(t *testing.T) {
	other := strings.Replace(hook("Job", "a", "pre-upgrade"), "kind: Job", "kind: Job, spec: {backoffLimit: 1}", 1)
	_, err := Add(newBundle(t), "1.0.0", Component{}, []string{"-"}, nil, pipe(hook("Job", "a", "pre-install")+other))
	if err == nil || !strings.Contains(err.Error(), "duplicate object") {
		t.Errorf("got %v", err)
	}
}
