package kube

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"os/user"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file finds out who is asking, and of which cluster.

// User is the name by which the server knows us. A server before Kubernetes 1.27 cannot tell, and then it is the local account.
func (c *Client) User(ctx context.Context, api *API) string {
	resource, served := api.Nearest(schema.GroupVersionKind{Group: "authentication.k8s.io", Version: "v1", Kind: "SelfSubjectReview"})
	if !served {
		return LocalUser()
	}
	review := object.Object{}
	review["apiVersion"], review["kind"] = resource.GVK.ToAPIVersionAndKind()
	answer, _ := c.Create(ctx, resource.In(""), review, WriteOptions{DryRun: true}) // no run depends on it
	return cmp.Or(answer.Str("status", "userInfo", "username"), LocalUser())
}

// LocalUser is the account that runs this program, and its host.
func LocalUser() string {
	host, _ := os.Hostname()
	if account, err := user.Current(); err == nil {
		return account.Username + "@" + host
	}
	return host
}

// Server is the address of the API server, without any login in it.
func (c *Client) Server() string {
	return c.base.Scheme + "://" + c.base.Host + strings.TrimSuffix(c.base.Path, "/")
}

// ClusterID is the UID of kube-system, which lasts as long as the cluster. It is "" for a user who may not read it.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	namespace, err := c.Get(ctx, Resource{GVK: object.Namespace.WithVersion("v1"), Plural: "namespaces"}.At("", "kube-system"))
	if Code(err) == http.StatusForbidden {
		return "", nil
	}
	return namespace.UID(), err
}

type impersonationKey struct{}

// As is a context whose requests are made as another user.
func As(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, impersonationKey{}, user)
}
