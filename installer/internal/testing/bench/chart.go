package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// chart compares davit with Helm on two releases of Argo CD's chart. Hooks are left out, since no pod runs.
func (b *bench) chart() error {
	versions := [2]string{"9.2.1", "10.1.1"}
	var folders [2]string
	for i, version := range versions {
		folders[i] = filepath.Join(os.Getenv("DAVIT_CORPUS"), "argo-cd-chart", version)
		if _, err := os.Stat(folders[i]); errors.Is(err, fs.ErrNotExist) {
			fmt.Printf("\nArgo CD's chart is left out: set DAVIT_CORPUS to a folder that holds argo-cd-chart/%s\n", version)
			return nil
		}
	}
	helm, err := testcluster.Helm(4)
	if err != nil {
		return err
	}
	program := filepath.Join(b.dir, "chart-installer")
	if _, err := b.measure("", b.davit, "pack", folders[0], folders[1], "-o", program); err != nil {
		return err
	}
	var ours, theirs [2][]string
	for i, version := range versions {
		ours[i] = []string{program, "install", "--upgrade", "--verbose", "--no-hooks", "--name", "app", "-n", namespace, "--version", version}
		theirs[i] = []string{helm, "upgrade", "--install", "app", folders[i], "--no-hooks", "-n", namespace}
	}
	run := map[string]commands{"davit": {ours[0], ours[0], ours[1]}, "helm": {theirs[0], theirs[0], theirs[1]}}
	return b.compare("Argo CD's chart 9.2.1 to 10.1.1", run, "helm", b.delays[:1])
}
