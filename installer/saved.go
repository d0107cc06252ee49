package installer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	kjson "sigs.k8s.io/json"
)

// SavedPlan is a plan that can be reviewed, and applied later by another process. It may hold secrets.
type SavedPlan struct{ file planFile }

// planFormat is the format of the plan files that this release writes, and the newest that it reads.
const planFormat = 1

type planFile struct {
	Notice string `json:"notice"`
	Format int    `json:"format"`
	// Digest covers Plan, whatever its white space.
	Digest string      `json:"digest"`
	Plan   planContent `json:"plan"`
}

type planContent struct {
	Target  planTarget   `json:"target"`
	Request plan.Request `json:"request"`
	plan.Approval
	Timeout           time.Duration `json:"timeout,omitzero"`
	RollbackOnFailure bool          `json:"rollbackOnFailure,omitzero"`
}

type planTarget struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Scope     Scope  `json:"scope,omitempty"`
	// Cluster is "" if the user could not read it. Server then stands in for it.
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server"`
	// Installer is the digest of the bundle.
	Installer string `json:"installer"`
}

func (c planContent) digest() string { return "sha256:" + object.Digest(c) }

// Digest identifies the plan. The revision that applies it records it.
func (s *SavedPlan) Digest() string { return s.file.Digest }

// Target is the installation that the plan is for, as Bundle.Connect takes it.
func (s *SavedPlan) Target() ConnectOptions {
	target := s.file.Plan.Target
	return ConnectOptions{Name: target.Name, Namespace: target.Namespace, Scope: target.Scope}
}

// Bytes is the content of the plan's file, which only its owner should be able to read.
func (s *SavedPlan) Bytes() []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, object.JSON(s.file), "", "  ") // it is JSON
	return append(text.Bytes(), '\n')
}

// ParsePlan reads what SavedPlan.Bytes has written.
func ParsePlan(data []byte) (*SavedPlan, error) {
	text, err := document.Text("the plan", data)
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged: %w", err)
	}
	// The number is read first and alone, because a newer format may change all the rest.
	var numbered struct{ Format int }
	if json.Unmarshal([]byte(text), &numbered) == nil && numbered.Format > planFormat {
		return nil, fmt.Errorf("the plan has format %d, and this installer reads formats up to %d; use the installer that made it", numbered.Format, planFormat)
	}
	var file planFile
	strays, err := kjson.UnmarshalStrict([]byte(text), &file)
	if err = errors.Join(append(strays, err)...); err != nil {
		return nil, fmt.Errorf("the plan is damaged, or is not a file of 'diff --save-plan': %w", err)
	}
	if file.Format != planFormat || file.Digest != file.Plan.digest() {
		return nil, errors.New("the plan is damaged: its content does not match its digest; make a new one with 'diff --save-plan'")
	}
	return &SavedPlan{file}, nil
}

// Save makes a plan of Installation.Plan one that can be kept. It must not be blocked.
func (in *Installation) Save(ctx context.Context, p *Plan) (*SavedPlan, error) {
	if p == nil || p.inner == nil || p.madeBy != in || p.inner.Request.Command != plan.Install {
		return nil, errors.New("only a plan from this Installation's Plan method can be saved")
	}
	if err := p.Err(); err != nil {
		return nil, err
	}
	target, err := in.planTarget(ctx)
	if err != nil {
		return nil, err
	}
	content := planContent{Target: target, Request: p.inner.Request, Approval: p.inner.Approval(), Timeout: p.opts.Timeout, RollbackOnFailure: p.opts.RollbackOnFailure}
	// The digest has to be that of the content as it reads back.
	var stored planContent
	if err := kjson.UnmarshalCaseSensitivePreserveInts(object.JSON(content), &stored); err != nil {
		return nil, err
	}
	const notice = "This plan may hold secrets, such as values and generated passwords. Keep it as you would keep them."
	return &SavedPlan{planFile{Notice: notice, Format: planFormat, Digest: stored.digest(), Plan: stored}}, nil
}

func (in *Installation) planTarget(ctx context.Context) (target planTarget, err error) {
	t := in.target
	target = planTarget{Name: t.Installation.Name, Namespace: t.Installation.Namespace, Scope: Scope(t.Scope), Server: t.Client.Server()}
	if target.Installer, err = t.Bundle.Digest(); err == nil && t.Scope != record.NamespaceScope {
		target.Cluster, err = t.Client.ClusterID(ctx)
	}
	return target, err
}

// PlanSaved decides a saved plan again. The new plan is blocked, with a finding for each object, if it would write
// anything else. Of the options it takes Wait, Timeout, RollbackOnFailure, Reason and ShowSecrets, over the saved ones.
func (in *Installation) PlanSaved(ctx context.Context, saved *SavedPlan, opts Options) (*Plan, error) {
	content := saved.file.Plan
	target, err := in.planTarget(ctx)
	if err != nil {
		return nil, err
	}
	if err := content.Target.fits(target); err != nil {
		return nil, fmt.Errorf("%w; %w", err, ErrBlocked)
	}
	given, err := opts.request(plan.Install)
	if err != nil {
		return nil, err
	}
	req := content.Request
	req.Approval, req.Wait, req.Reason = &content.Approval, req.Wait || given.Wait, cmp.Or(given.Reason, req.Reason)
	req.Approval.Digest = saved.Digest()
	return in.settledPlan(ctx, req, Options{
		Timeout: cmp.Or(opts.Timeout, content.Timeout), RollbackOnFailure: opts.RollbackOnFailure || content.RollbackOnFailure, ShowSecrets: opts.ShowSecrets,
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
