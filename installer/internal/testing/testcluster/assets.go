package testcluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// DefaultVersion is the Kubernetes that tests run on unless KUBE names another.
const DefaultVersion = "1.34.3"

// Version is the Kubernetes version that is asked for.
func Version() string { return cmp.Or(os.Getenv("KUBE"), DefaultVersion) }

// Assets is a folder with etcd, kube-apiserver, kubectl and, unless it comes from setup-envtest,
// kube-controller-manager. It downloads them the first time.
func Assets() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return dir, nil
	}
	dir, err := conda("kube-"+Version(), "kube-apiserver", "kubernetes-server="+Version(), "etcd", "kubernetes-client")
	if !errors.Is(err, ErrNoConda) {
		return dir, err
	}
	minor := Version()[:strings.LastIndex(Version(), ".")]
	setup := exec.Command("go", "run", "sigs.k8s.io/controller-runtime/tools/setup-envtest@latest", "use", minor+".x", "-p", "path")
	setup.Stderr = os.Stderr
	out, err := setup.Output()
	if err != nil {
		return "", fmt.Errorf("no control plane: set KUBEBUILDER_ASSETS or install micromamba, since setup-envtest failed: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// ErrNoConda means that a package is not in the cache, and that nothing is there to install it.
var ErrNoConda = errors.New("none of micromamba, mamba and conda is installed")

// installing keeps parallel tests from filling one folder at once, or running a program that is half there.
var installing sync.Mutex

// conda installs conda-forge packages in the user's cache, unless program is there already, and returns its folder.
func conda(name, program string, packages ...string) (string, error) {
	installing.Lock()
	defer installing.Unlock()
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "davit", name)
	bin := filepath.Join(prefix, "bin")
	if _, err := os.Stat(filepath.Join(bin, program)); err == nil {
		return bin, nil
	}
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		fmt.Fprintf(os.Stderr, "Installing %s in %s\n", strings.Join(packages, " "), prefix)
		args := append([]string{"create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "--override-channels"}, packages...)
		if out, err := exec.Command(tool, args...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", tool, err, out)
		}
		return bin, nil
	}
	return "", ErrNoConda
}

// Helm is the path of a helm of one major version.
func Helm(major int) (string, error) {
	bin, err := conda(fmt.Sprintf("helm%d", major), "helm", fmt.Sprintf("kubernetes-helm=%d.*", major))
	return filepath.Join(bin, "helm"), err
}

// Tool is the path of crane, skopeo or helmfile.
func Tool(program string) (string, error) {
	bin, err := conda(program, program, program)
	return filepath.Join(bin, program), err
}
