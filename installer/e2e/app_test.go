package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/cli"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

// app is an installer, and a namespace of its own to run it in.
type app struct {
	t       *testing.T
	cluster *testcluster.Cluster
	config  *rest.Config
	ns      string
	files   fstest.MapFS
	stdin   string
	// intercept, if set, stands between the installer and the server.
	intercept interceptor
	// listen, if set, is told how each command has gone.
	listen func(outcome)
}

type interceptor func(req *http.Request, next http.RoundTripper) (*http.Response, error)

var namespaces atomic.Int64

// newApp makes a bundle whose versions 1.0.0, 2.0.0 and so on hold these manifests. In them, and in
// all that the helpers are given, NS stands for the test's namespace.
func newApp(t *testing.T, versions ...string) *app {
	a := &app{t: t, ns: fmt.Sprintf("t%d", namespaces.Add(1)), files: fstest.MapFS{}}
	a.file("manifests/bundle.yaml", "name: app\nnamespace: NS\n")
	for i, text := range versions {
		a.file(fmt.Sprintf("manifests/%d.0.0/all.yaml.tmpl", i+1), text)
	}
	t.Cleanup(a.tidyUp)
	return a.on(shared)
}

// tidyUp deletes what would slow down later tests: the server pays for each CRD, and a purge reads every record.
func (a *app) tidyUp() {
	ctx, client := context.Background(), clientOf(shared)
	_ = client.Delete(ctx, kube.CRDs.At("", a.expand("widgets.NS.example.com")), kube.DeleteOptions{})
	records, _ := client.List(ctx, kube.Secrets.In(a.ns), kube.ListOptions{Labels: object.RecordLabel, MetadataOnly: true})
	for _, secret := range records {
		_ = client.Delete(ctx, kube.Secrets.Of(secret), kube.DeleteOptions{})
	}
}

func (a *app) on(cluster *testcluster.Cluster) *app {
	a.cluster, a.config = cluster, cluster.Config
	return a
}

var placeholder = regexp.MustCompile(`\bNS\b`)

func (a *app) expand(text string) string { return placeholder.ReplaceAllString(text, a.ns) }

func (a *app) file(name, text string) { a.files[name] = &fstest.MapFile{Data: []byte(a.expand(text))} }

// outcome is how a command went.
type outcome struct {
	t           *testing.T
	command     string
	out, errOut string
	status      int
	requests    []string
	writes      []string
}

func isWrite(req *http.Request) bool {
	return req.Method != http.MethodGet && req.URL.Query().Get("dryRun") == ""
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// othersCopies is the warning of other tests' installations, which all have one name.
var othersCopies = regexp.MustCompile(`Warning: app is installed in namespace .*\n.*\n`)

// run runs one of the installer's commands, and notes its requests.
func (a *app) run(command string) outcome {
	var requests, writes []string
	var mu sync.Mutex
	config, intercept := rest.CopyConfig(a.config), a.intercept
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			mu.Lock()
			requests = append(requests, req.Method+" "+req.URL.Path)
			if isWrite(req) {
				writes = append(writes, req.Method+" "+req.URL.Path)
			}
			mu.Unlock()
			if undeclared(req) {
				a.t.Errorf("%s: no operation declares %s %s", command, req.Method, req.URL.RequestURI())
			}
			if intercept != nil {
				return intercept(req, next)
			}
			return next.RoundTrip(req)
		})
	})
	run := a.runInProcess
	if os.Getenv("DAVIT_PACKED") != "" {
		run = a.runPacked
	}
	o := run(config, a.expand(command))
	mu.Lock()
	defer mu.Unlock()
	o.requests, o.writes, o.errOut = requests, writes, othersCopies.ReplaceAllString(o.errOut, "")
	if a.listen != nil {
		a.listen(o)
	}
	return o
}

func (a *app) runInProcess(config *rest.Config, command string) outcome {
	var out, errOut strings.Builder
	root := cli.New(must(installer.Load(a.files)), cli.Options{
		RESTConfig: func() (*rest.Config, error) { return config, nil }, In: strings.NewReader(a.stdin), Out: &out, ErrOut: &errOut,
	})
	root.SetArgs(strings.Fields(command))
	root.SetErr(&errOut)
	err := root.ExecuteContext(a.t.Context())
	return outcome{t: a.t, command: command, out: out.String(), errOut: errOut.String(), status: cli.ExitCode(err)}
}

func (o outcome) fatalf(format string, args ...any) {
	o.t.Helper()
	o.t.Fatalf("%s: %s\nstatus %d\n%s%s", o.command, fmt.Sprintf(format, args...), o.status, o.out, o.errOut)
}

func (o outcome) exits(status int) outcome {
	o.t.Helper()
	if o.status != status {
		o.fatalf("want status %d", status)
	}
	return o
}

func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.out+o.errOut, text) {
			o.fatalf("want %q", text)
		}
	}
	return o
}

func (o outcome) omits(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.out+o.errOut, text) {
			o.fatalf("do not want %q", text)
		}
	}
	return o
}

func (o outcome) readOnly() outcome {
	o.t.Helper()
	if len(o.writes) > 0 {
		o.fatalf("wrote %q", o.writes)
	}
	return o
}

func (o outcome) allUpToDate() outcome {
	o.t.Helper()
	for line := range strings.Lines(o.out) {
		isDetail := strings.HasPrefix(line, "  kept ") || strings.HasPrefix(line, "  namespace: ")
		if !strings.HasSuffix(line, "' up-to-date\n") && !isDetail {
			o.fatalf("not up to date: %s", line)
		}
	}
	return o.exits(0).says("up-to-date")
}

func (o outcome) decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.out), into); err != nil {
		o.fatalf("%v", err)
	}
}

func (a *app) ok(command string) outcome {
	a.t.Helper()
	return a.run(command).exits(0)
}

// refused runs a command that must stop before its first write.
func (a *app) refused(command string, texts ...string) outcome {
	a.t.Helper()
	return a.run(command).exits(1).readOnly().says(texts...)
}

// install brings the app to a version, and sees that a rerun then writes nothing.
func (a *app) install(version int, flags ...string) outcome {
	a.t.Helper()
	command := fmt.Sprintf("install --upgrade --timeout 90s --version %d.0.0", version)
	o := a.ok(command + " " + strings.Join(flags, " "))
	if i := slices.IndexFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--scope ") }); i >= 0 {
		command += " " + flags[i]
	}
	a.run(command).allUpToDate().readOnly()
	return o
}

// program runs a real executable against the app's cluster.
func (a *app) program(name string, args ...string) outcome {
	cmd := a.command(name, args...)
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		a.t.Fatal(err)
	}
	return outcome{t: a.t, command: cmd.String(), out: out.String(), errOut: errOut.String(), status: cmd.ProcessState.ExitCode()}
}

func (a *app) command(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(must(programs()), name)
	}
	cmd := exec.CommandContext(a.t.Context(), name)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, a.expand(arg))
	}
	cmd.Env, cmd.Stdin = append(os.Environ(), "KUBECONFIG="+a.cluster.Kubeconfig, "HOME="+a.t.TempDir()), strings.NewReader(a.stdin)
	// Helm 4 waits in vain for a streamed list from a server that is too old to refuse one.
	cmd.Env = append(cmd.Env, "KUBE_FEATURE_WatchListClient=false")
	return cmd
}

// folder writes the app's bundle to disk.
func (a *app) folder() string {
	dir := a.t.TempDir()
	check(os.CopyFS(dir, a.files))
	return dir
}

// pack makes the app's bundle an executable.
func (a *app) pack(flags ...string) string {
	a.t.Helper()
	dir := a.folder()
	file := filepath.Join(dir, "installer")
	a.program("davit", append([]string{"pack", dir, "-o", file}, flags...)...).exits(0)
	return file
}
