package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// webhook is a server that the API server calls.
type webhook struct {
	// clientConfig is the fields that address it.
	clientConfig string
	caBundle     string
	down         atomic.Bool
}

// serveWebhook answers admission and conversion reviews.
func serveWebhook(t *testing.T, answer func(request object.Object) object.Object) *webhook {
	w := &webhook{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		review, err := object.Decode(must(io.ReadAll(req.Body)))
		if err != nil || w.down.Load() {
			http.Error(rw, "down", http.StatusBadGateway)
			return
		}
		response := answer(review.Map("request")).With(review.Get("request", "uid"), "uid")
		rw.Header().Set("Content-Type", "application/json")
		_, _ = rw.Write(object.JSON(review.With(nil, "request").With(response, "response")))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	w.caBundle = base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	w.clientConfig = fmt.Sprintf(`url: "%s", caBundle: %s`, server.URL, w.caBundle)
	return w
}

func allow(object.Object) object.Object { return object.Object{"allowed": true} }

// awaitAdmission waits until a dry run of the manifest shows that a webhook or policy is in force.
func (a *app) awaitAdmission(manifest string, inForce func(answer object.Object, err error) bool) {
	a.t.Helper()
	o := a.parse(manifest).With("probe", "metadata", "name")
	eventually(a.t, "admission in force", func() bool {
		return inForce(a.client().Create(a.t.Context(), a.resource(o.Str("kind")).In(a.ns), o, kube.WriteOptions{DryRun: true}))
	})
}

func refuses(_ object.Object, err error) bool { return err != nil }
