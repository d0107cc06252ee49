package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/random"

	"github.com/davit/davit/installer/internal/testing/testcluster"
	"github.com/davit/davit/installer/internal/testing/testregistry"
)

// Four images of four layers of 128 MiB are 2 GiB.
const (
	imageCount = 4
	layerCount = 4
	layerSize  = 128 << 20
)

func (b *bench) images() error {
	source, err := testregistry.Start(testregistry.Options{})
	if errors.Is(err, exec.ErrNotFound) {
		fmt.Printf("\nImages are left out: %v\n", err)
		return nil
	} else if err != nil {
		return err
	}
	defer source.Stop()
	var refs []string
	var manifests strings.Builder
	for i := range imageCount {
		ref := fmt.Sprintf("%s/large/image%d:1", source.Host, i)
		image, err := random.Image(layerSize, layerCount)
		if err != nil {
			return err
		}
		if err := crane.Push(image, ref); err != nil {
			return err
		}
		refs = append(refs, ref)
		fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: Pod, metadata: {name: p%d}, spec: {containers: [{name: c, image: %q}]}}\n", i, ref)
	}
	results := map[string]samples{}
	for range b.rounds {
		if err := cmp.Or(b.davitImages(manifests.String(), results), b.craneImages(refs, results)); err != nil {
			return err
		}
	}
	heading("2 GiB of images", "Run", "davit", "crane", "davit / crane")
	for _, pair := range [][2]string{{"save", "crane pull"}, {"pack", "crane pull"}, {"push", "crane push"}, {"version, small", ""}, {"version, 2 GiB", ""}} {
		ours, theirs := results[pair[0]].summary(), results[pair[1]].summary()
		row(pair[0], ours, theirs, ratio(ours, theirs))
	}
	return nil
}

func (b *bench) davitImages(manifests string, results map[string]samples) error {
	var errs []error
	note := func(name string) func(sample, error) {
		return func(s sample, err error) { results[name], errs = append(results[name], s), append(errs, err) }
	}
	small, _, err := b.pack("small", []string{manifests})
	if err != nil {
		return err
	}
	archive := filepath.Join(b.dir, "images.tar")
	note("save")(b.measureFlushed(small, "images", "save", "-o", archive))
	_ = os.Remove(archive)
	syscall.Sync()
	large, took, err := b.pack("large", []string{manifests}, "--with-images")
	defer os.Remove(large)
	note("pack")(took, err)
	note("push")(b.measurePush(func(host string) []string { return []string{large, "images", "push", "--registry", host} }))
	starts, err := b.inTurns("version", [2]string{small, large})
	note("version, small")(starts[0].summary(), err)
	note("version, 2 GiB")(starts[1].summary(), nil)
	return errors.Join(errs...)
}

// craneImages pulls all images with one command, and pushes them with one too.
func (b *bench) craneImages(refs []string, results map[string]samples) error {
	program, err := testcluster.Tool("crane")
	if err != nil {
		return err
	}
	layout := filepath.Join(b.dir, "layout")
	defer os.RemoveAll(layout)
	pull, errPull := b.measureFlushed(slices.Concat([]string{program, "pull", "--format", "oci"}, refs, []string{layout})...)
	push, errPush := b.measurePush(func(host string) []string { return []string{program, "push", "--index", layout, host + "/large/all:1"} })
	results["crane pull"], results["crane push"] = append(results["crane pull"], pull), append(results["crane push"], push)
	return cmp.Or(errPull, errPush)
}

// measurePush times the second of two pushes, each to an empty registry. Both tools then find the page cache alike, whatever ran before.
func (b *bench) measurePush(command func(host string) []string) (last sample, err error) {
	for range 2 {
		mirror, err := testregistry.Start(testregistry.Options{})
		if err != nil {
			return last, err
		}
		last, err = b.measureFlushed(command(mirror.Host)...)
		mirror.Stop()
		if err != nil {
			return last, err
		}
	}
	return last, nil
}

// measureFlushed first lets the disk catch up, so that no run pays for the gigabytes of the one before.
func (b *bench) measureFlushed(args ...string) (sample, error) {
	syscall.Sync()
	return b.measure("", args...)
}
