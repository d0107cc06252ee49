package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/davit/davit/installer/internal/testing/testcluster"
)

var thorough = flag.Bool("thorough", false, "cut each crash sweep's runs off in every way, and not in one for each write")

// shared is the cluster of all tests that keep to their own namespace and API group.
var shared *testcluster.Cluster

// programs builds davit and myapp once, and returns their folder.
var programs func() (string, error)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // the tests mostly wait
	os.Exit(runTests(m))
}

func runTests(m *testing.M) int {
	dir, err := os.MkdirTemp("", "davit-programs-")
	if err == nil {
		defer os.RemoveAll(dir)
		shared, err = testcluster.Start(testcluster.Options{Controllers: true})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer func() { _ = shared.Stop() }()
	programs = sync.OnceValues(func() (string, error) {
		if out, err := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir, "../../cmd/...").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
		return dir, nil
	})
	return m.Run()
}

// must unwraps a result that only a broken test environment can spoil.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// ownCluster is for a test that would disturb others.
func ownCluster(t *testing.T, opts testcluster.Options) *testcluster.Cluster {
	cluster := must(testcluster.Start(opts))
	t.Cleanup(func() { _ = cluster.Stop() })
	return cluster
}

// lacks skips a test for want of something that CI must have.
func lacks(t *testing.T, what any) {
	t.Helper()
	if os.Getenv("DAVIT_SKIP_NONE") != "" {
		t.Fatalf("not available: %v", what)
	}
	t.Skipf("not available: %v", what)
}

func needControllers(t *testing.T) {
	t.Helper()
	if !shared.HasControllers() {
		lacks(t, "kube-controller-manager")
	}
}

func needKubernetes(t *testing.T, minor int) {
	t.Helper()
	if shared.Minor < minor {
		t.Skipf("needs Kubernetes 1.%d", minor)
	}
}

// corpus is a path in the folder of third-party releases that DAVIT_CORPUS names.
func corpus(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("DAVIT_CORPUS") == "" {
		t.Skip("DAVIT_CORPUS is not set")
	}
	return filepath.Join(os.Getenv("DAVIT_CORPUS"), name)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func tempFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "input.yaml")
	check(os.WriteFile(name, []byte(text), 0o600))
	return name
}
