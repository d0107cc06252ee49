package record

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/testing/testcluster"
)

var cluster *testcluster.Cluster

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

// fixture is the record of one test, in a namespace of its own.
type fixture struct {
	*Store
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	f := fixture{t: t}
	client := f.connect(nil)
	namespaces := kube.Resource{GVK: object.Namespace.WithVersion("v1"), Plural: "namespaces"}
	namespace := object.Object{"apiVersion": "v1", "kind": "Namespace"}.With("test-", "metadata", "generateName")
	created, err := client.Create(t.Context(), namespaces.In(""), namespace, kube.WriteOptions{})
	f.check(err)
	f.Store = NewStore(client, Installation{created.Name(), "shop"})
	return f
}

func (f fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) connect(wrap func(http.RoundTripper) http.RoundTripper) *kube.Client {
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(wrap)
	client, err := kube.New(config, func(string) {})
	f.check(err)
	return client
}

func (f fixture) save(r Revision) Revision {
	f.t.Helper()
	saved, err := f.Save(f.t.Context(), r)
	f.check(err)
	return saved
}

func (f fixture) load() *History {
	f.t.Helper()
	h, err := f.Load(f.t.Context())
	f.check(err)
	return h
}

func (f fixture) secrets() []object.Object {
	f.t.Helper()
	secrets, err := f.client.List(f.t.Context(), kube.Secrets.In(f.Namespace), kube.ListOptions{MetadataOnly: true})
	f.check(err)
	return secrets
}

func (f fixture) wantSecrets(want ...string) {
	f.t.Helper()
	var got []string
	for _, secret := range f.secrets() {
		got = append(got, secret.Name())
	}
	if strings.Join(got, " ") != strings.Join(want, " ") {
		f.t.Errorf("got Secrets %v, want %v", got, want)
	}
}

// set changes a field of a Secret, as someone else would.
func (f fixture) set(name, value string, field ...string) {
	f.t.Helper()
	secret, err := f.client.Get(f.t.Context(), kube.Secrets.At(f.Namespace, name))
	f.check(err)
	if field[0] == "data" {
		value = base64.StdEncoding.EncodeToString([]byte(value))
	}
	_, err = f.client.Set(f.t.Context(), kube.Secrets, secret, value, field...)
	f.check(err)
}

func configMap(name, value string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": "ConfigMap"}.With(name, "metadata", "name").With(value, "data", "k")
}

func revision(number int, status Status, value string) Revision {
	return Revision{
		Summary: Summary{Number: number, Version: "1.0.0", Action: Upgrade, Status: status},
		Content: &Content{Entries: []Entry{{Manifest: configMap("settings", value)}}},
	}
}

// noise is a text that does not compress to less than size bytes.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return base64.StdEncoding.EncodeToString(data)
}
