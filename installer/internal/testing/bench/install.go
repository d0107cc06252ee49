package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// namespace is the one that Argo CD's manifests are written for, which kubectl and Helm cannot change.
const namespace = "argocd"

var phases = [...]string{"install", "rerun", "upgrade"}

// commands are one tool's command line for each phase.
type commands [len(phases)][]string

// timings are one tool's samples for each phase.
type timings [len(phases)]samples

func (b *bench) commandsOf(tool string, versions [2]string) (all commands, err error) {
	var of [2][]string
	for i, text := range versions {
		if tool == "davit" {
			continue
		}
		dir, err := b.write(fstest.MapFS{
			"Chart.yaml": {Data: fmt.Appendf(nil, "{apiVersion: v2, name: app, version: %d.0.0}", i+1)},
			"all.txt":    {Data: []byte(text)}, "templates/all.yaml": {Data: []byte(`{{ .Files.Get "all.txt" }}`)},
		})
		if err != nil {
			return all, err
		}
		program, err := testcluster.Assets()
		of[i] = []string{filepath.Join(program, "kubectl"), "apply", "--server-side", "-n", namespace, "-f", filepath.Join(dir, "all.txt")}
		if tool == "helm" {
			program, err = testcluster.Helm(4)
			of[i] = []string{program, "upgrade", "--install", "app", dir, "-n", namespace}
		}
		if err != nil {
			return all, err
		}
	}
	if tool == "davit" {
		var program string
		program, _, err = b.pack("installer", versions[:])
		of = [2][]string{{program, "install", "--upgrade", "--verbose", "--version", "1.0.0"}, {program, "install", "--upgrade", "--verbose"}}
	}
	return commands{of[0], of[0], of[1]}, err
}

// onFreshCluster starts an API server that has the namespace, and has finished starting.
func (b *bench) onFreshCluster(work func(*testcluster.Cluster) error) (err error) {
	cluster, err := testcluster.Start(b.cluster)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if _, err := b.measure(cluster.Kubeconfig, cluster.Kubectl, "create", "namespace", namespace); err != nil {
		return err
	}
	time.Sleep(settle)
	return work(cluster)
}

// settle lets the server finish its own work, such as publishing new CRDs, before a measurement.
const settle = 2 * time.Second

func (b *bench) round(run commands, delay time.Duration, into *timings) error {
	return b.onFreshCluster(func(cluster *testcluster.Cluster) error {
		kubeconfig, proxy, err := throughDelay(cluster, delay)
		if err != nil {
			return err
		}
		defer proxy.Close()
		for phase, args := range run {
			if phase > 0 {
				time.Sleep(settle)
			}
			s, err := b.measure(kubeconfig, args...)
			if err != nil {
				return err
			}
			into[phase] = append(into[phase], s)
		}
		return nil
	})
}

// compareManifests has each of the chosen tools install two versions of plain manifests.
func (b *bench) compareManifests(title string, versions [2]string) error {
	run := map[string]commands{}
	for _, tool := range b.tools {
		var err error
		if run[tool], err = b.commandsOf(tool, versions); err != nil {
			return err
		}
	}
	return b.compare(title, run, "kubectl", b.delays)
}

// compare lets the tools take turns at one workload.
func (b *bench) compare(title string, run map[string]commands, baseline string, delays []time.Duration) error {
	heading(title, "Round trip", "Run", "davit", "Requests", "kubectl", "Helm", "davit / "+baseline)
	for _, delay := range delays {
		results := map[string]*timings{"davit": {}, "kubectl": {}, "helm": {}}
		for range b.rounds {
			for _, tool := range slices.Sorted(maps.Keys(run)) {
				if err := b.round(run[tool], delay, results[tool]); err != nil {
					return err
				}
			}
		}
		for i, phase := range phases {
			of := func(tool string) sample { return results[tool][i].summary() }
			row(delay, phase, of("davit"), of("davit").requests, of("kubectl"), of("helm"), ratio(of("davit"), of(baseline)))
		}
	}
	return nil
}

func argoCDRelease(version string) (string, error) {
	if os.Getenv("DAVIT_CORPUS") == "" {
		return "", errors.New("set DAVIT_CORPUS to a folder that holds argo-cd/VERSION/install.yaml")
	}
	text, err := os.ReadFile(filepath.Join(os.Getenv("DAVIT_CORPUS"), "argo-cd", version, "install.yaml"))
	return string(text), err
}

func (b *bench) argoCD() error {
	from, errFrom := argoCDRelease("3.4.7")
	to, errTo := argoCDRelease("3.5.1")
	if err := cmp.Or(errFrom, errTo); err != nil {
		fmt.Printf("\nArgo CD is left out: %v\n", err)
		return nil
	}
	return b.compareManifests("Argo CD 3.4.7 to 3.5.1", [2]string{from, to})
}

const pair = `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-%[1]d
data:
  level: info
  release: "%[2]d"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
spec:
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      containers:
        - name: web
          image: web:%[2]d
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: app-%[1]d
`

// generated is two versions of n objects, half ConfigMaps and half Deployments, of which one in twenty changes.
func generated(n int) [2]string {
	var from, to strings.Builder
	for i := range n / 2 {
		release := 1
		if i%20 == 0 {
			release = 2
		}
		fmt.Fprintf(&from, pair, i, 1)
		fmt.Fprintf(&to, pair, i, release)
	}
	return [2]string{from.String(), to.String()}
}

func (b *bench) objects() error {
	return b.compareManifests("500 ConfigMaps and 500 Deployments, 50 changed", generated(1000))
}

func (b *bench) scale() error {
	var results [2]timings
	for i, n := range []int{1000, 10000} {
		run, err := b.commandsOf("davit", generated(n))
		for round := 0; err == nil && round < b.rounds; round++ {
			err = b.round(run, 0, &results[i])
		}
		if err != nil {
			return err
		}
	}
	heading("Ten times the objects", "Run", "1,000", "10,000", "Ratio")
	for i, phase := range phases {
		small, large := results[0][i].summary(), results[1][i].summary()
		row(phase, small, large, ratio(large, small))
	}
	return nil
}
