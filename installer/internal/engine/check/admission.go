package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
)

// maxObjectSize is what etcd stores by default. A dry run does not reach etcd.
const maxObjectSize = 1536 << 10

// admission tries every write as a dry run.
func admission(ctx context.Context, p *plan.Plan) ([]plan.Finding, error) {
	found, err := eachStep(p, func(s *plan.Step) ([]plan.Finding, error) {
		if !s.Writes() || s.Foreign || s.Unread != nil || s.Resource.Plural == "" || len(s.Result.Conflicts) > 0 {
			return nil, nil //nolint:nilerr // An object that could not be read is another check's to report.
		}
		if s.Change.Way == object.Never {
			return []plan.Finding{{
				Object: s.ID, Cause: s.Change.Field + " is immutable, and replacing the object would lose its data",
				Remedy: "keep the live value with values or --patch, or move the data and delete the object yourself",
			}}, nil
		}
		if s.Change.Way == object.Overlap && s.Result.Merged.Get("spec", "paused") == true && s.Live.Int("status", "readyReplicas") > 0 {
			return []plan.Finding{{Object: s.ID, Cause: "is paused, so its replacement would start no pods", Remedy: "resume it with 'kubectl rollout resume'"}}, nil
		}
		refusal := tryStep(ctx, p, s)
		if refusal == nil || cured(p, s, refusal) {
			return nil, nil
		}
		if _, isVerdict := errors.AsType[localRefusal](refusal); !isVerdict && kube.Code(refusal) == 0 {
			return nil, refusal
		}
		return []plan.Finding{{Object: s.ID, Cause: refusal.Error(), Remedy: remedy(p, s, refusal)}}, nil
	})
	if err == nil && p.Namespace.Verb == plan.Created && p.Step(p.Namespace.ID) != p.Namespace {
		if refusal := tryStep(ctx, p, p.Namespace); refusal != nil && !cured(p, p.Namespace, refusal) {
			found = append(found, plan.Finding{Object: p.Namespace.ID, Cause: refusal.Error(), Remedy: "create it yourself, or choose another with -n"})
		}
	}
	return append(found, nodePortClashes(p)...), err
}

// replacements is the part of admission that cannot be skipped: an object is deleted only for a successor that the server accepts.
func replacements(ctx context.Context, p *plan.Plan) ([]plan.Finding, error) {
	return eachStep(p, func(s *plan.Step) ([]plan.Finding, error) {
		if s.Verb != plan.Replaced || s.Hook != "" || s.Interrupted() {
			return nil, nil
		}
		if refusal := dryRun(ctx, p, s); refusal != nil && !cured(p, s, refusal) {
			return []plan.Finding{{Object: s.ID, Cause: "its replacement is refused: " + refusal.Error(), Remedy: vendorRemedy}}, nil
		}
		return nil, nil
	})
}

// localRefusal is a refusal found without the server.
type localRefusal string

func (r localRefusal) Error() string { return string(r) }

func tryStep(ctx context.Context, p *plan.Plan, s *plan.Step) error {
	if s.Live != nil && (s.Verb == plan.Deleted || s.Verb == plan.Replaced) {
		if err := p.Client.Delete(ctx, s.Ref(), kube.DeleteOptions{DryRun: true}); err != nil {
			return err
		}
	}
	if s.Manifest == nil {
		return nil
	}
	size := len(object.JSON(s.Result.Merged))
	if s.ID.Type() != object.Secret && size > maxObjectSize {
		return localRefusal("it is larger than the 1.5 MiB that a cluster stores")
	}
	if s.ID.Type() == object.CRD && s.Live != nil && size > largeCRD && excerptPasses(ctx, p, s) {
		return nil
	}
	if def := p.Definition(s.ID.Type()); def != nil && def.Writes() {
		// The server would judge by the old schema, so it is asked only for its policies.
		if err := judgeByPlannedSchema(ctx, s, def); err != nil || !s.Served {
			return err
		}
		if err := dryRun(ctx, p, s); kube.DeniedByPolicy(err) {
			return err
		}
		return nil
	}
	return dryRun(ctx, p, s)
}

func dryRun(ctx context.Context, p *plan.Plan, s *plan.Step) error {
	opts := kube.WriteOptions{DryRun: true, Discard: true, Manager: s.Manager()}
	if s.Verb == plan.Updated || s.Verb == plan.Adopted {
		patch := s.Patch(p.Mark(), "")
		_, err := p.Client.Patch(ctx, s.Ref(), patch.Type, patch.Body, opts)
		return err
	}
	o := withoutOwnNodePorts(s.Creation(p.Mark()), s.Live)
	if home := p.NamespaceOf(s); home != nil && home.Verb == plan.Created {
		return tryElsewhere(ctx, p.Client, s.Resource, o)
	}
	_, err := p.Client.Create(ctx, s.Ref(), o, opts)
	return err
}

// tryElsewhere tries an object whose namespace does not exist yet in namespaces that always do.
// Either may have rules of its own, so only what both refuse counts.
func tryElsewhere(ctx context.Context, client *kube.Client, resource kube.Resource, o object.Object) (err error) {
	for _, standIn := range []string{"default", "kube-public"} {
		moved := o.With(standIn, "metadata", "namespace")
		_, err = client.Create(ctx, resource.Of(moved), moved, kube.WriteOptions{DryRun: true, Discard: true})
		if code := kube.Code(err); err == nil || code == http.StatusConflict || code == http.StatusForbidden && !kube.DeniedByPolicy(err) {
			return nil
		}
		if err != nil && strings.Contains(err.Error(), "namespaces \""+standIn+"\" not found") {
			return nil
		}
	}
	return err
}

func judgeByPlannedSchema(ctx context.Context, s, def *plan.Step) error {
	schema := shape.Schema(def.Definition(), s.Manifest.GVK().Version)
	if schema == nil {
		return nil
	}
	judge, err := crd.NewJudge(schema)
	if err != nil {
		return nil //nolint:nilerr // The CRD's own dry run reports a broken schema.
	}
	var problems []string
	for _, harm := range judge.Harms(ctx, s.Result.Merged) {
		switch {
		case !harm.Lost:
			problems = append(problems, harm.Field+": "+harm.Problem)
		case s.Live == nil || slices.ContainsFunc(judge.Harms(ctx, s.Manifest), func(h crd.Harm) bool { return h == harm }):
			problems = append(problems, fmt.Sprintf("unknown field %q", harm.Field))
		}
	}
	if len(problems) > 0 {
		return localRefusal("its CRD refuses it: " + strings.Join(problems, "; "))
	}
	return nil
}

// withoutOwnNodePorts spares a replacement the false alarm that the old object still holds its ports.
func withoutOwnNodePorts(o, live object.Object) object.Object {
	if o.Type() != object.Service || live == nil {
		return o
	}
	return o.Rewrite([]string{"spec", "ports", object.Each, "nodePort"}, func(port any) any {
		if slices.ContainsFunc(live.Maps("spec", "ports"), func(p object.Object) bool { return p["nodePort"] == port }) {
			return nil
		}
		return port
	})
}

// nodePortClashes finds what no dry run can: two Services that ask for one port.
func nodePortClashes(p *plan.Plan) []plan.Finding {
	var found []plan.Finding
	holders := map[int64]object.ID{}
	for _, s := range p.Steps {
		for _, port := range s.Result.Merged.Maps("spec", "ports") {
			number := port.Int("nodePort")
			if s.ID.Type() != object.Service || number == 0 {
				continue
			}
			if other, taken := holders[number]; taken && other != s.ID {
				found = append(found, plan.Finding{Object: s.ID, Cause: fmt.Sprintf("node port %d is also asked for by %s", number, other), Remedy: vendorRemedy})
			}
			holders[number] = s.ID
		}
	}
	return found
}
