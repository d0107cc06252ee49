package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/davit/davit/installer/internal/artifact/pack"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// runPacked runs a command as a process of its own. It reaches the server through a relay, so that
// config's wrappers see every request.
func (a *app) runPacked(config *rest.Config, command string) outcome {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host)))
	proxy.Transport, proxy.ErrorLog = must(rest.TransportFor(config)), log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	relay := httptest.NewServer(proxy)
	defer relay.Close()

	dir := must(os.MkdirTemp("", "davit-packed-"))
	defer os.RemoveAll(dir)
	relayed := *a
	relayed.cluster = &testcluster.Cluster{Kubeconfig: filepath.Join(dir, "kubeconfig")}
	check(clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"relay": {Server: relay.URL}},
		Contexts:       map[string]*api.Context{"relay": {Cluster: "relay"}},
		CurrentContext: "relay",
	}, relayed.cluster.Kubeconfig))
	program := filepath.Join(dir, "app")
	a.packUnlinted(program)
	return relayed.program(program, strings.Fields(command)...)
}

// packUnlinted also packs the faulty bundles that 'davit pack' refuses.
func (a *app) packUnlinted(name string) {
	davit := must(os.Open(filepath.Join(must(programs()), "davit")))
	defer davit.Close()
	// A process forked while the file is open for writing would keep it from being executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out := must(os.OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o700))
	check(pack.Write(out, must(pack.Base(davit)), a.files, must(must(bundle.Load(a.files)).Paths()), nil))
	check(out.Close())
}
