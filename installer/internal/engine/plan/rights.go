package plan

import (
	"github.com/davit/davit/installer/internal/cluster/kube"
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

// recordRights declares writes to the record, each of which reads the Secret again after a conflict.
func (p *Plan) recordRights(r *rights, verbs ...string) {
	secrets := kube.Secrets.In(p.Installation.Namespace)
	r.need(secrets, verbs...)
	r.mayUse(secrets, "get", "patch")
}

// installationRights declares what an operation on the installation as a whole sends.
func (p *Plan) installationRights(action Action) []Right {
	var r rights
	lease := kube.Leases.At(p.Installation.Namespace, p.Installation.LeaseName())
	switch action {
	case TakeLease:
		r.need(lease, "create", "get", "patch")
		r.mayUse(kube.Secrets.In(p.Installation.Namespace), "list")
	case OpenRevision:
		p.recordRights(&r, "create")
		r.mayUse(kube.Secrets.In(p.Installation.Namespace), "delete")
	case CloseRevision:
		p.recordRights(&r, "create", "patch", "delete", "list")
	case EraseRecord:
		p.recordRights(&r, "delete", "list")
		if p.ErasesPartner() {
			r.need(kube.Secrets.In(p.Partner.Installation.Namespace), "delete", "list", "get")
		}
	case ReleaseLease:
		r.need(lease, "get", "delete")
	default:
	}
	return r
}

// RightsFor declares what an action sends for one step.
func (p *Plan) RightsFor(action Action, s *Step) []Right {
	var r rights
	// Any action may have to read its object again, which needs no more than planning did.
	r.mayUse(s.Ref(), "get")
	switch action {
	case CreateHome:
		r.need(s.Ref(), "create")
	case Write:
		p.writeRights(&r, s)
	case RunHook:
		p.hookRights(&r, s)
	case DropHook:
		r.need(s.Ref(), "delete")
	case Remove:
		p.removalRights(&r, s)
	case RewriteObjects, DropVersions:
		migrationRights(&r, s)
	case Unstick:
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list", "delete")
	case AwaitSuccessors:
		dependentRights(&r, s, "list")
		waitRights(&r, s)
	case FinishReplacement:
		p.finishRights(&r, s)
	case AwaitReady:
		waitRights(&r, s)
	case AwaitFinalizers:
		r.mayUse(s.Ref(), "list")
	case AwaitPodsGone:
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	default:
	}
	return r
}

func (p *Plan) writeRights(r *rights, s *Step) {
	switch s.Verb {
	case Created:
		r.need(s.Ref(), "create")
	case Updated, Adopted:
		r.need(s.Ref(), "patch")
	case Replaced:
		p.replacementRights(r, s)
	default:
	}
	// Deciding again may take a dry run of the base.
	*r = append(*r, Right{Verb: "create", Group: s.ID.Group, Resource: s.Resource.Plural, Namespace: s.ID.Namespace, Optional: true, DryRun: true})
	if definition := p.DefinitionStep(s.ID.Type()); definition != nil {
		r.mayUse(definition.Ref(), "get")
	}
	if s.ID.Traits().RunsToCompletion {
		p.recordRights(r, "patch")
	}
	if s.Journal != nil {
		p.recordRights(r, "delete")
	}
	if s.ID.Traits().OrdersPods {
		r.mayUse(kube.Claims.In(s.ID.Namespace), "list")
	}
}

func (p *Plan) replacementRights(r *rights, s *Step) {
	r.need(s.Ref(), "delete", "create")
	p.recordRights(r, "create", "delete")
	dependentRights(r, s, "list", "patch")
	if s.ID.Traits().RunsToCompletion {
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	}
	if !s.Interrupted() && !s.OrphansPods() {
		p.releaseRights(r, s)
	}
}

func (p *Plan) finishRights(r *rights, s *Step) {
	p.recordRights(r, "delete")
	if s.ID.Traits().Overlaps {
		dependentRights(r, s, "list", "delete")
	} else {
		dependentRights(r, s, "list", "patch")
	}
	if s.RollsInOrder() {
		r.needIf(s.Live != nil && addsClaims(s.Live, s.Result.Merged), kube.Pods.In(s.ID.Namespace), "delete")
	}
}

func (p *Plan) hookRights(r *rights, s *Step) {
	if !s.Runs() {
		p.writeRights(r, s)
		r.mayUse(s.Ref(), "create", "patch")
		return
	}
	r.needIf(s.Writes(), s.Ref(), "create")
	r.needIf(s.Verb == Replaced || s.Writes() && p.runsEarlier(s), s.Ref(), "delete")
	r.needIf(s.OwedTimeToLive() != nil, s.Ref(), "patch")
	if s.Hook != object.Test {
		p.recordRights(r, "patch")
	}
	waitRights(r, s)
	for _, doomed := range p.GoAfterFailureOf(s) {
		r.mayUse(doomed.Ref(), "get", "delete")
	}
}

func (p *Plan) removalRights(r *rights, s *Step) {
	if s.NewOwner != "" {
		r.need(s.Ref(), "patch")
	}
	if s.ID.Traits().HoldsKeys {
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	}
	if p.Recounts(s) {
		r.mayUse(kube.Secrets.In(""), "list", "get")
		r.mayUse(kube.Claims.In(s.ID.Name), "list")
		r.mayUse(kube.DefinedBy(s.Live, "").In(""), "list")
	}
	if s.Verb == Deleted {
		r.need(s.Ref(), "delete")
		p.releaseRights(r, s)
	}
	if s.Journal != nil {
		p.recordRights(r, "delete")
		dependentRights(r, s, "list", "patch", "delete")
	}
}

// releaseRights declares what it takes to keep the garbage collector from deleting data along with an object.
func (p *Plan) releaseRights(r *rights, s *Step) {
	if p.Request.Purge {
		return
	}
	claims := kube.Claims.In(s.ID.Namespace)
	seenByController := s.Live.Int("status", "observedGeneration") > 0
	r.needIf(s.Live.DeletesClaims(), claims, "list")
	r.needIf(s.OwnsClaims, claims, "patch")
	r.mayUse(claims, "get")
	if s.Live.DeletesClaims() {
		r.needIf(seenByController, s.Ref(), "patch")
	}
	for _, dependent := range p.DroppedDependents(s.Live) {
		r.needIf(dependent.Verb == LeftInPlace, dependent.Ref(), "patch")
		r.mayUse(dependent.Ref(), "get")
	}
}

func migrationRights(r *rights, s *Step) {
	status := s.Ref()
	status.Plural += "/status"
	r.need(kube.DefinedBy(s.Live, "").In(""), "list", "patch")
	r.need(status, "patch")
	r.need(s.Ref(), "patch")
}

func dependentRights(r *rights, s *Step, verbs ...string) {
	for _, resource := range kube.DependentsOf(s.ID) {
		r.need(resource.In(s.ID.Namespace), verbs...)
	}
}

// waitRights declares the reads of a wait, and of explaining why it failed.
func waitRights(r *rights, s *Step) {
	logs := kube.Pods.In(s.ID.Namespace)
	logs.Plural += "/log"
	r.mayUse(s.Ref(), "list")
	r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
	r.mayUse(kube.Events.In(s.ID.Namespace), "list")
	r.mayUse(logs, "get")
	r.mayUse(kube.Secrets.In(s.ID.Namespace), "get", "list")
}

// ExemptionRights declares what it takes to add an exemption to a webhook configuration, and to remove it.
func ExemptionRights(configuration kube.Ref) []Right {
	var r rights
	r.mayUse(configuration, "get", "patch")
	return r
}

// ProbeRights declares the dry run of one of a workload's pods.
func ProbeRights(s *Step) []Right {
	return []Right{{Verb: "create", Resource: kube.Pods.Plural, Namespace: s.ID.Namespace, Optional: true, DryRun: true}}
}
