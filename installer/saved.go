package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
)

// SavedPlan is a plan that can be reviewed, and applied later by another process. It may hold secrets.
type SavedPlan struct {
	file    planFile
	content planContent
}

// Digest identifies the plan. The revision that applies it records it.
func (s *SavedPlan) Digest() string { return s.file.Digest }

// Target is the installation that the plan is for, as Bundle.Connect takes it.
func (s *SavedPlan) Target() ConnectOptions {
	target := s.content.Target
	return ConnectOptions{Name: target.Name, Namespace: target.Namespace, Scope: target.Scope}
}

// Save makes a plan of Installation.Plan one that can be kept. It must not be blocked.
func (in *Installation) Save(ctx context.Context, p *Plan) (*SavedPlan, error) {
	if p == nil || p.inner == nil || p.madeBy != in || p.inner.Request.Command != request.Install {
		return nil, errors.New("only a plan from this Installation's Plan method can be saved")
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	target, err := in.planTarget(ctx)
	if err != nil {
		return nil, err
	}
	return newSavedPlan(planContent{
		Target: target, Request: p.inner.Request, Approval: plan.Approval(p.inner.Input, p.inner.Plan),
		Timeout: p.opts.Timeout, RollbackOnFailure: p.opts.RollbackOnFailure,
	})
}

func (in *Installation) planTarget(ctx context.Context) (target planTarget, err error) {
	t := in.target
	target = planTarget{Name: t.Installation.Name, Namespace: t.Installation.Namespace, Scope: Scope(t.Scope), Server: t.Client.Server()}
	target.Installer, err = t.Bundle.Digest()
	if err == nil && t.Scope != record.NamespaceScope {
		target.Cluster, err = t.Client.ClusterID(ctx)
	}
	return target, err
}

// PlanSaved decides a saved plan again. The new plan is blocked, with a finding for each object, if it would write
// anything else. Of the options it takes Wait, Timeout, RollbackOnFailure, Reason, Push and ShowSecrets, over the saved ones.
func (in *Installation) PlanSaved(ctx context.Context, saved *SavedPlan, opts Options) (*Plan, error) {
	content := saved.content
	target, err := in.planTarget(ctx)
	if err != nil {
		return nil, err
	}
	if err := content.Target.fits(target); err != nil {
		return nil, fmt.Errorf("%w; %w", err, ErrBlocked)
	}
	given, err := in.request(request.Install, opts)
	if err != nil {
		return nil, err
	}
	req := content.Request
	req.Approval, req.Wait, req.Reason = &content.Approval, req.Wait || given.Wait, cmp.Or(given.Reason, req.Reason)
	req.Settings.Push = cmp.Or(given.Settings.Push, req.Settings.Push)
	req.Approval.Digest, req.RollbackOnFailure = saved.Digest(), opts.RollbackOnFailure || content.RollbackOnFailure
	return in.settledPlan(ctx, req, Options{
		Timeout: cmp.Or(opts.Timeout, content.Timeout), RollbackOnFailure: req.RollbackOnFailure, ShowSecrets: opts.ShowSecrets,
	})
}

func (saved planTarget) fits(now planTarget) error {
	sameCluster := saved.Server == now.Server
	if saved.Cluster != "" && now.Cluster != "" {
		sameCluster = saved.Cluster == now.Cluster
	}
	switch {
	case saved.Installer != now.Installer:
		return errors.New("the plan was made by another installer, whose bundle differs from this one's")
	case !sameCluster:
		return fmt.Errorf("the plan was made for another cluster, which was at %s", saved.Server)
	case saved.Name != now.Name || saved.Namespace != now.Namespace:
		return fmt.Errorf("the plan was made for %s in namespace %s, and this is %s in %s", saved.Name, saved.Namespace, now.Name, now.Namespace)
	case saved.Scope != now.Scope:
		return fmt.Errorf("the plan was made for another scope: %s", cmp.Or(string(saved.Scope), "both halves"))
	}
	return nil
}
