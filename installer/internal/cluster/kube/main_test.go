package kube

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

var cluster *testcluster.Cluster

var (
	configMaps = Resource{schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, "configmaps", true}
	namespaces = Resource{schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, "namespaces", false}
)

func TestMain(m *testing.M) {
	var err error
	if cluster, err = testcluster.Start(testcluster.Options{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

// interceptor answers the nth request, counted from 1, itself or through the server.
type interceptor func(n int, r *http.Request, server http.RoundTripper) (*http.Response, error)

// wire stands between a client and the API server, and keeps what passes.
type wire struct {
	server    http.RoundTripper
	intercept interceptor

	mu       sync.Mutex
	requests []*http.Request
	warnings []string
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	w.mu.Lock()
	w.requests = append(w.requests, r)
	n := len(w.requests)
	w.mu.Unlock()
	if w.intercept == nil {
		return w.server.RoundTrip(r)
	}
	return w.intercept(n, r, w.server)
}

func (w *wire) warn(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warnings = append(w.warnings, text)
}

// sent counts the lists and all other requests.
func (w *wire) sent() (lists, others int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	others = len(slices.DeleteFunc(slices.Clone(w.requests), isList))
	return len(w.requests) - others, others
}

func isList(r *http.Request) bool { return r.URL.Query().Has("limit") }

// connect makes an administrator's client. With a nil interceptor, every request goes through.
func connect(t *testing.T, intercept interceptor) (*Client, *wire) {
	t.Helper()
	w, config := &wire{intercept: intercept}, rest.CopyConfig(cluster.Config)
	config.Wrap(func(server http.RoundTripper) http.RoundTripper {
		w.server = server
		return w
	})
	c, err := New(config, w.warn)
	if err != nil {
		t.Fatal(err)
	}
	return c, w
}

// refusal is the answer of a server that turns a request down.
func refusal(code int, message string) (*http.Response, error) {
	status := object.JSON(object.Object{"apiVersion": "v1", "kind": "Status", "message": message})
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(string(status)))}, nil
}

func named(r Resource, name string) object.Object {
	return object.Object{"apiVersion": r.GVK.GroupVersion().String(), "kind": r.GVK.Kind}.With(name, "metadata", "name")
}

// newNamespace makes a namespace that holds n ConfigMaps, and returns them in the order of their names.
func newNamespace(t *testing.T, n int) (string, []Ref) {
	t.Helper()
	c, _ := connect(t, nil)
	created, err := c.Create(t.Context(), namespaces.In(""), named(namespaces, "").With("test-", "metadata", "generateName"), WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	refs := make([]Ref, n)
	err = parallel.Each(n, InFlight, func(i int) error {
		refs[i] = configMaps.At(created.Name(), fmt.Sprintf("c%03d", i))
		_, err := c.Create(t.Context(), refs[i], named(configMaps, refs[i].Name), WriteOptions{})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return created.Name(), refs
}

func mustGet(t *testing.T, c *Client, ref Ref) object.Object {
	t.Helper()
	o, err := c.Get(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	return o
}
