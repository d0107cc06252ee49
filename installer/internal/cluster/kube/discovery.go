package kube

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// API is what a server serves.
type API struct {
	// Version is the server's own words, such as "v1.31.4-eks-2d5f260".
	Version string
	// Kinds holds each kind's versions, the preferred one first.
	Kinds map[object.Type][]Resource
	// HasStatus holds the kinds that have the subresource status.
	HasStatus map[object.Type]bool
	// Down holds the groups that are registered but do not answer. Their kinds are unknown, not gone.
	Down map[string]bool
	// DownVersions lists the API versions of those groups that do not answer.
	DownVersions []string
}

// Find is the resource of a kind at one version.
func (a *API) Find(gvk schema.GroupVersionKind) (Resource, bool) {
	for _, r := range a.Kinds[gvk.GroupKind()] {
		if r.GVK == gvk {
			return r, true
		}
	}
	return Resource{}, false
}

// Nearest is the resource of a kind at that version, else at the preferred one.
func (a *API) Nearest(gvk schema.GroupVersionKind) (Resource, bool) {
	if r, ok := a.Find(gvk); ok || len(a.Kinds[gvk.GroupKind()]) == 0 {
		return r, ok
	}
	return a.Kinds[gvk.GroupKind()][0], true
}

// Number is the server's version without a provider's suffix.
func (a *API) Number() *semver.Version {
	v, err := utilversion.ParseGeneric(a.Version)
	if err != nil {
		return semver.New(0, 0, 0, "", "")
	}
	return semver.New(uint64(v.Major()), uint64(v.Minor()), uint64(v.Patch()), "", "")
}

// Discover asks what the server serves: in one round trip, or two before Kubernetes 1.27.
func (c *Client) Discover(ctx context.Context) (*API, error) {
	paths := []string{"/version", "/api", "/apis"}
	answers := make([]object.Object, len(paths))
	err := parallel.Each(len(paths), len(paths), func(i int) (err error) {
		answers[i], err = c.decode(ctx, request{method: http.MethodGet, path: paths[i], accept: acceptAggregated})
		return err
	})
	if Code(err) == http.StatusForbidden {
		return nil, fmt.Errorf("the API server refused the login (%w); check the credentials in your kubeconfig", err)
	} else if err != nil {
		return nil, err
	}
	api := &API{Version: answers[0].Str("gitVersion"), Kinds: map[object.Type][]Resource{}, HasStatus: map[object.Type]bool{}, Down: map[string]bool{}}
	var unread []schema.GroupVersion
	for _, answer := range answers[1:] {
		api.addAggregated(answer)
		for _, version := range answer.Strings("versions") {
			unread = append(unread, schema.GroupVersion{Version: version})
		}
		for _, group := range answer.Maps("groups") {
			for _, v := range group.Maps("versions") {
				unread = append(unread, schema.GroupVersion{Group: group.Str("name"), Version: v.Str("version")})
			}
		}
	}
	return api, c.discoverEach(ctx, api, unread)
}

// add notes a resource with its verbs. OpenShift serves its kind Template twice: as templates, which are stored, and as
// processedtemplates, which only answers a request. Of two such resources, the one that can be read stands for the kind.
func (a *API) add(r Resource, verbs []string) {
	t := r.GVK.GroupKind()
	twin := slices.IndexFunc(a.Kinds[t], func(known Resource) bool { return known.GVK == r.GVK })
	switch {
	case twin < 0:
		a.Kinds[t] = append(a.Kinds[t], r)
	case slices.Contains(verbs, "get"):
		a.Kinds[t][twin] = r
	}
}

func (a *API) noteDown(gv schema.GroupVersion) {
	a.Down[gv.Group], a.DownVersions = true, append(a.DownVersions, gv.String())
}

func (a *API) addAggregated(list object.Object) {
	for _, group := range list.Maps("items") {
		for _, v := range group.Maps("versions") {
			gv := schema.GroupVersion{Group: group.Name(), Version: v.Str("version")}
			if v["freshness"] == "Stale" {
				a.noteDown(gv)
			}
			for _, r := range v.Maps("resources") {
				if kind := r.Str("responseKind", "kind"); kind != "" {
					a.add(Resource{gv.WithKind(kind), r.Str("resource"), r["scope"] == "Namespaced"}, r.Strings("verbs"))
					if slices.ContainsFunc(r.Maps("subresources"), func(sub object.Object) bool { return sub["subresource"] == "status" }) {
						a.HasStatus[gv.WithKind(kind).GroupKind()] = true
					}
				}
			}
		}
	}
}

func (c *Client) discoverEach(ctx context.Context, api *API, versions []schema.GroupVersion) error {
	lists := make([]Read, len(versions))
	_ = parallel.Each(len(versions), InFlight, func(i int) error {
		lists[i].Object, lists[i].Err = c.resourceList(ctx, versions[i])
		return nil
	})
	for i, gv := range versions {
		if lists[i].Err != nil && Code(lists[i].Err) != http.StatusNotFound {
			api.noteDown(gv)
		}
		for _, r := range lists[i].Object.Maps("resources") {
			if !strings.Contains(r.Str("name"), "/") {
				api.add(Resource{gv.WithKind(r.Str("kind")), r.Str("name"), r["namespaced"] == true}, r.Strings("verbs"))
			} else if strings.HasSuffix(r.Str("name"), "/status") {
				api.HasStatus[gv.WithKind(r.Str("kind")).GroupKind()] = true
			}
		}
	}
	return context.Cause(ctx)
}

func (c *Client) resourceList(ctx context.Context, gv schema.GroupVersion) (object.Object, error) {
	return c.decode(ctx, request{
		method: http.MethodGet, path: apiPath(gv),
		final: func(err error) bool { return Code(err) == http.StatusServiceUnavailable },
	})
}

// StoresAt reports whether the server has taken up a version as the one in which it stores r.
func (c *Client) StoresAt(ctx context.Context, r Resource, version string) (bool, error) {
	list, err := c.resourceList(ctx, r.GVK.GroupVersion())
	if Code(err) == http.StatusNotFound {
		return false, nil
	}
	sum := sha256.Sum256([]byte(r.GVK.Group + "/" + version + "/" + r.GVK.Kind))
	return slices.ContainsFunc(list.Maps("resources"), func(served object.Object) bool {
		hash := served.Str("storageVersionHash")
		return served["name"] == r.Plural && (hash == "" || hash == base64.StdEncoding.EncodeToString(sum[:8]))
	}), err
}

// APIVersions lists what is served, both as "apps/v1" and as "apps/v1/Deployment".
func (a *API) APIVersions() []string {
	var served []string
	for t, resources := range a.Kinds {
		for _, r := range resources {
			apiVersion := r.GVK.GroupVersion().String()
			served = append(served, apiVersion, apiVersion+"/"+t.Kind)
		}
	}
	return served
}
