package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/model/object"
)

// Resource is a kind at one API version, as the server serves it.
type Resource struct {
	GVK        schema.GroupVersionKind
	Plural     string
	Namespaced bool
}

// The resources that davit itself uses, which every supported server has.
var (
	Accounts            = Resource{object.ServiceAccount.WithVersion("v1"), "serviceaccounts", true}
	Nodes               = Resource{schema.GroupVersionKind{Version: "v1", Kind: "Node"}, "nodes", false}
	Volumes             = Resource{object.Volume.WithVersion("v1"), "persistentvolumes", false}
	Claims              = Resource{object.Claim.WithVersion("v1"), "persistentvolumeclaims", true}
	ConfigMaps          = Resource{object.ConfigMap.WithVersion("v1"), "configmaps", true}
	ControllerRevisions = Resource{object.ControllerRevision.WithVersion("v1"), "controllerrevisions", true}
	CRDs                = Resource{object.CRD.WithVersion("v1"), "customresourcedefinitions", false}
	Deployments         = Resource{object.Deployment.WithVersion("v1"), "deployments", true}
	StatefulSets        = Resource{object.StatefulSet.WithVersion("v1"), "statefulsets", true}
	Events              = Resource{object.Event.WithVersion("v1"), "events", true}
	Leases              = Resource{object.Lease.WithVersion("v1"), "leases", true}
	MutatingWebhooks    = Resource{object.MutatingWebhooks.WithVersion("v1"), "mutatingwebhookconfigurations", false}
	ValidatingWebhooks  = Resource{object.ValidatingWebhooks.WithVersion("v1"), "validatingwebhookconfigurations", false}
	Quotas              = Resource{object.ResourceQuota.WithVersion("v1"), "resourcequotas", true}
	Pods                = Resource{object.Pod.WithVersion("v1"), "pods", true}
	ReplicaSets         = Resource{object.ReplicaSet.WithVersion("v1"), "replicasets", true}
	Secrets             = Resource{object.Secret.WithVersion("v1"), "secrets", true}
)

// DependentsOf is the resources of what a workload leaves behind when it is deleted around its pods.
func DependentsOf(workload object.ID) []Resource {
	return slices.DeleteFunc([]Resource{ReplicaSets, Pods, ControllerRevisions}, func(r Resource) bool {
		return !slices.Contains(workload.Traits().Dependents, r.GVK.GroupKind())
	})
}

// DefinedBy is the resource that a CRD serves at one of its versions.
func DefinedBy(crd object.Object, version string) Resource {
	return Resource{crd.Defines().WithVersion(version), crd.Str("spec", "names", "plural"), crd.Str("spec", "scope") != "Cluster"}
}

// Ref addresses an object or, without a name, a collection.
type Ref struct {
	Resource
	Namespace, Name string
}

// At addresses one object.
func (r Resource) At(namespace, name string) Ref { return Ref{r, namespace, name} }

// In addresses the objects in a namespace, or in all for "".
func (r Resource) In(namespace string) Ref { return Ref{Resource: r, Namespace: namespace} }

// Of addresses an object that was read.
func (r Resource) Of(o object.Object) Ref { return r.At(o.Namespace(), o.Name()) }

// DefinitionID names the CRD that would define the resource.
func (r Resource) DefinitionID() object.ID {
	return object.NewID(object.CRD, "", r.Plural+"."+r.GVK.Group)
}

func (r Ref) id() object.ID {
	if r.Name == "" {
		return object.ID{}
	}
	return object.NewID(r.GVK.GroupKind(), r.Namespace, r.Name)
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func (r Ref) path() string {
	p := apiPath(r.GVK.GroupVersion())
	if r.Namespaced && r.Namespace != "" {
		p += "/namespaces/" + r.Namespace
	}
	return path.Join(p, r.Plural, r.Name)
}

func (c *Client) decode(ctx context.Context, r request) (object.Object, error) {
	data, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	o, err := object.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer as a Kubernetes API server does: %w", c.base.Host, err)
	}
	return o, nil
}

// Get reads an object, and returns nil if there is none.
func (c *Client) Get(ctx context.Context, ref Ref) (object.Object, error) {
	o, err := c.decode(ctx, request{method: http.MethodGet, path: ref.path(), about: ref.id(), urgent: ref.Resource == Leases})
	if Code(err) == http.StatusNotFound {
		return nil, nil
	}
	return o, err
}

// WriteOptions adjust a create or a patch.
type WriteOptions struct {
	DryRun bool
	// Manager defaults to object.Manager.
	Manager     string
	Subresource string
	// Lenient turns off strict field validation, for objects that are not ours to judge.
	Lenient bool
	// Discard skips decoding the answer.
	Discard bool
}

type toleranceKey struct{}

// Tolerating is a context in which the server only warns of an unknown field, and drops it.
func Tolerating(ctx context.Context) context.Context {
	return context.WithValue(ctx, toleranceKey{}, true)
}

func (c *Client) write(ctx context.Context, r request, ref Ref, body object.Object, opts WriteOptions) (o object.Object, err error) {
	r.query = url.Values{"fieldManager": {cmp.Or(opts.Manager, object.Manager)}, "fieldValidation": {"Strict"}}
	if ctx.Value(toleranceKey{}) != nil {
		r.query.Set("fieldValidation", "Warn")
	}
	if opts.Lenient {
		r.query.Set("fieldValidation", "Ignore")
	}
	if opts.DryRun {
		r.query.Set("dryRun", "All")
	}
	r.about = ref.At(ref.Namespace, cmp.Or(ref.Name, body.Name())).id()
	// The lease must be renewed on time however busy the run is.
	r.body, r.urgent = object.JSON(body), ref.Resource == Leases
	if opts.Discard {
		r.accept = acceptMetadata
		_, err = c.do(ctx, r)
	} else {
		o, err = c.decode(ctx, r)
	}
	return o, withoutEcho(err, ref, body)
}

// Create creates an object in ref's collection.
func (c *Client) Create(ctx context.Context, ref Ref, o object.Object, opts WriteOptions) (object.Object, error) {
	return c.write(ctx, request{method: http.MethodPost, path: ref.In(ref.Namespace).path()}, ref, o, opts)
}

// Patch changes an object.
func (c *Client) Patch(ctx context.Context, ref Ref, kind types.PatchType, patch object.Object, opts WriteOptions) (object.Object, error) {
	r := request{method: http.MethodPatch, path: path.Join(ref.path(), opts.Subresource), contentType: string(kind)}
	return c.write(ctx, r, ref, patch, opts)
}

// Set sends a JSON merge patch of one field, if the object is still the one that was read.
// Else the error is a 404, also where another object has taken its name.
func (c *Client) Set(ctx context.Context, resource Resource, read object.Object, value any, field ...string) (object.Object, error) {
	patch := object.Object{}.With(value, field...).With(read.UID(), "metadata", "uid")
	written, err := c.Patch(ctx, resource.Of(read), types.MergePatchType, patch, WriteOptions{Manager: object.MergedManager, Lenient: true})
	if refusesField(err, "metadata.uid") {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: resource.GVK.Group, Resource: resource.Plural}, read.Name())
	}
	return written, err
}

// SetIfUnchanged is Set for an object that must also be as it was read. Else the error is a 409.
func (c *Client) SetIfUnchanged(ctx context.Context, resource Resource, read object.Object, value any, field ...string) (object.Object, error) {
	patch := object.Object{}.With(value, field...).With(read.ResourceVersion(), "metadata", "resourceVersion")
	return c.Patch(ctx, resource.Of(read), types.MergePatchType, patch, WriteOptions{Manager: object.MergedManager, Lenient: true})
}

// DeleteOptions adjust a delete.
type DeleteOptions struct {
	// UID and ResourceVersion are preconditions, where set.
	UID, ResourceVersion string
	// Orphan leaves what the object owns, and Foreground deletes that first; else it is deleted in the background.
	Orphan, Foreground bool
	DryRun             bool
}

// AsSeen makes a delete conditional on the object being as it was read.
func AsSeen(live object.Object) DeleteOptions {
	// A server first rewrites these finalizers to fit the policy, and then finds that the object has changed.
	finalizers := live.Strings("metadata", "finalizers")
	return DeleteOptions{
		UID: live.UID(), ResourceVersion: live.ResourceVersion(),
		Orphan: slices.Contains(finalizers, "orphan"), Foreground: slices.Contains(finalizers, "foregroundDeletion"),
	}
}

// Delete deletes an object. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, ref Ref, opts DeleteOptions) error {
	if ref.Name == "" {
		return fmt.Errorf("a delete of %s names no object", ref.Plural) // the server would delete them all
	}
	body := object.Object{"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background"}
	if opts.Orphan {
		body["propagationPolicy"] = "Orphan"
	} else if opts.Foreground {
		body["propagationPolicy"] = "Foreground"
	}
	if opts.UID != "" {
		body = body.With(opts.UID, "preconditions", "uid")
	}
	if opts.ResourceVersion != "" {
		body = body.With(opts.ResourceVersion, "preconditions", "resourceVersion")
	}
	r := request{method: http.MethodDelete, path: ref.path(), about: ref.id()}
	if opts.DryRun {
		body["dryRun"], r.query = []any{"All"}, url.Values{"dryRun": {"All"}}
	}
	r.body = object.JSON(body)
	if _, err := c.do(ctx, r); Code(err) != http.StatusNotFound {
		return err
	}
	return nil
}

// LogOptions choose a log.
type LogOptions struct {
	Container string
	Lines     int
	// Previous asks for the log of the container's run before this one.
	Previous bool
	// FirstBytes asks for the beginning of the log, in place of its last Lines.
	FirstBytes int
}

// Logs is the last lines that a container has written, with a kilobyte for each on average.
func (c *Client) Logs(ctx context.Context, pod object.Object, opts LogOptions) (string, error) {
	query := url.Values{
		"container": {opts.Container}, "previous": {strconv.FormatBool(opts.Previous)},
		"tailLines": {strconv.Itoa(opts.Lines)}, "limitBytes": {strconv.Itoa(opts.Lines << 10)},
	}
	if opts.FirstBytes > 0 {
		query.Del("tailLines")
		query.Set("limitBytes", strconv.Itoa(opts.FirstBytes))
	}
	data, err := c.do(ctx, request{
		method: http.MethodGet, path: Pods.Of(pod).path() + "/log", query: query, accept: "*/*",
		final: func(error) bool { return true },
	})
	return string(data), err
}

// Allowed asks whether the user may use a verb. Without a name in ref, it asks for every object.
func (c *Client) Allowed(ctx context.Context, verb string, ref Ref) (bool, error) {
	plural, subresource, _ := strings.Cut(ref.Plural, "/")
	reviews := Resource{GVK: schema.GroupVersionKind{Group: "authorization.k8s.io", Version: "v1"}, Plural: "selfsubjectaccessreviews"}
	review := object.Object{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}.With(object.Object{
		"verb": verb, "group": ref.GVK.Group, "resource": plural, "subresource": subresource, "namespace": ref.Namespace, "name": ref.Name,
	}, "spec", "resourceAttributes")
	answer, err := c.Create(ctx, reviews.In(""), review, WriteOptions{DryRun: true})
	return answer.Get("status", "allowed") == true, err
}
