package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// This file runs each command at a usual size and at ten times that, along one axis at a time.

// axis makes the files of a bundle of some size. Each has the versions 1.0.0 and 2.0.0, which differ.
type axis struct {
	name  string
	usual int
	files func(n int) map[string]string
}

func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(format, "#N", strconv.Itoa(i)))
	}
	return text.String()
}

// chartOf has one template, in which #V stands for the version.
func chartOf(template string) map[string]string {
	files := map[string]string{"bundle.yaml": "{name: app, namespace: app, versions: {1.0.0: {chart: c}, 2.0.0: {chart: c}}}"}
	for _, v := range []string{"1", "2"} {
		files[v+".0.0/c/Chart.yaml"] = "{apiVersion: v2, name: app, version: " + v + ".0.0}"
		files[v+".0.0/c/values.yaml"] = "round: 0"
		files[v+".0.0/c/templates/all.yaml"] = strings.ReplaceAll(configMap("round", `{v: "#V-{{ .Values.round }}"}`)+template, "#V", v)
	}
	return files
}

func configMap(name, data string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: " + data + "\n"
}

func dormant(name, container string) string {
	return "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {replicas: 0, selector: {matchLabels: {app: " + name +
		"} }, template: {metadata: {labels: {app: " + name + "} }, spec: {containers: [{name: c, " + container + "}] } } } }\n"
}

var axes = []axis{
	{"objects", 200, func(n int) map[string]string { return chartOf(lines(n, configMap("c#N", `{v: "#V"}`))) }},
	{"length of a word", 60_000, func(n int) map[string]string {
		return chartOf(configMap("c", "{v: "+lines(n/10, "image/a#N+")[:n]+"#V}"))
	}},
	{"list elements", 300, func(n int) map[string]string {
		return chartOf(dormant("web", `image: "web:1", env: [`+lines(n, `{name: E#N, value: "#V"}, `)+`], args: [`+lines(n, `"--a#N=#V", `)+`]`))
	}},
	{"lines of text", 2000, func(n int) map[string]string {
		return chartOf(configMap("c", "\n  v: |\n"+lines(n/2, "    same #N\n    changed #N #V\n")))
	}},
	{"generated values", 100, func(n int) map[string]string {
		return chartOf(lines(n, "---\n{apiVersion: v1, kind: Secret, metadata: {name: s#N}, stringData: {password: {{ randAlphaNum 16 | lower | quote }} } }\n"))
	}},
	{"hooks", 5, func(n int) map[string]string {
		return chartOf(lines(n, `---
{apiVersion: batch/v1, kind: Job, metadata: {name: j#N, annotations: {helm.sh/hook: "pre-install,pre-upgrade"} },
 spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "job:#V"}] } } } }
`))
	}},
	{"versions", 10, func(n int) map[string]string {
		files := chartOf(lines(50, configMap("c#N", `{v: "#V"}`)))
		for i := range n - 2 {
			files[fmt.Sprintf("0.%d.0/all.yaml", i+1)] = lines(50, configMap("c#N", fmt.Sprintf(`{v: "0.%d"}`, i)))
		}
		return files
	}},
	{"components", 6, func(n int) map[string]string {
		declared := "{components: {c0: {}, " + lines(n-1, "next#N: {needs: [c0]}, ") + "} }"
		files := map[string]string{"bundle.yaml": "{name: app, namespace: app, versions: {1.0.0: " + declared + ", 2.0.0: " + declared + "} }"}
		for _, v := range []string{"1", "2"} {
			files[v+".0.0/all.yaml"] = configMap("round", "{}")
			for _, name := range append(strings.Fields(lines(n-1, "next#N ")), "c0") {
				files[v+".0.0/components/"+name+"/all.yaml"] = lines(20, configMap(name+"-#N", `{v: "`+v+`"}`))
			}
		}
		return files
	}},
	{revisionsAxis, 10, func(int) map[string]string { return chartOf(lines(50, configMap("c#N", `{v: "#V"}`))) }},
	{"images", 50, func(n int) map[string]string { return chartOf(lines(n, dormant("d#N", `image: "example.com/i#N:#V"`))) }},
}

const revisionsAxis = "revisions"

// everyCommand is in an order in which each has something to do.
var everyCommand = []string{
	"lint", "pack", "template", "images list", "inspect", "check --version 1.0.0", "install --version 1.0.0", "install --version 1.0.0", "diff", "install --upgrade",
	"status", "edits", "history", "report -o report.tar.gz", "rollback -y", "uninstall -y",
}

func (b *bench) axes() (err error) {
	cluster, err := testcluster.Start(testcluster.Options{Controllers: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	heading("Ten times the size: the command whose cost grows most", "Axis", "Sizes", "Processor time", "Memory")
	for i, a := range axes {
		var results [2][]sample
		for j, n := range []int{a.usual, 10 * a.usual} {
			if results[j], err = b.everyCommand(cluster, a, n, fmt.Sprintf("axis-%d-%d", i, j)); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
		}
		worst := func(cost func(sample) float64, unit string) string {
			at := 0
			growth := func(k int) float64 { return cost(results[1][k]) / cost(results[0][k]) }
			for k := range everyCommand {
				if growth(k) > growth(at) {
					at = k
				}
			}
			return fmt.Sprintf("%.1f times (`%s`, %.3g %s)", growth(at), strings.Split(everyCommand[at], " -")[0], cost(results[1][at]), unit)
		}
		row(a.name, fmt.Sprint(a.usual, ", ", 10*a.usual), worst(func(s sample) float64 { return s.processor }, "s"), worst(func(s sample) float64 { return s.megabytes }, "MB"))
	}
	return nil
}

func (b *bench) everyCommand(cluster *testcluster.Cluster, a axis, n int, namespace string) (all []sample, err error) {
	files := fstest.MapFS{}
	for name, text := range a.files(n) {
		files["manifests/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir, err := b.write(files)
	if err != nil {
		return nil, err
	}
	program := filepath.Join(b.dir, "axis")
	for _, command := range everyCommand {
		args := slices.Concat([]string{program}, strings.Fields(command), []string{"-n", namespace})
		switch command {
		case "lint":
			args = []string{b.davit, command, dir}
		case "pack":
			args = []string{b.davit, command, dir, "-o", program}
		case "diff":
			for round := 0; a.name == revisionsAxis && round < n && err == nil; round++ {
				_, err = b.measure(cluster.Kubeconfig, program, "install", "--upgrade", "--version=1.0.0", "--history-max=1000", "-n", namespace, fmt.Sprint("--set=round=", round))
			}
		}
		s, failure := b.measure(cluster.Kubeconfig, args...)
		if exit, hasExited := errors.AsType[*exec.ExitError](failure); command == "diff" && hasExited && exit.ExitCode() == 1 {
			failure = nil // something differs
		}
		if err := errors.Join(err, failure); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}
