package e2e

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file takes public charts through all that a user of Helm would do, with the real helm as the oracle. See 'make charts'.

var chartsFolder = flag.String("charts", "", "a folder with NAME/1 and NAME/2, two releases of each chart, and perhaps NAME/values.yaml")

// publicChart is one of them, in a cluster of its own.
type publicChart struct {
	*app
	folders [2]string
	values  []string
}

func TestPublicCharts(t *testing.T) {
	if *chartsFolder == "" {
		t.Skip("no folder of charts is given")
	}
	for i, entry := range must(os.ReadDir(*chartsFolder)) {
		dir := filepath.Join(*chartsFolder, entry.Name())
		t.Run(entry.Name(), func(t *testing.T) {
			// No pod really runs, so no webhook is served, and hooks are left out.
			c := publicChart{app: newApp(t).on(ownCluster(t, testcluster.Options{Controllers: true})), folders: [2]string{filepath.Join(dir, "1"), filepath.Join(dir, "2")}}
			if file := filepath.Join(dir, "values.yaml"); must(filepath.Glob(file)) != nil {
				c.values = []string{"-f", file}
			}
			c.rendersAsHelm()
			c.livesByItself()
			c.comesAndGoes(3 + i%2)
		})
	}
}

func (c publicChart) davit(release int, command string, more ...string) outcome {
	c.t.Helper()
	return c.program("davit", slices.Concat([]string{"run", c.folders[release]}, strings.Fields(command), []string{"--name", "trial", "-n", "NS"}, more)...)
}

func (c publicChart) rendersAsHelm() {
	for release, folder := range c.folders {
		for _, file := range append(must(filepath.Glob(filepath.Join(folder, "ci", "*.y*ml"))), "") {
			flags := append(slices.Clone(c.values), "--kube-version", "1.34.0")
			if file != "" {
				flags = append(flags, "-f", file)
			}
			render := func() outcome {
				return c.program(must(testcluster.Helm(4)), append([]string{"template", "trial", folder, "-n", "NS", "--include-crds"}, flags...)...)
			}
			first, ours := render(), c.davit(release, "template", flags...)
			if first.status != 0 {
				continue
			}
			theirs, own := fieldsOf(first), fieldsOf(ours.exits(0))
			if maps.Equal(theirs, own) {
				continue
			}
			// What differs between two renders of Helm's is random, or the time.
			time.Sleep(time.Second)
			again := fieldsOf(render())
			for at, text := range theirs {
				if again[at] == text && own[at] != text {
					c.t.Errorf("%s with %q: %s %s is %.200q, and Helm has %.200q", folder, filepath.Base(file), at.Object, at.Path, own[at], text)
				}
			}
			if len(own) != len(theirs) {
				c.t.Errorf("%s with %q: %d fields, and Helm has %d", folder, filepath.Base(file), len(own), len(theirs))
			}
		}
	}
}

// fieldsOf leaves out the namespaces, which Helm does not fill in, and what only a server sets.
func fieldsOf(printed outcome) map[object.Place]string {
	fields, seen := map[object.Place]string{}, map[object.ID]bool{}
	for _, m := range must(chart.Manifests("output", printed.out)) {
		// Helm prints each copy of a CRD, and installs the first.
		if m.Object.ID().IsCRD() && seen[m.Object.ID()] {
			continue
		}
		seen[m.Object.ID()] = true
		for at, leaf := range m.Object.AsManifest().With(nil, "metadata", "namespace").Leaves() {
			if leaf != nil {
				fields[at] = fmt.Sprint(leaf)
			}
		}
	}
	return fields
}

// running is all that a take-over or an ejection must leave as it is.
func (c publicChart) running() map[string]any {
	state := map[string]any{}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ConfigMap", "Secret"} {
		for _, o := range c.list(kind) {
			if !strings.HasPrefix(o.Name(), "davit.") && !strings.HasPrefix(o.Name(), "sh.helm.") {
				state[o.ID().Ref()] = []any{o.UID(), o.PodTemplate(), o["data"]}
			}
		}
	}
	return state
}

func (c publicChart) leavesAsItIs(act func()) {
	c.t.Helper()
	before := c.running()
	act()
	if diff := gocmp.Diff(before, c.running()); diff != "" {
		c.t.Errorf("what runs has changed:\n%s", diff)
	}
}

func (c publicChart) goesTo(release int, flags ...string) {
	c.t.Helper()
	c.davit(release, "install --upgrade --no-hooks --timeout 20s", flags...).exits(0)
	c.davit(release, "install --upgrade").exits(0).says("is up to date")
}

func (c publicChart) livesByItself() {
	c.create("{apiVersion: v1, kind: Namespace, metadata: {name: NS}}")
	c.goesTo(0, c.values...)
	edited := slices.Concat(c.list("Deployment"), c.list("StatefulSet"), c.list("DaemonSet"))
	for _, o := range edited {
		c.patch(o.ID().Ref(), "spec: {template: {metadata: {annotations: {site: mine}}}}")
	}
	c.goesTo(1)
	c.davit(1, "rollback -y --no-hooks").exits(0)
	for _, o := range edited {
		if live := c.get(o.ID().Ref()); live.Str("spec", "template", "metadata", "annotations", "site") != "mine" && live.UID() == o.UID() {
			c.t.Errorf("%s has lost its edit", o.ID())
		}
	}
	c.davit(0, "uninstall --purge -y --no-hooks --timeout 20s").exits(0)
}

func (c publicChart) comesAndGoes(major int) {
	helm := func(verb string, release int, more ...string) {
		c.t.Helper()
		c.helm(major, slices.Concat([]string{verb, "trial", c.folders[release], "-n", "NS", "--no-hooks"}, more)...)
	}
	helm("install", 0, c.values...)
	c.leavesAsItIs(func() { c.davit(0, "install --take-ownership").exits(0) })
	c.helm(major, "list", "-n", "NS").omits("trial")
	c.goesTo(1)
	c.leavesAsItIs(func() { c.davit(1, "eject -y").exits(0) })
	helm("upgrade", 1)
	c.helm(major, "uninstall", "trial", "-n", "NS", "--no-hooks")
}
