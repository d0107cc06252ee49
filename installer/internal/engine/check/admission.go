package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// admission tries every write as a dry run.
func (c checker) admission(ctx context.Context) ([]finding.Finding, error) {
	found, err := c.eachStep(func(s *plan.Step) ([]finding.Finding, error) {
		if s.Kind == decide.Provided {
			return c.judgeProvided(s), nil
		}
		if !s.Writes() || othersToReport(s) {
			return nil, nil
		}
		if f, impossible := impossibleChange(s); impossible {
			return []finding.Finding{f}, nil
		}
		refusal := c.tryStep(ctx, s)
		if refusal == nil || c.cured(s, refusal) {
			return nil, nil
		}
		if _, isLocal := errors.AsType[localRefusal](refusal); !isLocal && kube.Code(refusal) == 0 {
			return nil, refusal // the server has not answered
		}
		return []finding.Finding{c.refused(s, refusal)}, nil
	})
	return append(found, c.nodePortClashes()...), err
}

// othersToReport reports whether a step cannot be tried, for a reason that stops the run anyway or ends before its turn.
func othersToReport(s *plan.Step) bool {
	unserved := s.Resource.Plural == ""
	unsettled := s.Reason == decide.NotOurs || len(s.Result.Conflicts) > 0
	return unserved || unsettled || s.Unread != nil
}

func impossibleChange(s *plan.Step) (finding.Finding, bool) {
	paused := s.Result.Merged.Get("spec", "paused") == true
	switch {
	case s.Change.Way == object.Never:
		return finding.Finding{
			Code: code.Immutable, Object: s.ID, Cause: s.Change.Field + " is immutable, and replacing the object would lose its data",
			Remedy: fmt.Sprintf("keep the live value with values or %s, or move the data and delete the object yourself", option.Patches),
		}, true
	case s.Change.Way == object.Overlap && paused && s.Live.Int("status", "readyReplicas") > 0:
		return finding.Finding{
			Code: code.Paused, Object: s.ID, Cause: "is paused, so its replacement would start no pods", Remedy: "resume it with 'kubectl rollout resume'",
		}, true
	}
	return finding.Finding{}, false
}

// replacements is the part of admission that cannot be skipped: an object is deleted only for a successor that the server accepts.
func (c checker) replacements(ctx context.Context) ([]finding.Finding, error) {
	return c.eachStep(func(s *plan.Step) ([]finding.Finding, error) {
		if s.Action != decide.Replace || s.Want == decide.Executed || s.Interrupted() {
			return nil, nil
		}
		if refusal := c.dryRun(ctx, s); refusal != nil && !c.cured(s, refusal) {
			f := c.refused(s, refusal)
			f.Cause = "its replacement is refused: " + f.Cause
			return []finding.Finding{f}, nil
		}
		return nil, nil
	})
}

// localRefusal is a refusal found without the server.
type localRefusal string

func (r localRefusal) Error() string { return string(r) }

// maxObjectSize is what etcd stores by default. A dry run does not reach etcd.
const maxObjectSize = 1536 << 10

// storedSize is that of an object's JSON, or the least that a built-in kind takes in protobuf, which escapes nothing.
func storedSize(o object.Object) int {
	if o.Traits().Custom || o.Type() == object.CRD {
		return len(object.JSON(o))
	}
	size := 0
	for at, value := range o.Leaves() {
		text, _ := value.(string)
		if strings.HasPrefix(at.Path, "/binaryData/") || o.Traits().HoldsSecrets && strings.HasPrefix(at.Path, "/data/") {
			text = object.Unbase64(text)
		}
		size += len(text)
	}
	return size
}

func (c checker) tryStep(ctx context.Context, s *plan.Step) error {
	if s.Live != nil && (s.Action == decide.Delete || s.Action == decide.Replace) {
		if err := c.client.Delete(ctx, s.Ref(), kube.DeleteOptions{DryRun: true}); err != nil {
			return err
		}
	}
	if s.IsDropped() {
		return nil
	}
	size := len(object.JSON(s.Result.Merged))
	if size > maxObjectSize && storedSize(s.Result.Merged) > maxObjectSize {
		return localRefusal("it is larger than the 1.5 MiB that a cluster stores")
	}
	if c.excerptPasses(ctx, s, size) {
		return nil
	}
	if def := c.DefinitionOf(s.ID.Type()); def != nil && def.Writes() {
		return c.tryUnderPlannedSchema(ctx, s, def)
	}
	return c.dryRun(ctx, s)
}

func (c checker) dryRun(ctx context.Context, s *plan.Step) error {
	if s.Action == decide.Update || s.Action == decide.Adopt {
		patch := c.Decider.Patch(&s.Step, "")
		_, err := c.client.Patch(ctx, s.Ref(), patch.Type, patch.Body, kube.WriteOptions{DryRun: true, Discard: true, Manager: s.Manager()})
		return err
	}
	created := withoutOwnNodePorts(c.Decider.Creation(&s.Step), s.Live)
	if s.ID.Traits().RoutesToPods {
		for _, predecessor := range c.Predecessors(s) {
			created = withoutOwnNodePorts(created, predecessor)
		}
	}
	return c.tryCreation(ctx, s.Resource, created)
}

func (c checker) tryCreation(ctx context.Context, resource kube.Resource, o object.Object) error {
	if c.namespaceIsNew(o.ID()) {
		return c.tryElsewhere(ctx, resource, o)
	}
	_, err := c.client.Create(ctx, resource.Of(o), o, kube.WriteOptions{DryRun: true, Discard: true})
	return err
}

func (c checker) namespaceIsNew(id object.ID) bool {
	namespace := c.NamespaceOf(id)
	return namespace != nil && namespace.Action == decide.Create
}

// tryElsewhere tries an object whose namespace does not exist yet in namespaces that always do.
// Either may have rules of its own, so only what both refuse counts.
func (c checker) tryElsewhere(ctx context.Context, resource kube.Resource, o object.Object) (err error) {
	ctx = kube.Regarding(ctx, o.Namespace())
	for _, standIn := range []string{"default", "kube-public"} {
		moved := o.With(standIn, "metadata", "namespace")
		_, err = c.client.Create(ctx, resource.Of(moved), moved, kube.WriteOptions{DryRun: true, Discard: true})
		valid := err == nil || kube.Code(err) == http.StatusConflict
		// Rights that are held in no namespace yet are those of the whole cluster, as they will be in the new one.
		refusal := kube.RefusalOf(err)
		holdsEverywhere := kube.RefusedBy(err, kube.Policy, kube.Escalation, kube.PodSecurity)
		notAllowedThere := kube.Code(err) == http.StatusForbidden && !holdsEverywhere
		noSuchNamespace := refusal.Reason == kube.MissingObject && refusal.Resource == "namespaces"
		if valid || notAllowedThere || noSuchNamespace {
			return nil
		}
	}
	return err
}
