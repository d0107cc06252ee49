package kube

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// withoutAggregation asks as a server before Kubernetes 1.27 would understand it.
func withoutAggregation(_ int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/json")
	return server.RoundTrip(r)
}

func discover(t *testing.T, intercept interceptor) *API {
	t.Helper()
	c, _ := connect(t, intercept)
	api, err := c.Discover(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestDiscoveryFindsKindsInBothFormats(t *testing.T) {
	for name, intercept := range map[string]interceptor{"aggregated": nil, "group by group": withoutAggregation} {
		t.Run(name, func(t *testing.T) {
			api := discover(t, intercept)
			if int(api.Number().Minor()) != cluster.Minor || len(api.Down) > 0 {
				t.Errorf("version %s, groups down %v", api.Version, api.Down)
			}
			for _, want := range []Resource{Pods, namespaces, CRDs, Leases} {
				// Before Kubernetes 1.22, CRDs and Leases are also served as v1beta1.
				got := slices.DeleteFunc(slices.Clone(api.Kinds[want.GVK.GroupKind()]), func(r Resource) bool { return r.GVK.Version == "v1beta1" })
				if len(got) != 1 || got[0] != want {
					t.Errorf("got %v, want only %v", got, want)
				}
			}
			unserved := schema.GroupVersionKind{Group: "apps", Version: "v9", Kind: "ReplicaSet"}
			if got, found := api.Find(unserved); found {
				t.Errorf("found %v", got)
			}
			if got, _ := api.Nearest(unserved); got != ReplicaSets {
				t.Errorf("the nearest is %v", got)
			}
		})
	}
}

func TestAGroupThatDoesNotAnswerIsDownAndNotGone(t *testing.T) {
	api := discover(t, func(n int, r *http.Request, server http.RoundTripper) (*http.Response, error) {
		switch r.URL.Path {
		case "/apis/apps/v1":
			return refusal(http.StatusServiceUnavailable, "unavailable")
		case "/apis/batch/v1":
			return refusal(http.StatusNotFound, "not found")
		}
		return withoutAggregation(n, r, server)
	})
	if _, found := api.Find(Leases.GVK); !found || !api.Down["apps"] || len(api.Down) != 1 {
		t.Errorf("Leases found: %t; groups down: %v", found, api.Down)
	}
}

func TestDiscoveryExplainsARefusedLogin(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		c, _ := connect(t, func(int, *http.Request, http.RoundTripper) (*http.Response, error) { return refusal(code, "no") })
		if _, err := c.Discover(t.Context()); err == nil || !strings.Contains(err.Error(), "refused the login") {
			t.Errorf("%d: got %v", code, err)
		}
	}
}
