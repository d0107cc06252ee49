package check

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// largeCRD is the size from which a CRD's dry run takes a server longer than all others together.
const largeCRD = 64 << 10

// excerptPasses reports whether a change to a large CRD is known to be accepted without a dry run of all of it.
func excerptPasses(ctx context.Context, p *plan.Plan, s *plan.Step) bool {
	excerpt := crd.Excerpt(s.Result.Live, s.Result.Merged)
	if excerpt == nil {
		return false
	}
	var policed bool
	var refusal error
	_ = parallel.All(func() error { policed = crdsArePoliced(ctx, p); return nil }, func() error {
		_, refusal = p.Client.Create(ctx, s.Ref(), excerpt.WithMark(p.Mark()), kube.WriteOptions{DryRun: true, Discard: true})
		return nil
	})
	// Validation comes first, so a name that is taken means a valid object.
	return !policed && kube.Code(refusal) == http.StatusConflict
}

// admissionKinds are the kinds by which a cluster adds to the rules of its API server.
var admissionKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"}

// crdsArePoliced reports whether a webhook or a policy may judge CRDs. It would have to see the real change.
func crdsArePoliced(ctx context.Context, p *plan.Plan) bool {
	return nil != parallel.Each(len(admissionKinds), len(admissionKinds), func(i int) error {
		resource, served := p.API.Nearest(object.Type{Group: object.ValidatingWebhooks.Group, Kind: admissionKinds[i]}.WithVersion("v1"))
		if !served {
			return nil
		}
		all, err := p.Client.List(ctx, resource.In(""), kube.ListOptions{})
		if slices.ContainsFunc(all, seesCRDs) {
			return errors.New("policed")
		}
		return err
	})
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
