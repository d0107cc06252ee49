// Bench times davit against kubectl, Helm, helmfile and crane, as whole processes on this machine.
// Its arguments choose workloads; with none it runs them all. Run it with 'make bench'.
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// bench is one run of the benchmarks.
type bench struct {
	dir    string
	davit  string
	rounds int
	tools  []string
	delays []time.Duration
	// cluster says what each fresh one has.
	cluster testcluster.Options
}

func main() {
	rounds := flag.Int("rounds", 3, "how often each tool runs each workload")
	tools := flag.String("tools", "davit,kubectl,helm", "the tools that install")
	near := flag.Bool("near", false, "leave out the runs with a 50 ms round trip")
	flag.Parse()
	b := &bench{rounds: *rounds, tools: strings.Split(*tools, ","), delays: []time.Duration{0, 50 * time.Millisecond}}
	if *near {
		b.delays = b.delays[:1]
	}
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func (b *bench) run(chosen []string) (err error) {
	workloads := map[string]func() error{
		"argocd": b.argoCD, "chart": b.chart, "objects": b.objects, "scale": b.scale, "stored": b.stored, "startup": b.startup, "images": b.images, "busy": b.busy,
		"values": b.values, "axes": b.axes, "nodes": b.nodes, "product": b.product,
	}
	if len(chosen) == 0 {
		chosen = slices.Sorted(maps.Keys(workloads))
	}
	if b.davit, err = filepath.Abs("dist/davit"); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "davit-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, name := range chosen {
		if workloads[name] == nil {
			return fmt.Errorf("there is no workload %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(workloads)), ", "))
		}
		if err := workloads[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// pack makes an installer of a bundle whose versions 1.0.0, 2.0.0 and so on hold these manifests.
func (b *bench) pack(name string, versions []string, flags ...string) (string, sample, error) {
	files := fstest.MapFS{"manifests/bundle.yaml": {Data: []byte("{name: app, namespace: " + namespace + "}")}}
	for i, text := range versions {
		files[fmt.Sprintf("manifests/%d.0.0/all.yaml", i+1)] = &fstest.MapFile{Data: []byte(text)}
	}
	dir, err := b.write(files)
	if err != nil {
		return "", sample{}, err
	}
	program := filepath.Join(b.dir, name)
	took, err := b.measure("", append([]string{b.davit, "pack", dir, "-o", program}, flags...)...)
	return program, took, err
}

// write puts files in a new folder.
func (b *bench) write(files fs.FS) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, files)
}
