package op

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// Right is a verb on a resource, as RBAC sees it.
type Right struct {
	Verb, Group, Resource string
	// Namespace and Name are "" for any.
	Namespace, Name string
	// Optional marks a right that the operation uses only if things go a certain way, or can do without.
	Optional bool
	// DryRun marks a right that is used for dry runs alone.
	DryRun bool
}

// rights collects what an operation declares.
type rights []Right

// rightsOn begins with the right to read some objects again, which needs no more than planning did.
func rightsOn(steps ...*decide.Step) rights {
	var r rights
	for _, s := range steps {
		r.mayUse(s.Ref(), "get")
	}
	return r
}

func (r *rights) need(ref kube.Ref, verbs ...string)   { r.needIf(true, ref, verbs...) }
func (r *rights) mayUse(ref kube.Ref, verbs ...string) { r.needIf(false, ref, verbs...) }

// needIf declares rights that are optional unless the condition holds.
func (r *rights) needIf(required bool, ref kube.Ref, verbs ...string) {
	if ref.Plural == "" {
		return // nothing serves the kind, which is a finding of its own
	}
	for _, verb := range verbs {
		right := Right{Verb: verb, Group: ref.GVK.Group, Resource: ref.Plural, Namespace: ref.Namespace, Name: ref.Name, Optional: !required}
		if verb == "create" || verb == "list" {
			right.Name = "" // a role cannot grant these by name
		}
		if !ref.Namespaced {
			right.Namespace = ""
		}
		// A request for a namespace counts as made inside it, so a role there can grant it.
		if ref.GVK.GroupKind() == object.Namespace {
			right.Namespace = right.Name
		}
		*r = append(*r, right)
	}
}

// onAnything declares reads whose kinds cannot be known beforehand.
func (r *rights) onAnything(verbs ...string) {
	for _, verb := range verbs {
		*r = append(*r, Right{Verb: verb, Group: "*", Resource: "*", Optional: true})
	}
}

// mayTry declares the dry run of a creation.
func (r *rights) mayTry(collection kube.Ref) {
	*r = append(*r, Right{Verb: "create", Group: collection.GVK.Group, Resource: collection.Plural, Namespace: collection.Namespace, Optional: true, DryRun: true})
}

// onRecord declares writes to the record, each of which reads the Secret again after a conflict.
func (r *rights) onRecord(own record.Installation, verbs ...string) {
	secrets := kube.Secrets.In(own.Namespace)
	r.need(secrets, verbs...)
	r.mayUse(secrets, "get", "patch")
}

// onDependents declares the use of what a workload leaves behind when it is replaced.
func (r *rights) onDependents(s *decide.Step, verbs ...string) {
	for _, resource := range kube.DependentsOf(s.ID) {
		r.need(resource.In(s.ID.Namespace), verbs...)
	}
}

// Each request of a run carries, in its context, the rights that its operation declares. The
// end-to-end tests compare the two, which is what keeps the permissions check true.
type declaredKey struct{}

// Declare is a context for the requests that some rights cover.
func Declare(ctx context.Context, declared []Right) context.Context {
	return context.WithValue(ctx, declaredKey{}, declared)
}

// declareAlso adds the rights of a decision that was made anew.
func declareAlso(ctx context.Context, more []Right) context.Context {
	declared, _ := Declared(ctx)
	return Declare(ctx, slices.Concat(declared, more))
}

// Declared is the rights of the operation that sends a request. isOfRun is false for a request that no run sends.
func Declared(ctx context.Context) (declared []Right, isOfRun bool) {
	declared, isOfRun = ctx.Value(declaredKey{}).([]Right)
	return declared, isOfRun
}
