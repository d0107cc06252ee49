package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/parallel"
)

// This file holds what the admission check needs for CRDs and their objects.

// tryUnderPlannedSchema judges a custom resource whose CRD the plan changes. The server would
// judge by the old schema, so it is asked only for its policies.
func (c checker) tryUnderPlannedSchema(ctx context.Context, s, def *plan.Step) error {
	if problems := crd.MetadataProblems(s.Result.Merged); len(problems) > 0 {
		return localRefusal(strings.Join(problems, "; "))
	}
	if err := judgeBySchema(ctx, s, shape.Schema(def.After(), s.Manifest.GVK().Version)); err != nil || s.Kind != decide.Served {
		return err
	}
	if err := c.dryRun(ctx, s); kube.DeniedByPolicy(err) || kube.ExceedsQuota(err) {
		return err
	}
	return nil
}

// judgeProvided judges what can be known of an object whose kind the application has yet to register.
func (c checker) judgeProvided(s *plan.Step) []finding.Finding {
	if problems := crd.MetadataProblems(s.Manifest); len(problems) > 0 {
		return []finding.Finding{c.refused(s, localRefusal(strings.Join(problems, "; ")))}
	}
	return nil
}

func judgeBySchema(ctx context.Context, s *plan.Step, schema object.Object) error {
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
		case s.Live == nil || slices.Contains(judge.Harms(ctx, s.Manifest), harm):
			problems = append(problems, fmt.Sprintf("unknown field %q", harm.Field))
		}
	}
	// An object that was read at another API version has another shape than the rules expect.
	if len(problems) == 0 && s.Live != nil && s.Live.GVK() == s.Manifest.GVK() && s.Action != decide.Replace {
		for _, harm := range judge.Transitions(ctx, s.Live, s.Result.Merged.With(s.Live["status"], "status")) {
			problems = append(problems, harm.Field+": "+harm.Problem)
		}
	}
	if len(problems) > 0 {
		return localRefusal("its CRD refuses it: " + strings.Join(problems, "; "))
	}
	return nil
}

// largeCRD is the size from which a CRD's dry run takes a server longer than all others together.
const largeCRD = 64 << 10

// excerptPasses reports whether a step writes a large CRD, and is known to be accepted without a dry run of all of it.
func (c checker) excerptPasses(ctx context.Context, s *plan.Step, size int) bool {
	if s.ID.Type() != object.CRD || size <= largeCRD {
		return false
	}
	excerpt := crd.Excerpt(s.Result.Live, s.Result.Merged)
	if excerpt == nil {
		return false
	}
	var policed bool
	var refusal error
	_ = parallel.All(func() error { policed = c.crdsArePoliced(ctx); return nil }, func() error {
		_, refusal = c.client.Create(ctx, s.Ref(), excerpt.WithMark(c.Decider.Mark), kube.WriteOptions{DryRun: true, Discard: true})
		return nil
	})
	// Validation comes first, so a name that is taken means a valid object.
	isValid := refusal == nil
	if s.Live != nil {
		isValid = kube.Code(refusal) == http.StatusConflict
	}
	return isValid && !policed
}

// admissionKinds are the kinds that say which requests a webhook or a policy judges.
var admissionKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"}

// crdsArePoliced reports whether a webhook or a policy may judge CRDs. It would have to see the real change.
func (c checker) crdsArePoliced(ctx context.Context) bool {
	var policed atomic.Bool
	err := parallel.Each(len(admissionKinds), len(admissionKinds), func(i int) error {
		resource, served := c.API.Nearest(object.Type{Group: object.ValidatingWebhooks.Group, Kind: admissionKinds[i]}.WithVersion("v1"))
		if !served {
			return nil
		}
		all, err := c.client.List(ctx, resource.In(""), kube.ListOptions{})
		if slices.ContainsFunc(all, seesCRDs) {
			policed.Store(true)
		}
		return err
	})
	return err != nil || policed.Load()
}

func seesCRDs(o object.Object) bool {
	rules := o.Maps("spec", "matchConstraints", "resourceRules")
	for _, hook := range o.Maps("webhooks") {
		rules = append(rules, hook.Maps("rules")...)
	}
	return slices.ContainsFunc(rules, func(rule object.Object) bool {
		return slices.Contains(rule.Strings("apiGroups"), "*") || slices.Contains(rule.Strings("apiGroups"), object.CRD.Group)
	})
}
