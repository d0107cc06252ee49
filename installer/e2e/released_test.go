package e2e

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/davit/davit/installer/internal/model/object"
)

// Each file of testdata/installations holds a bundle, and under "cluster" all that a released davit has made of it,
// with one edit. Version 3.0.0 differs from 2.0.0 only in a ConfigMap that no pod reads. Never write one of them anew.

func TestInstallationsOfEarlierReleasesGoOn(t *testing.T) {
	t.Parallel()
	needControllers(t)
	needKubernetes(t, 29) // the objects hold fields of a newer server
	files := must(filepath.Glob("testdata/installations/*.txtar"))
	if len(files) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := restoredApp(t, "old-"+name, must(txtar.ParseFile(file)))
			before := a.podsAndSecrets()
			goesOn := func(command, version string) outcome {
				o := a.ok(command)
				a.has("ConfigMap/conf", fmt.Sprintf(`data: {version: "%s", size: "7", mine: kept}`, version))
				if diff := gocmp.Diff(before, a.podsAndSecrets()); diff != "" {
					t.Errorf("%s has changed pods or Secrets:\n%s", command, diff)
				}
				return o
			}
			migration := a.get("Job/migrate").UID()
			resumed := goesOn("install --upgrade --version 2.0.0", "2")
			if !strings.HasSuffix(name, "killed") {
				resumed.allUpToDate().readOnly()
			}
			if a.get("Job/migrate").UID() != migration {
				t.Error("a hook has run again")
			}
			goesOn("install --upgrade --version 3.0.0", "3")
			goesOn("rollback -y", "2")
			a.ok("status --check")
		})
	}
}

// restoredApp puts a fixture's objects into the cluster, as a backup tool would.
func restoredApp(t *testing.T, namespace string, fixture *txtar.Archive) *app {
	a := newApp(t)
	a.ns = namespace
	a.create("")
	for _, f := range fixture.Files {
		if f.Name != "cluster" {
			a.file(f.Name, string(f.Data))
			continue
		}
		for line := range bytes.Lines(f.Data) {
			a.createAs("velero", must(object.Decode(line)))
		}
	}
	eventually(t, "the application running", func() bool { return a.get("Deployment/web").HasReadyPods() })
	return a
}

// podsAndSecrets is what no run may change by the way: the pod template, and the data of the application's Secrets.
func (a *app) podsAndSecrets() map[string]any {
	web := a.get("Deployment/web")
	state := map[string]any{"uid": web.UID(), "template": web.PodTemplate(), "token": a.get("ClusterRole/NS").Annotation("token")}
	for _, secret := range a.list("Secret") {
		if secret["type"] == "Opaque" {
			state[secret.Name()] = secret["data"]
		}
	}
	return state
}
